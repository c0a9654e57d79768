"""What the plugin costs: CPU per step beside a stock gateway, memory over many turns, counts under load."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import hermes_belay
from belay_regression.model import ModelCall, Reply, say, together, use
from belay_regression.sandbox import Bot, Sandbox, Thread
from hermes_belay.store.reader import reading

PLUGIN = Path(hermes_belay.__file__).parent
PROBES = Path(__file__).with_name("plugin_probes")

_METERED = (PLUGIN, PROBES / "meter")
_SHORT, _USUAL, _LONG = 70, 300, 1000  # messages in a thread
_MEASURED_STEPS = 60  # over fewer, the whole process's figure is too noisy to use
_CALLS_A_BATCH = 49
_RESULT_WORDS = 150
_NO_LIMITS = {"checkpoint": {"streak": 0}, "request": {"max_tool_calls": 0}}
_CONFIG = {
    "agent": {"max_turns": 500},
    "tool_loop_guardrails": {"loop_caps": {"max_web_searches": 0}},
    "compression": {"enabled": False},
    "plugins": {"entries": {"belay": {"settings": _NO_LIMITS}}},
}


@dataclass
class Meter:
    """Fills a thread to about `messages`, then reads the CPU clocks before and after some single steps."""

    bot: Bot
    messages: int
    gateway_seconds: float = 0
    hook_seconds: float = 0
    _steps: int = 0

    def start(self) -> Thread:
        return self.bot.mention("Work.", self._reply)

    def _reply(self, call: ModelCall) -> Reply:
        missing = self.messages - _MEASURED_STEPS - len(call.messages)
        if missing > 1:
            return together(*(_search("web_search") for _ in range(min(_CALLS_A_BATCH, missing - 1))))
        self._steps += 1
        if self._steps in (2, 2 + _MEASURED_STEPS):
            gateway = sum(psutil.Process(self.bot.pid).cpu_times()[:2])
            self.gateway_seconds = gateway - self.gateway_seconds
            self.hook_seconds = float(self.bot.home.read("metered") or 0) - self.hook_seconds
        return _search() if self._steps < 2 + _MEASURED_STEPS else say("Done.")


def side_by_side(python: str, rounds: int) -> None:
    """Each round has new gateways, since two equal processes can differ by 2% for as long as they live."""
    pairs: dict[int, list[tuple[Meter, Meter]]] = {messages: [] for messages in (_USUAL, _SHORT)}
    for number in range(rounds):
        with _gateway(python) as stock, _gateway(python, *_METERED) as ours:
            for messages, measured in pairs.items():
                pair = Meter(stock, messages), Meter(ours, messages)
                _measured(*(reversed(pair) if number % 2 else pair))
                measured.append(pair)
    for messages, measured in pairs.items():
        _print_cost(messages, measured)


def _print_cost(messages: int, pairs: list[tuple[Meter, Meter]]) -> None:
    hermes = sum(without.gateway_seconds for without, _ in pairs)
    hooks = sum(with_ours.hook_seconds for _, with_ours in pairs)
    added = [with_ours.gateway_seconds / without.gateway_seconds - 1 for without, with_ours in pairs]
    per_step = 1000 / len(pairs) / _MEASURED_STEPS
    print(f"At {messages} messages, stock Hermes takes {hermes * per_step:.1f} ms of CPU a step.")
    print(f"The plugin's hooks take {hooks * per_step:.2f} ms: {hooks / hermes:.2%} of that.")
    error = statistics.stdev(added) / len(pairs) ** 0.5
    print(f"Whole process, with the plugin against without: {statistics.mean(added):+.1%} ± {error:.1%}.")


def growth(ours: Bot) -> None:
    short, long = (_measured(Meter(ours, messages))[0].hook_seconds for messages in (_SHORT, _LONG))
    print(f"The hooks' time a step at {_LONG:,} messages is {long / short:.2f} times that at {_SHORT}.")


def memory(bot: Bot, turns: int) -> None:
    command = [str(bot.sandbox.python), str(PROBES / "many_turns.py"), str(turns)]
    env = bot.env | {"PYTHONPATH": os.pathsep.join([bot.env.get("PYTHONPATH", ""), str(PLUGIN.parent)])}
    printed = subprocess.run(
        command, env=env, cwd=bot.sandbox.workdir, capture_output=True, check=True
    ).stdout
    (few, early), (many, late) = json.loads(printed).items()
    print(f"Memory after {int(many):,} turns is {late / early:.3f} times the {early:,} bytes after {few}.")


def concurrency(ours: Bot, threads: int) -> None:
    before = _counted(ours)
    started = [ours.mention("Work.", [_search(), _search(), _search(), say("Done.")]) for _ in range(threads)]
    for thread in started:
        thread.wait_for("Done.")
    ours.wait_idle()
    made = sum(len(thread.model.steps) for thread in started)
    print(
        f"{threads} threads at once made {made} model calls, and the store counted {_counted(ours) - before}."
    )


def _counted(bot: Bot) -> int:
    with reading(bot.home.path) as db:
        return int(db.execute("SELECT total(model_calls) FROM requests").fetchone()[0])


def _measured(*meters: Meter) -> tuple[Meter, ...]:
    """They run at the same time, so that whatever else the machine does weighs on all alike."""
    for thread in [meter.start() for meter in meters]:
        thread.wait_for("Done.")
        thread.wait_idle()
    return meters


def _search(tool: str = "search_slack") -> Reply:
    """Batches use `web_search`, since Hermes sleeps a second between calls that it does not run at once."""
    return use(tool, query=f"topic {random.getrandbits(32):x}")


def _found(_arguments: object) -> list[dict[str, str]]:
    return [
        {
            "title": "Notes",
            "url": "https://example.com/",
            "content": " ".join(f"{random.getrandbits(32):x}" for _ in range(_RESULT_WORDS)),
        }
    ]


@contextmanager
def _gateway(python: str, *plugins: Path) -> Iterator[Bot]:
    with Sandbox(python, config=_CONFIG, plugins=plugins, timeout=900) as sandbox:
        sandbox.tools["search_slack"].returns = _found
        sandbox.offer_web_search(_found)
        sandbox.start().mention("Hello.", [_search(), say("Hello.")]).wait_idle()
        yield sandbox.bot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=os.environ.get("NEW_HERMES"), help="an interpreter with Hermes")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--turns", type=int, default=10_000)
    options = parser.parse_args()
    random.seed(0)
    if sys.platform == "linux":  # two cores of one virtual machine can differ by more than the plugin costs
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    side_by_side(options.python, options.rounds)
    with _gateway(options.python) as stock, _gateway(options.python, *_METERED) as ours:
        growth(ours)
        concurrency(ours, 50)
        memory(stock, options.turns)


if __name__ == "__main__":
    main()
