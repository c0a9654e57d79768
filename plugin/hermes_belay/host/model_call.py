"""One step: count it, ask the rules, edit the request, then call the provider or answer in its place."""

import time
import uuid
from collections.abc import Callable

from ..policy.calls import OUR_TOOLS, unbridged
from ..policy.day import first_reached
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.situation import ALERT_PERCENTAGES, Surface
from ..policy.spend import Spend, used_up
from ..settings import Mode
from ..store import checkpoints
from ..wording import to_model, to_people
from . import deliverable, kanban, overtaking, pause, private, replies, turn_start
from .api_modes import API_MODES, ApiMode, Request, tokens_of
from .events import ModelCall, ModelResponse, ProviderError
from .money import charging
from .request import remember
from .runtime import Runtime
from .turn import Ending, Turn


def around_model_call(runtime: Runtime, call: ModelCall, send: Callable[[Request], object]) -> object:
    mode = API_MODES[call.api_mode].at(call.base_url) if call.api_mode in API_MODES else None
    try:
        if turn := turn_start.turn_for(runtime, call):
            decide(runtime, turn, call, mode)
    except Exception as error:
        runtime.fault("preparing a step", error)
        if turn := runtime.turn_of(call.turn_id):
            _cap_after_fault(turn, call)
        elif mode and (limit := _limit_reached_without_turn(runtime, call)):
            return mode.answer(to_people.bare_report(limit), call.model)
    if turn is None:
        return charging.metered_without_turn(runtime, call, mode, send)(_edited(runtime, None, call, mode))
    send = charging.metered(runtime, turn, call, send)
    if not (turn.exit.ending and mode):
        response = _call_provider(runtime, turn, _edited(runtime, turn, call, mode), send)
        if not (mode and _end_if_interrupted(runtime, turn)):
            return response
    return _own_response(turn, mode, call)


def decide(runtime: Runtime, turn: Turn, call: ModelCall, mode: ApiMode | None) -> None:
    """Either the step is counted and given its note, or the turn gets its ending."""
    with turn.request.lock:
        turn.interrupter.release()
        _follow_hermes(runtime, turn, call, mode)
        if not turn.loop.step.id and turn.has_thread and private.gateway() and private.is_turn_discarded():
            turn.obey_command(at_once=True)  # it came while Hermes built the agent, and interrupted nothing
        may_be_cut_into = turn.loop.step.id and (turn.has_thread or turn.exit.yielded)
        message = overtaking.folded_message(mode, call.request) if mode and may_be_cut_into else None
        if message is not None:
            if turn.exit.yielded:
                replies.take_back_yield(turn)
            overtaking.note_message(turn, message)
        if turn.exit.ending:
            return
        if call.api_request_id == turn.loop.step.id:  # a retry is the same step
            if stop := turn.reason_to_cut_short():
                replies.end(runtime, turn, stop)
            return
        stop = turn.exit.stop or turn.cancellation()
        if turn.exit.yielded and not stop and mode:
            replies.end_after_yield(runtime, turn)
            return
        if not stop and pause.pause_if_due(runtime, turn):
            return
        decision = turn.ladder.before_step()
        turn.telemetry.add_interventions(turn.ladder.take_interventions(), at_next_step=True)
        if stop := stop or decision.stop:
            if not charging.decline(runtime, turn, call, stop):
                replies.end(runtime, turn, stop)
            return
        is_reminded = turn.work.take_reminder() and turn.situation.has_tools
        notes = [*[to_model.UNFINISHED] * is_reminded, *decision.notes]
        _count_step(turn, call, to_model.note(notes, turn.situation) if notes else "")
        _alert_on_allowance(runtime, turn)
        turn.request.sync()


def _follow_hermes(runtime: Runtime, turn: Turn, call: ModelCall, mode: ApiMode | None) -> None:
    """Since the last step, Hermes may have changed its API mode, tools, transcript or session."""
    if not turn.loop.frame:
        turn.loop.runs_in(private.loop_frame())
    has_tools = None
    if mode is None:
        runtime.warn_once(f"the API mode {call.api_mode} is not known here: rules only record; limits hold")
    elif turn.settings.mode != Mode.OBSERVE:
        has_tools = mode.offers(call.request, OUR_TOOLS)
        if turn.surface != Surface.SUBAGENT:
            runtime.reachable[call.platform] = has_tools
    is_shared = turn.request.row.subagents or turn.request.account.terms.limits
    if is_shared or turn.surface == Surface.KANBAN:  # another process may be spending too
        turn.request.read_others()
    turn.refresh_situation(steps=call.api_call_count - 1, has_tools=has_tools, takes_notes=bool(mode))
    for _ in range(turn.loop.count_new_compressions()):
        turn.telemetry.compressed()
        turn.prompt.compressed()
    if call.session_id != turn.loop.session_id:
        runtime.store.attempt(checkpoints.open_in, (call.session_id, turn.loop.session_id))
        turn.loop.follow_session(call.session_id)
        if not turn.surface.is_delegated:
            turn.request.set_session(call.session_id)


