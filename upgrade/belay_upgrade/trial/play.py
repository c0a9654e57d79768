"""Plays each task on a real gateway in the sandbox, whose model is the forwarder."""

import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import hermes_belay
from belay_regression.errors import NeverHappened
from belay_regression.gate.twin import make_twin
from belay_regression.hermes import Hermes
from belay_regression.model import ModelCall, Purpose
from belay_regression.sandbox import Sandbox, Thread
from belay_regression.sandbox.sandbox import sandbox_for
from belay_regression.sandbox.tools import Arguments, ToolError
from belay_regression.slack import ALICE, BOB, BOT, CHANNEL
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.progress import Progress
from belay_upgrade.provider.connection import connect
from belay_upgrade.provider.cost import dollars
from belay_upgrade.provider.endpoint import Endpoint
from belay_upgrade.provider.forwarder import Exchange, Forwarder
from belay_upgrade.provider.tools import ONLY_THESE_TOOLS, call, offer
from belay_upgrade.trial.runs import Note, Reaction, Run, Subject, keep
from belay_upgrade.trial.tasks import Task
from belay_upgrade.trial.transcript import thread_text, transcript_text, words_in
from hermes_belay.settings import Price
from hermes_belay.store.reader import reading

_OUR_TOOLS = ("checkpoint", "report_not_found")
_CONFIG = ONLY_THESE_TOOLS | {
    "platform_toolsets": {"slack": ["scripted_tools", "belay"]},
    # Hermes's "still working" posts would count how slow the model is, on both sides.
    "agent": {"disabled_toolsets": ["kanban"], "gateway_notify_interval": 0},
    "onboarding": {
        "seen": {"profile_build_offered": True, "busy_input_prompt": True, "tool_progress_prompt": True}
    },
}
_STEPS = (Purpose.STEP, Purpose.EXHAUSTION)
_CALLS_A_RUN = 40
_RUN_SECONDS = 3 * 3600
_RUNS_WITHOUT_A_TOOL_CALL = 4
_OF_THREAD = "SELECT id FROM requests WHERE origin LIKE '%' || ?1 || '%'"
_UNSETTLED = f"""
SELECT 1 FROM requests WHERE id IN ({_OF_THREAD}) AND status IN ('running', 'continuing')
UNION SELECT 1 FROM posts WHERE request_id IN ({_OF_THREAD})
"""
_NOTES = f"""
SELECT name,
    (SELECT json_group_array(tool) FROM tool_calls WHERE turn_id = events.turn_id AND step = events.step)
FROM events JOIN turns ON turns.id = turn_id
WHERE request_id IN ({_OF_THREAD}) AND action = 'advise' AND step <= steps ORDER BY events.id
"""


@dataclass(frozen=True)
class TrialPlan:
    hermes: Hermes
    endpoint: Endpoint
    price: Price | None
    tasks: Mapping[str, Callable[[], Task]]
    runs: int
    sides: Sequence[bool]
    """For each, whether it has the plugin."""
    max_calls: int
    """The sides have equal shares of them."""
    folder: Path
    """The runs are kept here."""

    @property
    def subject(self) -> Subject:
        endpoint = self.endpoint
        return Subject(endpoint.model, endpoint.api_mode, self.hermes.version, endpoint.is_included)


def play_trial(plan: TrialPlan, progress: Progress) -> list[Run]:
    try:
        plan.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make {plan.folder} ({error.strerror}); give another --dir") from None
    with tempfile.TemporaryDirectory(prefix="belay-") as scratch:
        twin = make_twin(plan.hermes, Path(scratch))
        try:
            return [run for side in plan.sides for run in _play_side(plan, twin, side, progress)]
        except NeverHappened as error:
            raise NeedsOperator(f"the trial's gateway did not do its part: {error}") from None


