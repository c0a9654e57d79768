"""Counts what the probes of `add_probes.py` see. A twin's interpreter imports this file as it starts.

The counters are a file mapped into memory, so they are shared with child processes and survive `kill -9`.
"""

import builtins
import json
import marshal
import mmap
import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, CoroutineType, FrameType
from typing import Any, cast

VARIABLE = "BELAY_TRACE"
"""Names the counters. The gate sets it for scenarios, and not for a commit's unit tests."""
RAN, RAISED, TIMED, EMPTY, COROUTINE, NUMBER, TEXT, SEQUENCE, MAPPING, OBJECT = SLOTS = range(10)
"""Each probe has these counters. `TIMED` counts the runs inside a timer's loop, or in what that calls.
From `EMPTY`, which is None or False, they count the kinds of its values."""
_TYPES: dict[int, tuple[type, ...]] = {
    COROUTINE: (CoroutineType,),
    NUMBER: (int, float),
    TEXT: (str, os.PathLike),
    MAPPING: (Mapping,),
    SEQUENCE: (Iterable,),
}


@cache
def _kind_of(value_type: type) -> int:
    return next((kind for kind, types in _TYPES.items() if issubclass(value_type, types)), OBJECT)


class Tracer:
    def __init__(self, run: Path, counters: int, timers: Mapping[str, list[list[int]]]) -> None:
        self._timers = timers
        self._places: dict[tuple[str, int, int], bool] = {}
        self._log = run.with_suffix(".raised")
        self._logged: set[tuple[int, type]] = set()
        with run.with_suffix(".counts").open("a+b") as file:
            file.truncate(counters * 8)
            self._counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    def ran(self, probe: int) -> None:
        self._counts[probe * len(SLOTS)] += 1
        self._counts[probe * len(SLOTS) + TIMED] += self._is_on_a_timer()

    def _is_on_a_timer(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:
            if loops := self._timers.get(frame.f_code.co_filename):
                # To find a frame's line takes long in Hermes's functions of thousands.
                place = frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_lasti
                if place not in self._places:
                    self._places[place] = any(first <= (frame.f_lineno or 0) <= last for first, last in loops)
                if self._places[place]:
                    return True
        return False

    def gave(self, probe: int, value: Any) -> Any:
        first, value_type = probe * len(SLOTS), cast(type, type(value))
        self._counts[first] += 1
        self._counts[first + (EMPTY if value is None or value is False else _kind_of(value_type))] += 1
        return value

    def tested(self, probe: int, value: Any) -> Any:
        self._counts[probe * len(SLOTS) + TIMED] += self._is_on_a_timer()
        return self.gave(probe, bool(value))

    def raised(self, probe: int, first_line: int, last_line: int) -> None:
        """An exception from the body of an `if` or a loop is not its first line's."""
        _, error, traceback = sys.exc_info()
        if isinstance(error, Exception) and traceback and first_line <= traceback.tb_lineno <= last_line:
            self._counts[probe * len(SLOTS) + RAISED] += 1
            if (probe, type(error)) not in self._logged:
                self._logged.add((probe, type(error)))
                with self._log.open("a", encoding="utf-8") as log:
                    log.write(json.dumps([probe, type(error).__name__, str(error)[:200]]) + "\n")


def start() -> None:
    plan = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    if VARIABLE not in os.environ or not plan["counters"] or "__belay__" in vars(builtins):
        return
    tracer = Tracer(Path(plan["folder"], os.environ[VARIABLE]), plan["counters"], plan["timers"])
    compile_source = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        probed = plan["code"].get(loader.path)
        return marshal.loads(Path(probed).read_bytes()) if probed else compile_source(loader, name)

    def count_opening(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            for probe in plan["files"].get(str(arguments[0]), ()):
                tracer.ran(probe)

    vars(builtins)["__belay__"] = tracer
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    if plan["files"]:
        sys.addaudithook(count_opening)
