"""Closes a turn, however it left the loop, and starts what follows it."""

import copy
import threading
from functools import partial

from ..policy.lifecycle import Event, Stage
from ..policy.outcome import ExitFacts, ExitReason, RequestOutcome, Why, exit_reason
from ..policy.rules import Stop
from ..policy.situation import Surface
from ..settings import Mode
from ..wording import to_people
from . import hermes, judge, kanban, lifecycle, private, recurring, replies, sequel
from .events import Answer, Cause, FinalAnswer, TurnEnd
from .request import remember
from .runtime import Runtime
from .thread.chat import Chat
from .turn import Turn

_POSTING_SECONDS = 10


def on_answer(runtime: Runtime, answer: Answer) -> str | None:
    """The result is delivered in the answer's place, and history keeps the answer."""
    here = (
        each for each in reversed(runtime.running_turns()) if each.loop.thread_id == threading.get_ident()
    )
    if not (turn := runtime.turn_of(answer.turn_id) if answer.turn_id else next(here, None)):
        return None
    if not turn.surface.is_delegated:
        runtime.board.before_answer(turn.job)
    with turn.request.lock:
        turn.work.give_answer(answer.response_text)
        has_our_answer = bool(turn.exit.ending)
        had_no_step_left = turn.loop.step.answered or _is_at_limit(turn)
        if turn.enforces and not turn.exit.ending and (halt := private.guardrail_halt(turn.loop.agent)):
            replies.end(runtime, turn, Stop(ExitReason.GUARDRAIL, to_people.halted(*halt)))
        elif had_no_step_left and not turn.exit.ending and replies.has_sound_yield(turn):
            turn.refresh_situation()
            replies.end_after_yield(runtime, turn)
        if (ending := turn.exit.ending) and (ending.post or ending.is_posted):
            replies.post_now(runtime, turn)
    if not ending:
        return _completed(runtime, turn, answer.response_text)
    if not (ending.post or ending.is_posted):
        return None if has_our_answer else ending.text
    runtime.outbox.wait(turn.job, _POSTING_SECONDS)  # so that it comes before the next turn's posts
    if ending.in_its_place == to_people.SILENCE and not turn.may_be_silent:
        return to_people.AS_ABOVE
    return to_people.NEXT_MESSAGE if _would_post_silence(turn) else ending.in_its_place


def _completed(runtime: Runtime, turn: Turn, answer: str) -> str | None:
    """The model's answer gains the searches that it leaves out. Where no turn follows, also what is left."""
    text, brief = answer, turn.brief
    if not to_people.is_silence(answer):
        text = turn.voice.with_attempts(answer, turn.work.dead_ends)
    is_last_word = not turn.has_thread and turn.surface != Surface.KANBAN and turn.loop.step.answered
    if is_last_word and brief.has_plan and turn.settings.mode != Mode.OBSERVE:
        brief.answer(hermes.redacted(answer))
        if judge.is_finished(runtime, turn, brief):
            brief.close_plan()
        else:
            text = turn.voice.with_plan(text, brief.plan)
    turn.work.give_answer(text)
    return None if text == answer else text


def _would_post_silence(turn: Turn) -> bool:
    chat = Chat.of(turn.request.row) if hermes.posts_silence_before_a_queued_message() else None
    return bool(chat and private.waiting_texts(chat.adapter, chat.session_key, turn.loop.agent))


def on_final_answer(runtime: Runtime, answer: FinalAnswer) -> None:
    """Another plugin may have masked or silenced the answer, and a late delivery must not undo that."""
    if turn := runtime.turn_of(answer.turn_id):
        turn.work.release_answer(answer.assistant_response)


def on_turn_end(runtime: Runtime, end: TurnEnd) -> None:
    if turn := runtime.turn_of(end.turn_id):
        close(runtime, turn, interrupted=end.interrupted, hermes_reason=end.turn_exit_reason or end.reason)


def close(runtime: Runtime, turn: Turn, *, interrupted: bool = False, hermes_reason: str = "") -> None:
    request, job = turn.request, turn.job
    with request.lock:
        if not runtime.turns.pop(turn.id, None):
            return
        ending, step = turn.exit.ending, turn.loop.step
        facts = ExitFacts(
            own_reason=ending.reason if ending else None,
            own_ending_pauses=bool(ending and ending.pauses),
            interrupted=interrupted,
            is_shutdown=interrupted and _is_shutdown(),
            hermes_reason=str(hermes_reason),
            provider_failed=step.failed,
            answered=step.answered,
            has_text=step.has_text or turn.work.is_answer_the_models,
            is_at_limit=_is_at_limit(turn),
        )
        reason = exit_reason(facts)
        with runtime.guard("closing a turn"):
            turn.interrupter.release()
            if ending and ending.post and interrupted and reason != ExitReason.INTERRUPTED:
                replies.post_now(runtime, turn)  # Hermes drops the answer of an interrupted turn
            replies.withdraw_post(turn)
            if reason == ExitReason.EXHAUSTED:
                runtime.alert(turn, "exhausted", f"a turn has used all its {turn.limit} steps.")
            if turn.surface == Surface.KANBAN:
                _after_worker(runtime, turn, reason)
            elif turn.surface != Surface.SUBAGENT:
                _after_turn(runtime, turn, reason)
        with runtime.guard("counting a cron run"):
            recurring.count_run(runtime, turn, reason)
        turn.telemetry.ended(reason)
        request.free(turn.delegation.grant)
        holders = [each for each in dict.fromkeys((request, job)) if turn.id in each.members]
        for each in holders:
            each.leave(turn.id)
        with runtime.guard("marking a request"):
            is_plain = job.state.stage == Stage.ANSWERING and not job.needs_verdict
            if (
                not (is_plain and job.state.why == ExitReason.ANSWERED)
                and job.standing.outcome != RequestOutcome.DONE
            ):
                runtime.board.take_mark(job)
        for each in holders:
            each.sync()
        turn.loop.release()
        if _may_be_sequel(turn):
            runtime.in_background(
                "sequel", partial(sequel.look_back, runtime, turn, copy.deepcopy(turn.brief))
            )
    runtime.agenda.add(job)
    runtime.announce()


