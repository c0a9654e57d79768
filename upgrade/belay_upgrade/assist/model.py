"""Sets the operator's model a task. A sandboxed Hermes runs the conversation, with our tools and no other."""

import json
import subprocess
from collections.abc import Sequence
from concurrent.futures import Future, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue

from belay_regression.hermes import Hermes
from belay_regression.sandbox.sandbox import sandbox_for
from belay_regression.sandbox.tools import Arguments, ToolError
from belay_upgrade.assist.secrets import Secrets
from belay_upgrade.provider.connection import connect
from belay_upgrade.provider.cost import Tokens
from belay_upgrade.provider.endpoint import Endpoint
from belay_upgrade.provider.forwarder import Exchange, Forwarder
from belay_upgrade.provider.tools import ONLY_THESE_TOOLS, Tool, call, offer

_CALLS_A_TASK = 30
_POLL_SECONDS = 0.1
_CONFIG = ONLY_THESE_TOOLS | {"compression": {"enabled": False}}
# The task comes by a file, since any user of the machine can read a command line.
_ONE_SHOT = """
import pathlib, runpy, sys
sys.argv[1:] = ["-t", "scripted_tools", "-z", pathlib.Path(sys.argv[1]).read_text("utf-8")]
runpy.run_module("hermes_cli.main", run_name="__main__", alter_sys=True)
"""


class Finished(Exception):
    """A tool raises it to end the conversation, so that no call is spent on a last word."""


class Unavailable(Exception):
    """The model cannot be asked anything more."""


class OverCap(Exception):
    """It cannot be asked anything more about this commit."""


@dataclass(frozen=True)
class _ToolCall:
    tool: Tool
    arguments: Arguments
    result: Future[str] = field(default_factory=Future)


def _hand_over(asked: SimpleQueue[_ToolCall], over: Future[str], tool: Tool, arguments: Arguments) -> str:
    """Tools run on the main thread, one at a time, since they ask the operator and must heed Ctrl-C."""
    asked.put(each := _ToolCall(tool, arguments))
    return next(as_completed((each.result, over))).result()


@dataclass
class Model:
    """The model, with the allowance of one commit."""

    hermes: Hermes
    endpoint: Endpoint
    forwarder: Forwarder
    secrets: Secrets
    calls: list[Tokens] = field(default_factory=list)

    def work_on(self, task: str, tools: Sequence[Tool]) -> None:
        """Returns when a tool has finished the task, or the model has stopped short of that."""
        if self.forwarder.is_spent:
            raise OverCap
        exchange = self.forwarder.exchange = Exchange(_CALLS_A_TASK, {tool.__name__ for tool in tools})
        asked, over = SimpleQueue[_ToolCall](), Future[str]()
        with sandbox_for(self.hermes, config=_CONFIG) as sandbox:
            sandbox.tools.clear()
            for tool in tools:
                offer(sandbox, tool).returns = partial(_hand_over, asked, over, tool)
            connect(sandbox, self.endpoint, self.forwarder)
            (file := sandbox.root / "task.txt").write_text(self.secrets.hide(task), "utf-8")
            with (log := sandbox.root / "said.txt").open("wb") as said:
                process = subprocess.Popen(
                    [sandbox.python, "-c", _ONE_SHOT, file],
                    env=sandbox.env,
                    cwd=sandbox.workdir,
                    stdin=subprocess.DEVNULL,
                    stdout=said,
                    stderr=said,
                )
            try:
                while process.poll() is None:
                    with suppress(Empty):
                        self._answer(asked.get(timeout=_POLL_SECONDS), exchange)
                self._require_a_working_model(exchange, log.read_text("utf-8", "replace"))
            except Finished:
                pass
            finally:
                process.kill()
                process.wait()
                over.set_result("")
                self.calls += [sent.tokens for sent in exchange.sent]

    def _answer(self, asked: _ToolCall, exchange: Exchange) -> None:
        try:
            result = call(asked.tool, asked.arguments)
        except ToolError as error:
            result = json.dumps({"error": str(error)})
        except BaseException:
            exchange.max_calls, result = 0, ""
            raise
        finally:
            asked.result.set_result(self.secrets.hide(result))

    def _require_a_working_model(self, exchange: Exchange, said: str) -> None:
        if not exchange.sent:
            last_line = (said.strip().splitlines() or ["nothing"])[-1]
            raise Unavailable(self.forwarder.fatal or f"Hermes did not call it, and said: {last_line}")
        if cause := self.forwarder.fatal or exchange.sent[-1].error:
            raise Unavailable(cause)
        if exchange.was_capped:
            raise OverCap
