"""The milestones and reports that the plugin gives in the model's place. Callers hold the request's lock."""

import time
from collections.abc import Iterable
from dataclasses import replace

from ..policy.lifecycle import Event, Past, Stage, after_yield
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.saved_state import Checkpoint, Choice
from ..policy.situation import Surface
from ..settings import Mode
from ..store import checkpoints, posts
from ..wording import to_people
from ..wording.to_people import NotFound
from . import deliverable, hermes, judge, lifecycle, private
from .events import Cause
from .notebook import open_todos
from .runtime import Runtime
from .thread.chat import Chat
from .thread.outbox import new_post
from .turn import Ending, Turn

GOAL_PAUSED = "belay: Hermes is restarting"


def save(turn: Turn, checkpoint: Checkpoint) -> bool:
    """The result is False if the store could not take it yet."""
    turn.work.save(checkpoint)
    turn.brief.follow(checkpoint)
    job = turn.job
    if not turn.surface.is_delegated:
        job.remember(checkpoint)
        job.keep_brief()
    place = checkpoints.Place(job.id, turn.id, turn.loop.session_id, turn.telemetry.steps, time.time())
    job.defer(checkpoints.save, checkpoint, place)
    return job.commit()


def end(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    """A rule, a limit or the operator ends the turn. The plugin saves the state if the model has not."""
    if turn.exit.ending:
        return
    if turn.job.has_ended and not turn.surface.is_delegated:
        _pause_goal(runtime, turn, stop)
        end_in_silence(turn)
        return
    if turn.exit.yielded:
        turn.exit.end(_report(runtime, turn, stop, turn.exit.yielded))
        return
    checkpoint = own_checkpoint(turn)
    save(turn, checkpoint)
    if stop.yields:
        _alert(runtime, turn, stop)
        turn.exit.yield_with(checkpoint)
        end_after_yield(runtime, turn, stop)
    else:
        turn.exit.end(_report(runtime, turn, stop, checkpoint))


def pause_if_due(runtime: Runtime, turn: Turn) -> bool:
    """While an upgrade holds the bot, a request pauses between two steps, and later goes on by itself.

    A turn gets its first step, which is all that most need. Work with no thread has nowhere to go on, and
    after a person's denial none goes on by itself: the upgrade waits for those.
    """
    if not (runtime.hold.order and turn.loop.step.id and turn.settings.mode != Mode.OBSERVE):
        return False
    can_go_on = turn.has_thread and turn.situation.takes_notes and turn.job.state.stage == Stage.WORKING
    if not can_go_on or turn.job.state.is_held or not save(turn, own_checkpoint(turn)):
        return False
    turn.job.set_loop_state(turn.ladder.carry())
    turn.exit.end(_with_stored_post(turn, Ending(to_people.PAUSED, ExitReason.YIELDED, pauses=True)))
    lifecycle.of_turn(runtime, turn, Event.PAUSED, ExitReason.YIELDED)
    with runtime.guard("pausing the goal"):  # its judge would start the next turn at once
        hermes.pause_goal(turn.loop.session_id, GOAL_PAUSED)
    return True


def end_bot_run(runtime: Runtime, turn: Turn) -> None:
    turn.exit.end(Ending(to_people.BOT_REPLIES, ExitReason.BOT_REPLIES))
    _alert(runtime, turn, Stop(ExitReason.BOT_REPLIES, "another bot and I kept answering each other"))
    lifecycle.apply(runtime, turn.job, Event.END, ExitReason.BOT_REPLIES)


def end_in_silence(turn: Turn) -> None:
    turn.exit.end(Ending(to_people.SILENCE, ExitReason.SUPPRESSED))


def has_sound_yield(turn: Turn) -> bool:
    """A yield is taken back if a call beside it failed: the model wrote it before it knew."""
    if (claimed := turn.exit.yielded) and turn.work.has_failed_call:
        done = turn.work.before_step.done if turn.work.before_step else ()
        doubtful = tuple(item for item in claimed.done if item not in done)
        turn.exit.take_back_yield()
        save(turn, Checkpoint(Choice.FINISH, done, (*doubtful, *claimed.remaining)))
    return bool(turn.exit.yielded)


def end_after_yield(runtime: Runtime, turn: Turn, stop: Stop | None = None) -> None:
    """`stop` is the rule that made the plugin yield, if the model did not."""
    checkpoint = turn.exit.yielded
    assert checkpoint
    brief, has_open_todos = turn.brief, bool(open_todos(private.todos(turn.loop.agent)))
    stands_still = checkpoint.standing == brief.standing and not turn.job.state.is_heard
    past = Past(
        turn.job.row.phases, stands_still, brief.plugin_has_yielded, has_open_todos, turn.job.state.is_held
    )
    sequel = after_yield(checkpoint, turn.situation, past)
    if isinstance(sequel, Stop) and not turn.surface.has_next_turn:
        turn.exit.end(_report(runtime, turn, stop or sequel, checkpoint))
    elif isinstance(sequel, Stop) and turn.enforces:
        turn.telemetry.event("intervention", sequel.rule, action="end")
        turn.exit.end(_report(runtime, turn, sequel, checkpoint))
    else:
        event = Event.YIELDED_TO_PERSON if isinstance(sequel, Stop) else sequel
        _milestone(runtime, turn, checkpoint, event, stop)
    turn.job.sync()


def why_of_reply(turn: Turn, reason: str) -> str:
    has_replied = reason in (ExitReason.ANSWERED, ExitReason.YIELDED)
    return ExitReason.NOT_FOUND if has_replied and turn.work.notebook.is_at_dead_end else reason


def post_now(runtime: Runtime, turn: Turn) -> None:
    """The outbox takes the ending over, so that Hermes need not deliver it."""
    ending = turn.exit.ending
    if ending and not ending.is_posted and ending.text != to_people.SILENCE and turn.has_thread:
        runtime.outbox.take_up(turn.job, ending.post or new_post(turn.job, ending.text))
        turn.exit.mark_posted()


def withdraw_post(turn: Turn) -> None:
    """The stored ending is no longer owed: Hermes has delivered it, or a person has overtaken it."""
    if (ending := turn.exit.ending) and ending.post and not ending.is_posted:
        turn.job.defer(posts.delete, ending.post.id)


def take_back_ending(runtime: Runtime, turn: Turn) -> None:
    """A person has written meanwhile, and the model must see that before anything else happens."""
    ending = turn.exit.ending
    if not turn.job.has_ended and (turn.exit.yielded or (ending and ending.pauses)):
        withdraw_post(turn)
        turn.exit.take_back_yield()
        lifecycle.of_turn(runtime, turn, Event.YIELD_TAKEN_BACK)


def own_checkpoint(turn: Turn) -> Checkpoint:
    todos, calls = private.todos(turn.loop.agent), turn.telemetry.calls_by_tool
    checkpoint = turn.work.notebook.checkpoint(turn.work.checkpoint, todos, calls)
    return checkpoint.with_each_text(hermes.redacted)


def _milestone(runtime: Runtime, turn: Turn, checkpoint: Checkpoint, event: Event, stop: Stop | None) -> None:
    """The milestone and the request's next stage are stored together."""
    if event in (Event.YIELDED, Event.YIELDED_TO_ASK) and not private.gateway():
        event = Event.YIELDED_TO_PERSON
    brief, needs_reply = turn.brief, event == Event.YIELDED_TO_PERSON
    reason = stop.rule if stop else ExitReason.QUESTION if checkpoint.question else ExitReason.YIELDED
    text = turn.voice.milestone(
        checkpoint, brief.milestones + 1, brief.posted, needs_reply=needs_reply, why=stop.why if stop else ""
    )
    ending = Ending(_completed(turn, text, turn.work.take_dead_ends()), reason, True, checkpoint)
    if event == Event.PASSED_ON:  # the goal's judge needs an answer to read
        ending = _with_stored_post(turn, replace(ending, in_its_place=to_people.GOAL_GOES_ON))
    elif turn.surface != Surface.GOAL:
        ending = _with_stored_post(turn, ending)
    turn.exit.end(ending)
    if not turn.surface.is_delegated:
        turn.job.set_loop_state(turn.ladder.carry())
        if turn.job.state.is_heard:
            brief.answer(text)
    facts = {"is_judged": judge.is_on(turn.settings), "has_progressed": turn.work.has_progressed}
    lifecycle.of_turn(runtime, turn, event, why_of_reply(turn, reason), **facts)


def _report(runtime: Runtime, turn: Turn, stop: Stop, checkpoint: Checkpoint) -> Ending:
    if stop.rule in (ExitReason.DEAD_END, ExitReason.NOT_FOUND):
        turn.work.not_found(NotFound((), turn.ladder.attempts))
        checkpoint = replace(checkpoint, evidence=checkpoint.results)  # the rest names the same searches
    used = "" if turn.surface.is_delegated else to_people.spent(turn.request.spend, turn.request.row.cost)
    day_is_spent = stop.rule == ExitReason.DAILY_BUDGET
    text = turn.voice.report(stop.why, checkpoint, day_is_spent=day_is_spent, used=used)
    text = turn.voice.with_jobs(text, _jobs_left_running(runtime, turn))
    text = _completed(turn, text, turn.work.take_dead_ends())
    ending = _with_stored_post(turn, Ending(text, stop.rule))
    _alert(runtime, turn, stop)
    if turn.surface.is_delegated:
        return ending
    _pause_goal(runtime, turn, stop)
    waits = stop.rule == ExitReason.UNKNOWN_OUTCOME
    lifecycle.apply(runtime, turn.job, Event.YIELDED_TO_PERSON if waits else Event.END, stop.rule)
    return ending


def _jobs_left_running(runtime: Runtime, turn: Turn) -> list[str]:
    return [
        f"{hermes.redacted(command)} ({job})"
        for job, command in private.running_jobs().items()
        if (link := runtime.requests.link_of(job)) and link.request_id == turn.job.id
    ]


def _completed(turn: Turn, text: str, dead_ends: Iterable[NotFound]) -> str:
    """The text gains the searches that were tried, and a deliverable that its reader has not had."""
    unseen = deliverable.take_unseen(turn) if turn.exit.yielded and not turn.has_thread else ""
    return "\n\n".join(filter(None, [turn.voice.with_attempts(text, dead_ends), unseen]))


def _with_stored_post(turn: Turn, ending: Ending) -> Ending:
    """In Slack the plugin posts its own answers, since Hermes loses one to a crash or a rate limit.

    Over a half-streamed message Hermes must deliver it: it would write our silence marker there.
    """
    chat = Chat.of(turn.request.row) if turn.has_thread and not turn.is_private else None
    needs_silence = ending.in_its_place == to_people.SILENCE
    if needs_silence and not turn.may_be_silent:
        return ending
    if not (chat and chat.slack_client) or private.streamed_text(turn.loop.agent):
        return ending
    post = new_post(turn.job, ending.text)._replace(id=turn.id)  # a turn has one ending
    turn.job.defer(posts.save, post)
    return replace(ending, post=post)


def _alert(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    name = "exhausted" if stop.rule == ExitReason.RESERVE else "end"
    runtime.alert(turn, name, f'{stop.rule} ended a turn after {turn.telemetry.steps} steps: "{stop.why}".')


def _pause_goal(runtime: Runtime, turn: Turn, stop: Stop) -> None:
    """Its judge would otherwise start another turn. A newer request's goal is not this one's to pause."""
    if turn.cause == Cause.LOOP:
        with runtime.guard("pausing the loop"):
            hermes.pause_loop(turn.loop.session_id, f"belay: {stop.why}")
    if turn.surface.has_next_turn and runtime.requests.latest(turn.request.row) is turn.request:
        with runtime.guard("pausing the goal"):
            for session_id in {turn.loop.session_id, turn.telemetry.row["session_id"]}:
                if hermes.pause_goal(session_id, f"belay: {stop.why}"):
                    turn.job.mark_goal_paused()
