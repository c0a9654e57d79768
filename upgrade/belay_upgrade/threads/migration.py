"""Moves a home's routes from one Hermes's scheme to another's."""

from pathlib import Path

from belay_upgrade.install import DEFAULT_PROFILE, Profile, run_snippet
from belay_upgrade.threads.keys import Rekeyed, Scheme, Teams, rekey_routes
from belay_upgrade.threads.routes import read_routes, write_routes
from belay_upgrade.threads.teams import find_teams

# Forks and backports make version numbers a poor guide, so Hermes is asked.
_PROBE = """
from gateway.session import SessionSource, build_session_key
from hermes_state import SessionDB
source = SessionSource.from_dict(
    {"platform": "slack", "chat_type": "group", "chat_id": "C1", "scope_id": "T1", "guild_id": "T1"}
)
result = {
    "team_in_key": "T1" in build_session_key(source).split(":"),
    "team_in_origin": hasattr(source, "scope_id"),
    "in_database": hasattr(SessionDB, "load_gateway_routing_entries"),
}
"""


def scheme_of(python: Path) -> Scheme:
    return Scheme(**run_snippet(python, _PROBE))


def rekey(home: Path, scheme: Scheme, teams: Teams) -> Rekeyed:
    """The gateway must be stopped. Safe to run again after a crash."""
    result = rekey_routes(read_routes(home), scheme, teams)
    write_routes(home, result.routes)
    return result


def rekey_between(home: Path, from_python: Path, to_python: Path) -> None:
    """What a cutover or a rollback does to one home's routes."""
    if (scheme := scheme_of(to_python)) != scheme_of(from_python):
        rekey(home, scheme, find_teams(Profile(DEFAULT_PROFILE, home)))
