"""Every pair of stage and event, and what holds over any sequence of events."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_belay.policy.lifecycle import (
    MOST_PUSHES,
    OPEN,
    STARTING,
    TABLE,
    Effect,
    Event,
    Facts,
    Stage,
    State,
    step,
)

E, S = Event, Stage
JUDGED = {"is_judged": True, "may_push": True}
ANSWER = (E.ANSWERED, E.DELIVERED)
BY_PEOPLE = (E.MESSAGE, E.CONTINUE)
BEGINS_A_TURN = (E.PHASE_BEGAN, E.WOKEN, E.RESUMED)


def played(*events, **facts):
    state, effects = State(), []
    for event in events:
        state, effect = step(state, event, Facts(**{"is_mid_work": True, **JUDGED, **facts}))
        effects += [effect] if effect else []
    return state.stage, effects


@pytest.mark.parametrize(
    ("events", "stage", "effects"),
    [
        ([*ANSWER, E.JUDGED_DONE], S.DONE, [Effect.CLOSE_PLAN]),
        ([*ANSWER, E.JUDGED_GOES_ON], S.PUSHING, []),
        ([*ANSWER, E.JUDGED_WAITS], S.WAITING, []),
        ([*ANSWER, E.JUDGED_JOB, E.JOB_IS_GONE], S.TO_ASK, []),
        ([*ANSWER, E.NO_VERDICT], S.DONE, [Effect.CLOSE_PLAN]),
        ([*ANSWER, E.UNDELIVERED, E.JUDGED_GOES_ON], S.DONE, []),
        ([E.MESSAGE, *ANSWER, E.NO_VERDICT, E.QUESTION_IS_DUE], S.ASKED, [Effect.ASK]),
        ([E.MESSAGE, E.PLAN_EMPTIED, *ANSWER, E.NO_VERDICT], S.DONE, [Effect.CLOSE_PLAN]),
        ([E.MESSAGE, *ANSWER, E.MESSAGE, *ANSWER, E.JUDGED_STOPPED], S.STOPPED, [Effect.CLOSE_PLAN]),
        ([E.MESSAGE, E.YIELDED, E.JUDGED_STOPPED], S.STOPPED, [Effect.TELL_STOPPED]),
        ([E.MESSAGE, E.YIELDED, E.JUDGED_GOES_ON, E.PHASE_BEGAN, E.YIELDED], S.NEXT_PHASE, []),
        ([E.MESSAGE, E.YIELDED, E.NO_VERDICT], S.TO_ASK, []),
        ([E.STOP, E.DIED, E.RESUMED], S.STOPPED, [Effect.SILENCE]),
        ([E.STOP, E.YIELDED, E.WOKEN], S.STOPPED, [Effect.SILENCE]),
        ([E.YIELDED, E.STOP, E.PHASE_BEGAN], S.STOPPED, [Effect.SILENCE]),
        ([*ANSWER, E.STOP, E.JUDGED_GOES_ON], S.STOPPED, []),
        ([E.FINISHED, E.RESUMED], S.DONE, [Effect.CLOSE_PLAN, Effect.SILENCE]),
        ([E.DENIAL, *ANSWER, E.JUDGED_GOES_ON, E.RESUMED], S.DENIED, [Effect.SILENCE]),
        ([E.DENIAL, E.YIELDED, E.WOKEN, E.YIELDED], S.WAITING, []),
        ([E.DENIAL, E.ANSWERED, E.WOKEN, *ANSWER, E.JUDGED_GOES_ON], S.DENIED, []),
        ([E.END, E.WOKEN, *ANSWER, E.JUDGED_GOES_ON], S.ENDED, []),
        ([E.CUT_SHORT, E.RESUMED], S.WORKING, []),
        ([E.DIED], S.CUT_OFF, [Effect.TELL_RESTARTED]),
        ([E.MESSAGE_LOST, E.RESUMED], S.WAITING, [Effect.TELL_MESSAGE_LOST, Effect.SILENCE]),
        ([E.YIELDED, E.FAILED_TO_START], S.WAITING, [Effect.TELL_NOT_CONTINUED]),
        ([E.YIELDED_TO_ASK, E.QUESTION_IS_DUE, E.CONTINUE], S.NEXT_PHASE, [Effect.ASK]),
        ([E.PASSED_ON, E.CARD_CLOSED], S.DONE, []),
        ([E.PASSED_ON, E.CARD_LEFT_WORK], S.WAITING, []),
    ],
)
def test_a_story(events, stage, effects):
    assert played(*events) == (stage, effects)


@pytest.mark.parametrize(
    ("event", "after"), [(E.WOKEN, State(S.WORKING, "")), (E.CARD_CLOSED, State(S.DONE, "answered"))]
)
def test_news_of_a_blocked_card_ends_the_wait(event, after):
    assert step(State(S.WAITING, "blocked"), event, Facts())[0] == after
    assert step(State(S.WAITING, "question"), event, Facts())[0].stage == S.WAITING


def test_pushes_run_out_without_progress():
    pushed = (*ANSWER, E.JUDGED_GOES_ON, E.PHASE_BEGAN) * MOST_PUSHES
    assert played(*pushed, *ANSWER, E.JUDGED_GOES_ON)[0] == S.TO_ASK
    assert played(*pushed, *ANSWER, E.JUDGED_GOES_ON, has_progressed=True)[0] == S.PUSHING
    assert played(*ANSWER, E.JUDGED_GOES_ON, has_declined=True)[0] == S.TO_ASK
    assert played(*ANSWER, E.JUDGED_GOES_ON, may_push=False)[0] == S.TO_ASK


def test_every_pair_is_settled_and_every_stage_is_stored_as_itself():
    assert set(TABLE) == set(Event)
    for stage, event in itertools.product(Stage, Event):
        why = stage.value[1] if stage in (S.STOPPED, S.DENIED) else ""
        after, _ = step(State(stage, why), event, Facts(**JUDGED))
        assert Stage.stored_as(*after.stage.value, after.why) == after.stage, (stage, event)
        if stage in (S.STOPPED, S.ENDED):
            assert after.stage in (stage, S.ENDED), (stage, event)


facts = st.builds(Facts, st.just(""), *[st.booleans()] * 7)
sequences = st.lists(st.tuples(st.sampled_from(Event), facts), max_size=30)


def moves(sequence):
    state = State()
    for event, known in sequence:
        after, effect = step(state, event, known)
        yield state, event, known, after, effect
        state = after


@settings(max_examples=500, derandomize=True)
@given(sequences)
def test_an_open_request_has_a_turn_or_something_due_or_its_thread_was_told(sequence):
    tells = (E.YIELDED, E.YIELDED_TO_ASK, E.YIELDED_TO_PERSON, E.JUDGED_WAITS, E.CUT_SHORT)
    for before, event, _, after, effect in moves(sequence):
        if after.stage in (S.ASKED, S.WAITING, S.CUT_OFF) and after.stage != before.stage:
            assert effect or event in tells


@settings(max_examples=500, derandomize=True)
@given(sequences)
def test_nothing_runs_after_a_stop_or_goes_on_after_a_denial(sequence):
    is_stopped = is_denied = False
    for _, event, _, after, effect in moves(sequence):
        assert not (is_stopped and after.stage in OPEN)
        assert (
            not (is_stopped and after.stage == S.STOPPED and event in BEGINS_A_TURN)
            or effect == Effect.SILENCE
        )
        is_stopped |= after.stage == S.STOPPED
        is_denied = (is_denied or (event == E.DENIAL and after.stage in OPEN)) and event not in BY_PEOPLE
        is_denied &= after.stage != S.DONE  # handed over to a person's message
        assert not (is_denied and after.stage in STARTING)


@settings(max_examples=500, derandomize=True)
@given(sequences)
def test_an_answer_alone_never_closes_a_plan(sequence):
    decisions = (E.JUDGED_DONE, E.FINISHED, E.CARD_CLOSED, E.HANDED_OVER)
    failures = (E.CLOSED, E.UNDELIVERED)
    for before, event, known, after, _ in moves(sequence):
        if known.has_plan and after.stage == S.DONE != before.stage:
            assert event in (*decisions, *failures)