def _count_step(turn: Turn, call: ModelCall, note: str = "") -> None:
    turn.loop.begin_step(call.api_request_id, call.api_call_count)
    turn.prompt.begin_step(note)
    turn.request.charge(model_calls=1)
    turn.delegation.use_granted_call()
    turn.telemetry.step_began()


def _alert_on_allowance(runtime: Runtime, turn: Turn) -> None:
    used, allowance = turn.situation.used + 1, turn.situation.allowance
    for percentage in ALERT_PERCENTAGES:
        if allowance and turn.situation.steps_left is not None and used * 100 >= percentage * allowance:
            what = f"a turn has used {percentage}% of its steps ({used} of {allowance})."
            runtime.alert(turn, f"allowance_{percentage}", what)


def _edited(runtime: Runtime, turn: Turn | None, call: ModelCall, mode: ApiMode | None) -> Request:
    """It has a guard of its own: after a fault elsewhere, the request must still extend the one before."""
    with runtime.guard("editing a request"):
        if turn and mode:
            remember(runtime.prompts, call.session_id, turn.prompt)
            turn.prompt.keep_rule(to_model.system_rule(turn.situation))
            return turn.prompt.edit(mode, call.request, turn.work.checkpoint)
        if mode and (reviewed := runtime.prompts.get(call.session_id)):
            prompt = runtime.prompts.get(call.turn_id) or reviewed.for_review()
            remember(runtime.prompts, call.turn_id, prompt)
            return prompt.edit(mode, call.request)
    return call.request


def _call_provider(
    runtime: Runtime, turn: Turn, request: Request, send: Callable[[Request], object]
) -> object:
    if turn.exit.ending:  # in an unknown API mode no answer can be put in the model's place
        replies.post_now(runtime, turn)
        private.interrupt_agent(turn.loop.agent, True)
    began, response = time.monotonic(), None
    try:
        with turn.interrupter.calling_model():
            response = send(request)
    except Exception:
        if not turn.interrupter.has_interrupted_model:
            raise
    finally:
        with runtime.guard("counting a step"), turn.request.lock:
            turn.request.charge(tokens=(tokens := tokens_of(response)))
            turn.telemetry.attempt_ended(time.monotonic() - began, tokens)
    return response


def _end_if_interrupted(runtime: Runtime, turn: Turn) -> bool:
    with turn.request.lock:
        if not turn.interrupter.has_interrupted_model:
            return False
        turn.interrupter.release()
        replies.end(runtime, turn, turn.exit.stop or Stop(ExitReason.CANCELLED, ""))
    return True


def _own_response(turn: Turn, mode: ApiMode, call: ModelCall) -> object:
    assert turn.exit.ending
    if closing := kanban.closing_of_card(turn, mode.tool_names(call.request)):
        return mode.tool_call(f"call_{uuid.uuid4().hex[:24]}", *closing, call.model)
    return mode.answer(turn.exit.ending.text, call.model)


def on_response(runtime: Runtime, response: ModelResponse) -> None:
    turn, message = runtime.turn_of(response.turn_id), response.assistant_message
    if turn is None or turn.exit.ending:
        return
    tools = [unbridged(each.function.name, each.function.arguments)[0] for each in message.tool_calls or ()]
    with turn.request.lock:
        turn.loop.end_step(text=str(message.content or ""), answered=not tools)
        deliverable.note_response(turn, message)
        turn.ladder.model_asked_for(tools)
        turn.telemetry.model_asked_for(tools)


def on_provider_error(runtime: Runtime, error: ProviderError) -> None:
    if turn := runtime.turn_of(error.turn_id):
        with turn.request.lock:
            turn.loop.fail_step()
            turn.telemetry.provider_failed()
            runtime.board.take_mark(turn.request)  # if Hermes gives up, no hook says so in time
            turn.request.sync()


def _cap_after_fault(turn: Turn, call: ModelCall) -> None:
    """The limits hold on the request's counts alone, whatever else is broken."""
    request, delegated = turn.request, turn.surface.is_delegated
    with request.lock:
        limit = used_up(request.spend, turn.settings.request, delegated=delegated) if turn.enforces else None
        if turn.enforces and (reached := first_reached(request.spend.day)) and not turn.exit.ending:
            turn.exit.end(
                Ending(f"**INCOMPLETE**: I stopped because {reached.why}.", ExitReason.DAILY_BUDGET)
            )
            if not delegated:
                request.end(ExitReason.DAILY_BUDGET)
        elif limit and not turn.exit.ending:
            is_told = request.row.reported and not delegated
            text = to_people.SILENCE if is_told else to_people.bare_report(limit)
            turn.exit.end(Ending(text, ExitReason.REQUEST_BUDGET))
            if not delegated:
                request.end(ExitReason.REQUEST_BUDGET)
        elif not limit and call.api_request_id != turn.loop.step.id:
            _count_step(turn, call)


def _limit_reached_without_turn(runtime: Runtime, call: ModelCall) -> str | None:
    """Hermes's own count of its steps has to do."""
    settings = runtime.configured().on(call.platform)
    spend = Spend(model_calls=call.api_call_count - 1)
    return used_up(spend, settings.request) if settings.mode == Mode.ENFORCE else None
