"""What happened in a sandbox, as text for a person who looks into a failure."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from belay_regression.model import ModelCall, ModelServer, Purpose, Reply
from belay_regression.sandbox.gateway import CONSOLE_LOG
from belay_regression.sandbox.home import Home
from belay_regression.slack import ApiCall, Message, Workspace

_LINES = 40
_WIDTH = 300
_MATTERS = re.compile(r"WARNING|ERROR|CRITICAL|Traceback|Turn ended|^\w*(Error|Exception)\b|^  File ")
_NOISE = "tools.registry: check_fn"  # One warning for each optional tool that is not set up.


class Recorder:
    def __init__(self, model: ModelServer) -> None:
        self._model = model
        self._profiles: list[tuple[str | None, Home, Workspace]] = []
        self._marks: dict[str, int] = {}

    def add_profile(self, name: str | None, home: Home, slack: Workspace) -> None:
        self._profiles.append((name, home, slack))

    def mark(self) -> None:
        self._marks = {title: len(entries) for title, (entries, _) in self._sources().items()}

    def text(self) -> str:
        return "".join(
            _section(title, show(entries[self._marks.get(title, 0) :]))
            for title, (entries, show) in self._sources().items()
        )

    def _sources(self) -> dict[str, tuple[Sequence[Any], Callable[[Any], Iterable[str]]]]:
        sources: dict[str, tuple[Sequence[Any], Callable[[Any], Iterable[str]]]] = {}
        for name, home, slack in self._profiles:
            whose = f" of {name}" if name else ""
            sources[f"Slack{whose}"] = (slack.messages, _slack_lines)
            sources[f"Slack errors{whose}"] = (slack.calls, _api_errors)
            sources[f"agent.log{whose}"] = (home.read("logs/agent.log"), _log_lines)
            sources[f"console{whose}"] = (home.read(CONSOLE_LOG), _console_lines)
        return {"Model": (self._model.calls, _model_lines), **sources}


def _section(title: str, lines: Iterable[str]) -> str:
    shown = list(lines)
    if len(shown) > _LINES:
        shown = [*shown[:5], f"... {len(shown) - _LINES} more ...", *shown[5 - _LINES :]]
    return "\n".join([f"--- {title} ---", *shown, ""]) if shown else ""


def _slack_lines(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        place = f"thread {message.thread_ts[-6:]}" if message.thread_ts else f"top {message.ts[-6:]}"
        extras = "".join(f" [{name}]" for name in [*message.buttons, *(file.name for file in message.files)])
        yield f"{message.channel} {place} {message.user.name}: {_short(message.text)}{extras}"


def _api_errors(calls: Sequence[ApiCall]) -> list[str]:
    errors = Counter(f"{call.method} was answered with {call.error}" for call in calls if call.error)
    return [f"{error} ({count} times)" if count > 1 else error for error, count in errors.items()]


def _model_lines(calls: Sequence[ModelCall]) -> Iterator[str]:
    for call in calls:
        if call.purpose != Purpose.TITLE:
            yield f"{call.purpose} {call.number or ''} got: {_short(call.last_text)}"
            yield f"    answered: {_short(_describe(call.reply))}"


def _console_lines(output: str) -> list[str]:
    return [line[:_WIDTH] for line in output.splitlines() if line.strip() and _NOISE not in line][
        -_LINES // 2 :
    ]


def _log_lines(log: str) -> list[str]:
    return [line[:_WIDTH] for line in log.splitlines() if _MATTERS.search(line) and _NOISE not in line]


def _describe(reply: Reply | None) -> str:
    if reply is None:
        return "nothing yet"
    if reply.status != 200 or reply.body is not None:
        return f"HTTP {reply.status} {reply.body or reply.text}"
    tools = [f"{tool.name}({json.dumps(tool.arguments)})" for tool in reply.tools]
    return " ".join([reply.text, *tools]).strip() or "reasoning only"


def _short(text: str) -> str:
    flat = text.replace("\n", "\\n")
    return flat if len(flat) <= _WIDTH else f"{flat[: _WIDTH // 2]} ... {flat[-_WIDTH // 2 :]}"
