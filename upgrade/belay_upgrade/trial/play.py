"""Plays each task on a real gateway in the sandbox, whose model is the forwarder."""

import inspect
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import hermes_belay
from belay_regression.background import LOOPBACK
from belay_regression.errors import NeverHappened
from belay_regression.gate.twin import make_twin
from belay_regression.hermes import Hermes
from belay_regression.model import Message, Purpose, provider_config, say
from belay_regression.sandbox import Sandbox, Thread
from belay_regression.sandbox.sandbox import sandbox_for
from belay_regression.sandbox.tools import Arguments, ToolError
from belay_regression.slack import ALICE, BOT, CHANNEL
from belay_upgrade.database import STATE_DB, opened
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.progress import Progress
from belay_upgrade.trial.advice import Note, Reaction, Run
from belay_upgrade.trial.endpoint import Endpoint
from belay_upgrade.trial.forwarder import Exchange, Forwarder
from belay_upgrade.trial.tasks import Task, Tool, schema_of
from hermes_belay.settings import Price
from hermes_belay.store.reader import reading

_OUR_TOOLS = ("checkpoint", "report_not_found")
_CONFIG = {
    "platform_toolsets": {"slack": ["scripted_tools", "belay"]},
    "agent": {"disabled_toolsets": ["kanban"]},
    "tools": {"tool_search": {"enabled": "off"}},
    "memory": {"memory_enabled": False, "user_profile_enabled": False},
    "onboarding": {"seen": {"profile_build_offered": True}},
}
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
_LAST_TOOL_CALLS = """
SELECT tool_calls FROM messages WHERE tool_calls NOT NULL
AND session_id = (SELECT session_id FROM messages ORDER BY id DESC LIMIT 1) ORDER BY id DESC LIMIT 1
"""


@dataclass(frozen=True)
class TrialPlan:
    hermes: Hermes
    endpoint: Endpoint
    price: Price | None
    tasks: Mapping[str, Callable[[], Task]]
    runs: int
    max_calls: int
    """Each side has half of them."""
    folder: Path
    """The transcripts are kept here."""


def play_trial(plan: TrialPlan, progress: Progress) -> list[Run]:
    plan.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="belay-") as scratch:
        twin = make_twin(plan.hermes, Path(scratch))
        try:
            return [run for side in (False, True) for run in _play_side(plan, twin, side, progress)]
        except NeverHappened as error:
            raise NeedsOperator(f"the trial's gateway did not do its part: {error}") from None


