"""One step: count it, ask the rules, edit the request, then call the provider or answer in its place."""

import time
import uuid
from collections.abc import Callable

from .. import markers
from ..policy.calls import OUR_TOOLS, unbridged
from ..policy.lifecycle import Event
from ..policy.outcome import ExitReason
from ..policy.rules import Stop
from ..policy.rules.budgets import limit_reached
from ..policy.situation import ALERT_PERCENTAGES, Surface
from ..policy.spend import Spend
from ..settings import Mode
from ..store import checkpoints
from ..wording import to_model, to_people
from . import deliverable, kanban, lifecycle, private, replies, turn_start
from .api_modes import API_MODES, ApiMode, Request, tokens_of
from .events import ModelCall, ModelResponse, ProviderError
from .money import charging
from .request import remember
from .runtime import Runtime
from .turn import Ending, Turn


def around_model_call(runtime: Runtime, call: ModelCall, send: Callable[[Request], object]) -> object:
    mode = API_MODES[call.api_mode].at(call.base_url) if call.api_mode in API_MODES else None
    ending = None
    try:
        if turn := turn_start.turn_for(runtime, call):
            ending = decide(runtime, turn, call, mode)
    except Exception as error:
        runtime.fault("preparing a step", error)
        if turn := runtime.turn_of(call.turn_id):
            ending = _cap_after_fault(runtime, turn, call)
        elif mode and (stop := _limit_reached_without_turn(runtime, call)):
            return mode.answer(to_people.bare_report(stop.why), call.model)
    if turn is None:
        return charging.metered_without_turn(runtime, call, mode, send)(_edited(runtime, None, call, mode))
    send = charging.metered(runtime, turn, call, send)
    if not (ending and mode):
        response = _call_provider(runtime, turn, _edited(runtime, turn, call, mode), send)
        if not (mode and _end_if_interrupted(runtime, turn)):
            return response
    return _own_response(turn, mode, call)


def decide(runtime: Runtime, turn: Turn, call: ModelCall, mode: ApiMode | None) -> Ending | None:
    """The result is the plugin's own answer. Without one, the step has been counted and given its note."""
    with turn.request.lock:
        turn.interrupter.release()
        _follow_hermes(runtime, turn, call, mode)
        latest = mode.latest_messages(call.request) if mode and turn.loop.step.id else ""
        _follow_people(runtime, turn, call, mode, latest)
        if turn.exit.ending:
            return turn.exit.ending
        if call.api_request_id == turn.loop.step.id:  # a retry is the same step
            if stop := turn.reason_to_cut_short():
                replies.end(runtime, turn, stop)
            return turn.exit.ending
        stop, has_yielded = turn.exit.stop or turn.cancellation(), bool(turn.exit.yielded)
        if replies.has_sound_yield(turn) and not stop and mode:
            replies.end_after_yield(runtime, turn)
        elif stop or not replies.pause_if_due(runtime, turn):
            decision = turn.ladder.before_step()
            turn.telemetry.add_interventions(turn.ladder.take_interventions(), at_next_step=True)
            if stop := stop or decision.stop:
                _end(runtime, turn, call, stop)
            else:
                notes = [
                    *[to_model.YIELD_TAKEN_BACK] * (has_yielded and not turn.exit.yielded),
                    *decision.notes,
                ]
                turn.work.begin_step(is_pushed=turn.loop.step.answered and markers.HERMES_PUSH in latest)
                _count_step(turn, call, to_model.note(notes, turn.situation) if notes else "")
                _alert_on_allowance(runtime, turn)
                turn.request.sync()
        return turn.exit.ending


def _end(runtime: Runtime, turn: Turn, call: ModelCall, stop: Stop) -> None:
    if text := charging.not_started(runtime, turn, call, stop):
        turn.exit.end(Ending(text, stop.rule))
        lifecycle.decline(runtime, turn, stop.rule)
    else:
        replies.end(runtime, turn, stop)


def _follow_people(runtime: Runtime, turn: Turn, call: ModelCall, mode: ApiMode | None, latest: str) -> None:
    if not turn.loop.step.id and turn.has_thread and private.gateway() and private.is_turn_discarded():
        turn.fall_silent()  # the command came while Hermes built the agent, and interrupted nothing
        lifecycle.of_turn(runtime, turn, Event.STOP)
    is_redirected = markers.REDIRECTED in latest
    if not (mode and (is_redirected or markers.STEERED in latest) and (turn.has_thread or turn.exit.yielded)):
        return
    texts = mode.latest_texts(call.request) or [""]
    if (steered := markers.steered_words(texts)) is not None or is_redirected:
        replies.take_back_ending(runtime, turn)
        runtime.inbox.read(turn.job.row.session_key)
        if not turn.exit.ending:
            lifecycle.hear(runtime, turn, steered or texts[-1], is_folded=bool(steered))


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
            turn.job.set_session(call.session_id)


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
            turn.prompt.keep_rule(to_model.SYSTEM_RULE)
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
        has_text = deliverable.note_response(turn, message)
        turn.loop.end_step(text=str(message.content or ""), has_text=has_text, answered=not tools)
        turn.ladder.model_asked_for(tools)
        turn.telemetry.model_asked_for(tools)


def on_provider_error(runtime: Runtime, error: ProviderError) -> None:
    if turn := runtime.turn_of(error.turn_id):
        with turn.request.lock:
            turn.loop.fail_step()
            turn.telemetry.provider_failed(error.status_code, error.reason)
            runtime.board.take_mark(turn.job)  # if Hermes gives up, no hook says so in time
            turn.request.sync()


def _cap_after_fault(runtime: Runtime, turn: Turn, call: ModelCall) -> Ending | None:
    """The limits hold on the request's counts alone, whatever else is broken."""
    request, delegated = turn.request, turn.surface.is_delegated
    with request.lock:
        if turn.enforces and (
            stop := limit_reached(request.spend, turn.settings.request, delegated=delegated)
        ):
            is_told = turn.job.has_ended and not delegated
            turn.exit.end(
                Ending(to_people.SILENCE if is_told else to_people.bare_report(stop.why), stop.rule)
            )
            with runtime.guard("ending a request"):
                lifecycle.of_turn(runtime, turn, Event.END, stop.rule)
        elif call.api_request_id != turn.loop.step.id:
            _count_step(turn, call)
        return turn.exit.ending


def _limit_reached_without_turn(runtime: Runtime, call: ModelCall) -> Stop | None:
    """Hermes's own count of its steps has to do."""
    settings = runtime.configured().on(call.platform)
    spend = Spend(model_calls=call.api_call_count - 1)
    return limit_reached(spend, settings.request) if settings.mode == Mode.ENFORCE else None
