"""Stands between Hermes and the provider: counts each call, adds notes, or answers in the model's place."""

import time
import uuid
from collections.abc import Callable

from ..policy.calls import OUR_TOOLS, read_call
from ..policy.rules import Stop
from ..policy.situation import Surface
from ..settings import Mode
from ..store import checkpoints
from ..store.schema import ExitReason
from ..wording import to_model
from . import backstop, endings, interrupts, kanban, opening, private
from .api_modes import API_MODES, ApiMode, Request, tokens_of
from .hermes import Facts
from .runtime import Runtime
from .turn import Turn

# How Hermes 0.19 folds a person's message into a running turn.
_PERSON_CUT_IN = ("[OUT-OF-BAND USER MESSAGE", "[This response was interrupted by a user correction.]")


def around_model_call(runtime: Runtime, facts: Facts, next_call: Callable[[Request], object]) -> object:
    request, mode = facts["request"], API_MODES.get(facts["api_mode"])
    try:
        turn = opening.turn_for(runtime, facts)
        request = prepare(runtime, turn, facts) if turn else request
    except Exception as error:
        runtime.fault("preparing a step", error)
        turn = runtime.turn_of(facts["turn_id"])
        if (report := backstop.report_if_spent(runtime, turn, facts)) and mode:
            return mode.answer(report, facts["model"])
    if turn is None:
        return next_call(request)
    if turn.ending and mode:
        return _own_response(turn, mode, facts)
    return _call_provider(runtime, turn, facts, lambda: next_call(request))


def prepare(runtime: Runtime, turn: Turn, facts: Facts) -> Request:
    """Gives the request to send, unless it sets the turn's ending."""
    request: Request = facts["request"]
    mode = API_MODES.get(facts["api_mode"])
    with turn.ledger.lock:
        interrupts.release(turn)
        _look_around(runtime, turn, facts, mode)
        if mode and turn.yielded and any(sign in mode.latest_messages(request) for sign in _PERSON_CUT_IN):
            endings.take_back_yield(runtime, turn)
        if facts["api_request_id"] != turn.step.id and not turn.ending:
            _decide(runtime, turn, facts)
        elif stop := interrupts.reason_to_cut_short(turn):  # a retry, or an ending already
            turn.ending = turn.ending or endings.end(runtime, turn, stop)
    return _edited(turn, mode, request) if mode else request


def on_response(runtime: Runtime, facts: Facts) -> None:
    turn = runtime.turn_of(facts["turn_id"])
    if turn is None or turn.ending:
        return
    message = facts["assistant_message"]
    tools = [read_call(c.function.name, c.function.arguments).tool for c in message.tool_calls or ()]
    with turn.ledger.lock:
        turn.step.text, turn.step.answered, turn.step.failed = str(message.content or ""), not tools, False
        turn.ladder.model_asked_for(tools)
        turn.record.model_asked_for(tools)


def on_provider_error(runtime: Runtime, facts: Facts) -> None:
    if turn := runtime.turn_of(facts["turn_id"]):
        with turn.ledger.lock:
            turn.step.failed = True
            turn.record.provider_failed()
            turn.ledger.sync()


def _look_around(runtime: Runtime, turn: Turn, facts: Facts, mode: ApiMode | None) -> None:
    situation = turn.situation
    situation.takes_notes = mode is not None
    if mode is None:
        runtime.say_once(
            f"the API mode {facts['api_mode']} is not known here: rules only record; limits hold"
        )
    elif turn.settings.mode != Mode.OBSERVE:
        situation.has_tools = set(OUR_TOOLS) <= mode.tool_names(facts["request"])
        if turn.surface != Surface.SUBAGENT:
            runtime.reachable[facts["platform"]] = situation.has_tools
    # With the refund patch, Hermes raises its limit by one for each step that it does not charge.
    refunded = (private.allowance(turn.agent) or turn.limit or 0) - (turn.limit or 0)
    situation.used = facts["api_call_count"] - 1 - refunded
    compressions = private.compressions(turn.agent)
    for _ in range(compressions - turn.compressions):
        turn.record.compressed()
        turn.shows_checkpoint = True
    turn.compressions = compressions
    if facts["session_id"] != turn.session_id:
        runtime.store.attempt(checkpoints.open_in, (facts["session_id"], turn.session_id))
        turn.session_id = facts["session_id"]
        if not turn.surface.is_delegated:
            turn.ledger.set(session_id=turn.session_id)


def _decide(runtime: Runtime, turn: Turn, facts: Facts) -> None:
    if turn.ledger.row.subagents or turn.surface == Surface.KANBAN:  # another process may be spending too
        turn.ledger.sync()
    turn.take_stock()
    stop = turn.stop or interrupts.order_to_stop(turn)
    if turn.yielded and not stop and turn.situation.takes_notes:
        turn.ending = endings.after_yield(runtime, turn)
        return
    decision = turn.ladder.before_step()
    turn.record_interventions(turn.record.steps + 1)
    if stop := stop or decision.stop:
        turn.ending = endings.end(runtime, turn, stop)
        return
    shown = [to_model.saved_state(turn.checkpoint)] if turn.shows_checkpoint and turn.checkpoint else []
    turn.shows_checkpoint = False
    parts = [*shown, *decision.notes]
    backstop.count_step(turn, facts)
    turn.step.note = to_model.note(parts, turn.situation) if parts else ""
    runtime.alerts.sound_on_allowance(turn)
    turn.ledger.sync()


def _edited(turn: Turn, mode: ApiMode, request: Request) -> Request:
    if turn.settings.mode == Mode.OBSERVE:
        return mode.without_tools(request, OUR_TOOLS)
    request = mode.with_system(request, to_model.system_rule(turn.situation))
    return mode.with_note(request, turn.step.note) if turn.step.note else request


def _call_provider(runtime: Runtime, turn: Turn, facts: Facts, call: Callable[[], object]) -> object:
    if turn.ending:
        endings.end_from_outside(runtime, turn)
    began, response, step = time.monotonic(), None, turn.step
    step.in_flight = True
    try:
        response = call()
    except Exception:
        if not turn.interrupted_agent:
            raise
    finally:
        with runtime.guard("counting a step"), turn.ledger.lock:
            step.in_flight = False
            turn.ledger.add(tokens=tokens_of(response))
            turn.record.attempt_ended(time.monotonic() - began, tokens_of(response))
    if not turn.interrupted_agent:
        return response
    with turn.ledger.lock:
        interrupts.release(turn)
        turn.ending = turn.ending or endings.end(runtime, turn, turn.stop or Stop(ExitReason.CANCELLED, ""))
    return _own_response(turn, API_MODES[facts["api_mode"]], facts)


def _own_response(turn: Turn, mode: ApiMode, facts: Facts) -> object:
    assert turn.ending
    if arguments := kanban.closing_of_card(turn, mode.tool_names(facts["request"])):
        return mode.tool_call(f"call_{uuid.uuid4().hex[:24]}", *arguments, facts["model"])
    return mode.answer(turn.ending.text, facts["model"])