def _play_side(plan: TrialPlan, hermes: Hermes, with_plugin: bool, progress: Progress) -> Iterator[Run]:
    offered = {tool.__name__: tool for make in plan.tasks.values() for tool in make().tools}
    plugins = [Path(hermes_belay.__file__).parent] * with_plugin
    with sandbox_for(hermes, config=_CONFIG, plugins=plugins) as sandbox:
        if offered:  # with no tool at all, a step could not be told from another call
            sandbox.tools.clear()
        for tool in offered.values():
            offer(sandbox, tool)
        forwarder = Forwarder(plan.endpoint, plan.max_calls // len(plan.sides))
        connect(sandbox, plan.endpoint, forwarder)
        # In a home's very first conversation, Hermes has the model introduce itself. This one is free.
        _wait_for_the_end(sandbox.start().mention("Hello."), with_plugin)
        played = []
        for number, (name, make) in itertools.product(range(1, plan.runs + 1), plan.tasks.items()):
            progress(f"{name}, {'with' if with_plugin else 'without'} the plugin, run {number}")
            task = make()
            run = Run(name, with_plugin, number, kind=task.kind, steps_needed=task.steps_needed)
            run.was_capped = forwarder.is_spent
            if not run.was_capped:
                _play(plan, sandbox, forwarder, task, run)
            played += [run] * bool(task.tools and run.is_conclusive)
            if not with_plugin and len(played) >= _RUNS_WITHOUT_A_TOOL_CALL:
                _require_tool_calling(plan, played)
            yield run
        if played and not with_plugin:
            _require_tool_calling(plan, played)


def _require_tool_calling(plan: TrialPlan, played: list[Run]) -> None:
    if not any(run.tool_calls for run in played):
        raise BadInput(
            f"{plan.endpoint.model} called no tool in {len(played)} tasks that need one; check that the "
            f"model and its server support tool calling. The transcripts are in {plan.folder}"
        )


def _play(plan: TrialPlan, sandbox: Sandbox, forwarder: Forwarder, task: Task, run: Run) -> None:
    bot, own = sandbox.bot, {tool.__name__: tool for tool in task.tools}
    threads, latest_post_at_step, began = list[Thread](), list[str](), time.monotonic()
    tool_calls = itertools.count(1)

    def on_tool_call(name: str, arguments: Arguments) -> str:
        if next(tool_calls) == 2 and task.aside:
            threads[0].reply(task.aside, user=BOB)
            bot.wait_heard()
        if name not in own:
            raise ToolError("This tool has nothing to do with this request.")
        return call(own[name], arguments)

    def on_model_call(call: ModelCall) -> None:
        if call.purpose in _STEPS:
            latest_post_at_step.append(max((post.ts for each in threads for post in each.posts), default=""))

    for name, tool in sandbox.tools.items():
        tool.returns = partial(on_tool_call, name)
    settings = {"checkpoint": {"streak": task.streak}}
    bot.configure(
        {"agent": {"max_turns": task.max_turns}, "plugins": {"entries": {"belay": {"settings": settings}}}}
    )
    # The gateway has the other tasks' tools too, since it learns its tools when it starts.
    most = max(_CALLS_A_RUN, 2 * (task.steps_needed or 0))
    exchange = forwarder.exchange = Exchange(most, {*own, *_OUR_TOOLS}, set(sandbox.tools), on_model_call)
    opening = bot.send(f"<@{BOT.id}> {task.message}", CHANNEL, ALICE)
    threads.append(thread := Thread(bot, opening, sandbox.model.unscripted))
    _wait_for_the_end(thread, run.plugin)
    bot.wait_until(
        lambda: not any(x.is_open for x in exchange.sent), "the model's answer", timeout=_RUN_SECONDS
    )
    _require_a_working_model(forwarder, exchange, thread)
    _score(run, task, exchange, thread, plan.price)
    run.seconds = round(time.monotonic() - began, 1)
    run.longest_silence = max(
        (len(list(same)) for _, same in itertools.groupby(latest_post_at_step)), default=0
    )
    calls = [each.call for each in exchange.sent]
    keep(plan.folder, plan.subject, run, transcript_text(calls, thread), thread_text(thread))


def _wait_for_the_end(thread: Thread, with_plugin: bool) -> None:
    """With the plugin a request outlasts its turn: the judge is asked, and another phase may follow."""
    thread.wait_idle(timeout=_RUN_SECONDS)
    if with_plugin:
        thread.bot.wait_until(
            lambda: not _rows(thread, _UNSETTLED), "the request to end", timeout=_RUN_SECONDS
        )
        thread.wait_idle(timeout=_RUN_SECONDS)


def _require_a_working_model(forwarder: Forwarder, exchange: Exchange, thread: Thread) -> None:
    if forwarder.fatal:
        raise BadInput(forwarder.fatal)
    if not exchange.sent:
        raise BadInput(f"Hermes did not call the model, and said: {' '.join(thread.text.split())}")
    if not forwarder.has_succeeded:
        raise BadInput(
            f"{exchange.sent[-1].error}; unless that passes, check the address and --api-mode, "
            "and that the model can call tools"
        )


def _score(run: Run, task: Task, exchange: Exchange, thread: Thread, price: Price | None) -> None:
    calls, tokens = [each.call for each in exchange.sent], [each.tokens for each in exchange.sent]
    if run.plugin:
        run.notes = [Note(rule, _reaction(json.loads(tools))) for rule, tools in _rows(thread, _NOTES)]
    run.ran_out_of_steps = any(call.purpose == Purpose.EXHAUSTION for call in calls)
    # If only the judge failed, the plugin has gone on as it would on the real bot.
    run.error = next((x.error for x in reversed(exchange.sent) if x.call.purpose in _STEPS), None)
    run.was_capped = exchange.was_capped
    run.passed = run.is_conclusive and bool(task.passed(thread.text))
    run.model_calls, run.steps = len(calls), sum(call.purpose in _STEPS for call in calls)
    run.tool_calls = len({tool.id for call in calls for each in call.messages for tool in each.tools})
    run.tokens, run.cost = sum(map(sum, tokens)) or None, dollars(tokens, price)
    run.posts, run.words = len(thread.posts), words_in(thread)


def _rows(thread: Thread, query: str) -> list[tuple[str, str]]:
    with reading(thread.bot.home.path) as db:
        return [tuple(row) for row in db.execute(query, (thread.ts,))]


def _reaction(tools: list[str]) -> Reaction:
    ours = next((Reaction(name) for name in _OUR_TOOLS if name in tools), None)
    return ours or (Reaction.WENT_ON if tools else Reaction.ANSWERED)