def _play_side(plan: TrialPlan, hermes: Hermes, with_plugin: bool, progress: Progress) -> Iterator[Run]:
    endpoint = plan.endpoint
    offered = {tool.__name__: tool for make in plan.tasks.values() for tool in make().tools}
    plugins = [Path(hermes_belay.__file__).parent] * with_plugin
    with sandbox_for(hermes, config=_CONFIG, plugins=plugins) as sandbox:
        if offered:  # with no tool at all, a step could not be told from one of Hermes's own calls
            sandbox.tools.clear()
        for name, tool in offered.items():
            sandbox.offer_tool(name, "", description=inspect.getdoc(tool) or name, parameters=schema_of(tool))
        forwarder = Forwarder(endpoint, plan.max_calls // 2, {*sandbox.tools, *_OUR_TOOLS})
        url = f"http://{LOOPBACK}:{sandbox.background.serve(forwarder.app())}"
        # In a home's very first conversation, Hermes has the model introduce itself.
        sandbox.start().mention("Hello.", [say("Hello.")]).wait_idle()
        sandbox.home.configure(provider_config(url, endpoint.api_mode, model=endpoint.model))
        played = []
        for number, (name, make) in itertools.product(range(1, plan.runs + 1), plan.tasks.items()):
            progress(f"{name}, {'with' if with_plugin else 'without'} the plugin, run {number}")
            task = make()
            run = _play(plan, sandbox, forwarder, task, Run(name, with_plugin, number))
            if forwarder.fatal or (run.error and not forwarder.has_succeeded):
                raise BadInput(forwarder.fatal or f"{run.error}; try again later")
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


def _play(plan: TrialPlan, sandbox: Sandbox, forwarder: Forwarder, task: Task, run: Run) -> Run:
    if forwarder.is_spent:
        run.was_capped = True
        return run
    bot, own = sandbox.bot, {tool.__name__: tool for tool in task.tools}
    for name, tool in sandbox.tools.items():
        tool.returns = partial(_call, own.get(name))
    bot.configure({"agent": {"max_turns": task.max_turns}})
    threads, posts_at_call, began = list[Thread](), list[int](), time.monotonic()
    exchange = forwarder.exchange = Exchange(
        lambda: posts_at_call.append(sum(len(thread.posts) for thread in threads)),
        withheld=sandbox.tools.keys() - own.keys(),
    )
    opening = bot.send(f"<@{BOT.id}> {task.message}", CHANNEL, ALICE)
    threads.append(thread := Thread(bot, opening, sandbox.model.unscripted))
    thread.wait_idle(timeout=_RUN_SECONDS)
    if run.plugin:
        bot.wait_until(lambda: not _rows(thread, _UNSETTLED), "the request to end", timeout=_RUN_SECONDS)
        thread.wait_idle(timeout=_RUN_SECONDS)
        run.notes = [Note(rule, _reaction(json.loads(tools))) for rule, tools in _rows(thread, _NOTES)]
    calls = exchange.calls
    run.ran_out_of_steps = any(call.purpose == Purpose.EXHAUSTION for call in calls)
    run.error, run.was_capped = exchange.error, exchange.was_capped
    run.passed = run.is_conclusive and bool(task.passed(thread.text))
    run.model_calls, run.tokens = len(calls), exchange.usage.total or None
    run.tool_calls = len({tool.id for call in calls for each in call.messages for tool in each.tools})
    run.cost, run.seconds = exchange.usage.dollars(plan.price), round(time.monotonic() - began, 1)
    run.longest_silence = max((len(list(same)) for _, same in itertools.groupby(posts_at_call)), default=0)
    run.transcript = plan.folder / f"{run.name}-{'with' if run.plugin else 'without'}-{run.run}.txt"
    run.transcript.write_text(_transcript(exchange, thread), encoding="utf-8", errors="replace")
    return run


def _call(tool: Tool | None, arguments: Arguments) -> str:
    if tool is None:
        raise ToolError("This tool has nothing to do with this request.")
    signature = inspect.signature(tool)
    try:
        given = signature.bind(**{k: str(v) for k, v in arguments.items() if k in signature.parameters})
    except TypeError as error:
        raise ToolError(f"Bad arguments: {error}") from None
    result = tool(*given.args, **given.kwargs)
    return result if isinstance(result, str) else json.dumps(result)


def _rows(thread: Thread, query: str) -> list[tuple[str, str]]:
    with reading(thread.bot.home.path) as db:
        return [tuple(row) for row in db.execute(query, (thread.ts,))]


def _reaction(tools: list[str]) -> Reaction:
    ours = next((Reaction(name) for name in _OUR_TOOLS if name in tools), None)
    return ours or (Reaction.WENT_ON if tools else Reaction.ANSWERED)


def _transcript(exchange: Exchange, thread: Thread) -> str:
    """Each call shows what was new in it, so a reply stands at the beginning of the next call."""
    lines, earlier = [], list[Message]()
    for number, call in enumerate(exchange.calls, 1):
        lines.append(f"--- Call {number}")
        for message in (each for each in call.messages if each not in earlier):
            uses = [
                f"{tool.name}({json.dumps(tool.arguments, ensure_ascii=False)})" for tool in message.tools
            ]
            lines.append(f"{message.role}: {' '.join(filter(None, [message.text, *uses]))}")
        earlier += call.messages
    if unanswered := _last_tool_calls(thread, {tool.id for each in earlier for tool in each.tools}):
        lines += ["--- The last reply", f"assistant: {unanswered}"]
    return "\n".join([*lines, "--- The thread", *(f"bot: {post.text}" for post in thread.posts), ""])


def _last_tool_calls(thread: Thread, shown: set[str]) -> str:
    """When the plugin ends a turn, no later call shows the reply that led to it. Hermes's history does."""
    with opened(thread.bot.home.path / STATE_DB) as db:
        row = db.execute(_LAST_TOOL_CALLS).fetchone()
    calls = [call["function"] for call in json.loads(row[0] if row else "[]") if call["id"] not in shown]
    return " ".join(f"{call['name']}({call['arguments']})" for call in calls)
