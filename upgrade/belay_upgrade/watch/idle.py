"""Tells whether a gateway is in the middle of a turn. 0.17.0 reports no active agent even then."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from belay_upgrade.config import lookup, read_env, read_profile_config
from belay_upgrade.database import STATE_DB, opened
from belay_upgrade.errors import BadInput
from belay_upgrade.install import Profile, running_gateway
from belay_upgrade.threads.routes import read_routes
from belay_upgrade.watch.health import logs_activity, state_of
from belay_upgrade.watch.log import Line, last_written, since_boot

_HERMES_TIMEOUT_SECONDS = 1800
# The answer is posted, and the next phase begins, a moment after the turn has ended.
SETTLE_SECONDS = 2

_BEGAN = re.compile(r"conversation turn: session=(\S+) .*? platform=(\S+)")
_ENDED = re.compile(r"Turn ended.* session=(\S+)")
_COMPRESSING = "context compression started"
_COMPRESSED = "context compression done"
_RECEIVED = "inbound message: "
_HANDLED = ("response ready: ", "Discarding stale agent result", "Agent error in session")
_NOT_FROM_CHAT = ("cron", "subagent", "cli", "tui", "api_server", "curator")


def why_busy(profile: Profile) -> str | None:
    """Returns None if the profile's gateway is idle or not running."""
    if (gateway := running_gateway(profile.home)) is None:
        return None
    turns = int(state_of(profile, gateway).get("active_agents") or 0)
    if not logs_activity(profile):
        turns = turns or len(_unanswered_sessions(profile, gateway.started_at))
    elif not turns:
        turns = open_turns(
            since_boot(profile.home), time.time() - last_written(profile.home), _longest_silence(profile)
        )
    return f"has {turns} turn{'s' * (turns > 1)} in progress" if turns else None


def busy_threads(profile: Profile) -> list[str]:
    """Names where a turn is in progress, or else where one has only just ended."""
    if (gateway := running_gateway(profile.home)) is None:
        return []
    if logs_activity(profile):
        turns = _Turns()
        for line in since_boot(profile.home):
            turns.read(line)
        sessions = list(turns.last_active) or turns.last_ended
    else:
        sessions = _unanswered_sessions(profile, gateway.started_at)
    origins = {route.get("session_id"): route.get("origin") for route in read_routes(profile.home).values()}
    names = []
    for session in sessions:
        origin = origins.get(session) or {}
        thread = f"thread {origin['thread_id']} in " if origin.get("thread_id") else ""
        names.append(f"{thread}{origin.get('chat_id') or f'session {session}'}")
    return sorted(names)


def open_turns(lines: Sequence[Line], silent_seconds: float, longest_silence: float) -> int:
    """Counts the open turns in a log whose last line was written `silent_seconds` ago."""
    turns = _Turns()
    for line in lines:
        turns.read(line)

    def within(seconds: float, moment: datetime | None) -> bool:
        return moment is not None and (lines[-1].time - moment).total_seconds() + silent_seconds < seconds

    running = sum(within(longest_silence, moment) for moment in turns.last_active.values())
    received = sum(within(longest_silence, moment) for moment in turns.unhandled)
    return max(running, received, int(within(SETTLE_SECONDS, turns.last_end)))


def _longest_silence(profile: Profile) -> float:
    """Some failures end a turn without a trace, so one is open only while Hermes would let it be silent."""
    with suppress(BadInput, TypeError, ValueError):  # Hermes takes its default then
        in_env = read_env(profile.home / ".env").get("HERMES_AGENT_TIMEOUT", _HERMES_TIMEOUT_SECONDS)
        seconds = float(lookup(read_profile_config(profile.home), "agent.gateway_timeout", in_env))
        return seconds if seconds > 0 else math.inf
    return _HERMES_TIMEOUT_SECONDS


class _Turns:
    def __init__(self) -> None:
        self.last_active: dict[str, datetime] = {}
        self.unhandled: list[datetime] = []
        self.last_end: datetime | None = None
        self.last_ended: list[str] = []
        self._platforms: dict[str, str] = {}
        self._compressing: list[str] = []

    def read(self, line: Line) -> None:
        if began := _BEGAN.match(line.message):
            self.last_active[began[1]], self._platforms[began[1]] = line.time, began[2]
        elif ended := _ENDED.match(line.message):
            self.last_active.pop(ended[1], None)
            self.last_end, self.last_ended = line.time, [ended[1]]
        elif line.message.startswith(_RECEIVED):
            self.unhandled.append(line.time)
        elif line.message.startswith(_HANDLED):
            self._handled(line.time)
        elif line.message.startswith(_COMPRESSING):
            self._compressing.append(line.session)
        elif line.message.startswith(_COMPRESSED) and self._compressing:
            self._rename(self._compressing.pop(), line)
        elif line.session in self.last_active:
            self.last_active[line.session] = line.time

    def _handled(self, moment: datetime) -> None:
        self.unhandled, self.last_end = self.unhandled[1:], moment
        if not self.unhandled:  # so no chat turn is left, whether or not it logged its end
            for session in [name for name in self.last_active if self._platforms[name] not in _NOT_FROM_CHAT]:
                del self.last_active[session]

    def _rename(self, session: str, line: Line) -> None:
        """On 0.17.0 a compressed turn goes on under a new session id."""
        if self.last_active.pop(session, None):
            self.last_active[line.session], self._platforms[line.session] = (
                line.time,
                self._platforms[session],
            )


def _unanswered_sessions(profile: Profile, started_at: float) -> list[str]:
    """With a quiet log, the only sign is a recent session that does not end in an answer.

    The gateway adds a `session_meta` row when a session's first turn is over, also if it failed.
    """
    if not (profile.home / STATE_DB).exists():
        return []
    query = """
        SELECT session_id FROM messages
        WHERE id IN (
            SELECT max(id) FROM messages WHERE timestamp > ? GROUP BY session_id
        ) AND (role NOT IN ('assistant', 'session_meta') OR tool_calls IS NOT NULL OR timestamp > ?)
    """
    now = time.time()
    with opened(profile.home / STATE_DB) as database:
        since = max(started_at, now - _longest_silence(profile))
        return [session for (session,) in database.execute(query, [since, now - SETTLE_SECONDS])]
