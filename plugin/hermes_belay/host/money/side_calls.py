"""Finds the model calls that Hermes makes beside a turn's steps, such as titles and compression.

Hermes 0.19 tells no plugin of them, but sums them up by session in its `state.db`.
"""

import json
import re
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...policy.cost import Tokens
from .. import hermes
from ..request import remember
from ..turn import Turn
from .pricing import Route

_QUERY = """
SELECT session_id, task, first_seen, model, billing_provider, billing_base_url,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
FROM session_model_usage WHERE session_id IN (SELECT value FROM json_each(?)) AND task != ''
"""
_AFTER_TURN_SECONDS = 60  # the title is made after the answer
_BEFORE_TURN_SECONDS = 600  # a compression may come before the first hook
_SESSIONS = 5000
_DATED = re.compile(r"-\d{4}-?\d\d-?\d\d$")


@dataclass
class Watch:
    turn: Turn
    route: Route
    history: Path
    until: float


class SideCalls:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started_at = time.time()
        self._watches: dict[str, Watch] = {}
        self._counted: OrderedDict[str, tuple[float, dict[object, Tokens]]] = OrderedDict()
        """By session: since when its calls are ours to count, and each row as it was last seen."""

    @property
    def is_watching(self) -> bool:
        return bool(self._watches)

    def watch(self, session_id: str, turn: Turn, route: Route) -> None:
        """The session's side calls are this turn's from now on."""
        if (known := self.watch_of(session_id)) and known.turn is turn and known.route == route:
            return
        now, history = time.time(), hermes.home() / "state.db"
        with self._lock:
            self._watches[session_id] = Watch(turn, route, history, now + _AFTER_TURN_SECONDS)
            since = max(self._started_at, now - _BEFORE_TURN_SECONDS)
            remember(self._counted, session_id, self._counted.get(session_id, (since, {})), _SESSIONS)

    def watch_of(self, session_id: str) -> Watch | None:
        return self._watches.get(session_id)

    def take_new(self, running: Collection[str]) -> list[tuple[Turn, Route, Tokens]]:
        """`running` has the ids of the turns under way."""
        with self._lock:
            now, watches = time.time(), dict(self._watches)
            for session_id, watch in watches.items():
                if watch.turn.id in running:
                    watch.until = now + _AFTER_TURN_SECONDS
                elif now > watch.until:
                    del self._watches[session_id]
        if hermes.has_hook("post_auxiliary_call"):
            return []
        rows = [row for path in {each.history for each in watches.values()} for row in _rows(path, watches)]
        with self._lock:
            return list(self._growth(rows, watches))

    def _growth(self, rows: list[Any], watches: dict[str, Watch]) -> Iterator[tuple[Turn, Route, Tokens]]:
        for session_id, task, first_seen, *rest in rows:
            route, total = Route(*rest[:3]), Tokens(*rest[3:])
            since, seen = self._counted.get(session_id, (time.time(), {}))
            before = seen.get((task, route), Tokens() if (first_seen or 0) >= since else total)
            seen[task, route] = max(total, before)
            if total > before:
                added = Tokens(*(max(0, now - then) for now, then in zip(total, before, strict=True)))
                yield watches[session_id].turn, route_like(route, watches[session_id].route), added


def route_like(side: Route, main: Route) -> Route:
    """Hermes often leaves out the provider of a side call to the main model, and then knows no price."""
    names = {_DATED.sub("", each.model.rpartition("/")[2]) for each in (side, main)}
    address = side.base_url.rstrip("/").removesuffix("/v1")
    is_main = main.base_url.startswith(address) and (address or side.provider in ("", "auto", main.provider))
    if not is_main:
        return side
    return main if len(names) == 1 else main._replace(model=side.model)


def _rows(history: Path, session_ids: Collection[str]) -> list[Any]:
    """A file that is busy is read next time. Before 0.19 it has no such table."""
    uri = f"{history.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True, timeout=0.1)) as db:
        return db.execute(_QUERY, (json.dumps([*session_ids]),)).fetchall()
    return []