def _may_be_sequel(turn: Turn) -> bool:
    """Most requests open a thread, and so have nothing to look back at."""
    row = turn.request.row
    is_own = turn.cause == Cause.MESSAGE and turn.job is turn.request and turn.has_thread
    opens_thread = row.message_ts and row.session_key.endswith(row.message_ts)
    return is_own and not opens_thread and judge.is_on(turn.settings)


def _after_turn(runtime: Runtime, turn: Turn, reason: str) -> None:
    """An ending of the plugin's own has moved the request already."""
    job, ending = turn.job, turn.exit.ending
    if ending and ending.milestone and (ending.is_posted or reason != ExitReason.INTERRUPTED):
        turn.brief.count_milestone(ending.milestone)
    if reason != ExitReason.SUPPRESSED:
        job.set_loop_state(turn.ladder.carry())
        remember(runtime.last_turns, job.id, turn)
    if len(job.own_members) > 1:  # a later turn has begun, and what becomes of the job is up to that one
        return
    if reason == ExitReason.INTERRUPTED or (
        reason == ExitReason.SUPPRESSED and job.state.stage == Stage.WORKING
    ):
        lifecycle.apply(
            runtime, job, Event.CUT_SHORT, Why.SHUTDOWN if _is_shutdown() else ExitReason.INTERRUPTED
        )
    elif reason == ExitReason.ANSWERED:
        _after_answer(runtime, turn)
    else:
        lifecycle.apply(runtime, job, Event.CLOSED, reason)
    job.keep_brief()


def _after_answer(runtime: Runtime, turn: Turn) -> None:
    job, brief, why = turn.job, turn.brief, replies.why_of_reply(turn, ExitReason.ANSWERED)
    if turn.delegation.cards and not kanban.why_cards_rest(turn.delegation.cards):
        lifecycle.apply(runtime, job, Event.PASSED_ON, why)
    elif turn.surface == Surface.GOAL:
        lifecycle.apply(runtime, job, Event.CLOSED, why)
    elif turn.surface == Surface.CHAT and turn.settings.mode != Mode.OBSERVE and turn.cause != Cause.LOOP:
        text = turn.work.answer or turn.loop.step.text
        if to_people.is_silence(text):
            brief.was_silent = turn.cause == Cause.PHASE
        else:
            brief.answer(hermes.redacted(text))
        released = turn.work.released or text
        runtime.outbox.expect_answer(
            job, "" if turn.is_private or to_people.is_silence(released) else released
        )
        has_declined = brief.was_silent or turn.work.was_pushed
        facts = {"has_progressed": turn.work.has_progressed, "has_declined": has_declined}
        lifecycle.apply(runtime, job, Event.ANSWERED, why, **facts)
    elif not brief.has_plan:
        lifecycle.apply(runtime, job, Event.FINISHED, why)
    else:
        is_last = turn.cause == Cause.LOOP or not turn.surface.has_next_turn
        lifecycle.apply(runtime, job, Event.CLOSED if is_last else Event.YIELDED_TO_PERSON, Why.UNFINISHED)


def _after_worker(runtime: Runtime, turn: Turn, reason: str) -> None:
    """The request follows its card, unless a thread is still at work on it."""
    request, card = turn.request, turn.delegation
    request.sync()
    is_blocked = card.card_is_closed and not card.card_is_complete
    if request.row.platform == "kanban":
        why = Why.BLOCKED if is_blocked and reason in (ExitReason.ANSWERED, ExitReason.YIELDED) else ""
        lifecycle.apply(runtime, request, Event.CLOSED, why)
    elif is_blocked:
        lifecycle.apply(runtime, request, Event.CARD_LEFT_WORK, Why.BLOCKED)
    elif card.card_is_complete and len(request.brief.plan) > 1:  # a card is for one step
        lifecycle.apply(runtime, request, Event.CARD_LEFT_WORK, Why.UNFINISHED)
    elif card.card_is_complete:
        lifecycle.apply(runtime, request, Event.CARD_CLOSED)


def _is_at_limit(turn: Turn) -> bool:
    limit = turn.current_limit
    return limit is not None and turn.loop.step.number >= limit


def _is_shutdown() -> bool:
    runner = private.gateway()
    return runner is not None and private.is_shutting_down(runner)
