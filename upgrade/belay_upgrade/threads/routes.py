"""Reads and re-keys a home's routes. Hermes keeps them in a JSON file and in rows that outrank it."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.database import STATE_DB, has_table, opened
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import DEFAULT_PROFILE, Profile, run_snippet
from belay_upgrade.threads.keys import Rekeyed, Route, Scheme, Teams, rekey_routes
from belay_upgrade.threads.teams import find_teams

ROUTES_FILE = "sessions/sessions.json"
_TABLE = "gateway_routing"
_CHANNELS_NAMED = 10
# Forks and backports make version numbers a poor guide, so Hermes is watched as it stores a thread's route.
_PROBE = """
import os, pathlib
from gateway.config import GatewayConfig
from gateway.session import SessionSource, SessionStore
thread = {"platform": "slack", "chat_type": "group", "chat_id": "C1", "thread_id": "1.2"}
source = SessionSource.from_dict(thread | {"scope_id": "T1", "guild_id": "T1"})
store = SessionStore(pathlib.Path(os.environ["HERMES_HOME"], "sessions"), GatewayConfig())
result = store.get_or_create_session(source).session_key
"""
_KEYS = {"agent:main:slack:group:C1:1.2": False, "agent:main:slack:group:T1:C1:1.2": True}


def scheme_of(python: Path) -> Scheme:
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        home = Path(folder).resolve()
        (home / ".env").touch()
        key = run_snippet(python, _PROBE, hermes_home=home)
        origin, in_database = read_routes(home).get(key, {}).get("origin"), key in _from_database(home)
    if key not in _KEYS or not origin:
        how = f"under the key {key}" if origin else f"in neither {ROUTES_FILE} nor {_TABLE} of {STATE_DB}"
        raise NeedsOperator(
            f"the Hermes of {python} keeps a Slack thread's route {how}, so hermes-belay cannot keep its "
            "history; update hermes-belay, or stage an earlier release"
        )
    return Scheme(_KEYS[key], "scope_id" in origin, in_database)


def plan_rekeying(profile: Profile, scheme: Scheme, teams: Teams) -> Rekeyed:
    """Returns the new routes without writing them. It asks the operator if a thread would lose history."""
    result = rekey_routes(read_routes(profile.home), scheme, teams)
    if result.unplaced:
        cause = (
            "an org-wide Slack install logs only its organization, not their workspace"
            if teams.is_org_wide
            else "their Slack workspace is unknown"
        )
        raise NeedsOperator(
            f"the threads of profile {profile.name} in {', '.join(result.unplaced[:_CHANNELS_NAMED])} would "
            f"lose their history, since {cause}; name it with `hermes-belay upgrade "
            "continue --slack-team T0123`, and a channel's with `--slack-team C0456=T0789`",
            {"unplaced_channels": result.unplaced},
        )
    return result


def rekey(home: Path, scheme: Scheme, teams: Teams) -> Rekeyed:
    """The gateway must be stopped. This is safe to run again after a crash."""
    result = rekey_routes(read_routes(home), scheme, teams)
    _write_routes(home, result.routes)
    return result


def rekey_between(home: Path, from_python: Path, to_python: Path) -> None:
    """Does to one home's routes what a cutover or a rollback would do."""
    if (scheme := scheme_of(to_python)) != scheme_of(from_python):
        profile = Profile(DEFAULT_PROFILE, home)
        _write_routes(home, plan_rekeying(profile, scheme, find_teams(profile)).routes)


def read_routes(home: Path) -> dict[str, Route]:
    """Leaves out the `_README` note of newer releases, on which 0.17.0 gives up the whole file."""
    found = {**_from_file(home / ROUTES_FILE), **_from_database(home)}
    return {key: route for key, route in found.items() if isinstance(route, dict)}


def _write_routes(home: Path, routes: Mapping[str, Route]) -> None:
    """Leaves the routes only in the file, which every Hermes imports."""
    if routes or (home / ROUTES_FILE).exists():
        (home / ROUTES_FILE).parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(home / ROUTES_FILE, json.dumps(routes, indent=2).encode())
    if _from_database(home):
        with opened(home / STATE_DB, write=True) as database:
            database.execute(f"DELETE FROM {_TABLE} WHERE scope = ?", [_scope(home)])


def _from_file(path: Path) -> dict[str, object]:
    try:
        return dict(json.loads(path.read_bytes()).items())
    except FileNotFoundError:
        return {}
    except (AttributeError, ValueError):
        raise BadInput(f"{path} is not a JSON object of routes; repair it or move it away") from None


def _from_database(home: Path) -> dict[str, object]:
    routes: dict[str, object] = {}
    if (home / STATE_DB).exists():
        with opened(home / STATE_DB) as database:
            query = f"SELECT session_key, entry_json FROM {_TABLE} WHERE scope = ?"
            for key, entry in database.execute(query, [_scope(home)]) if has_table(database, _TABLE) else []:
                with suppress(ValueError):  # Hermes skips such a row too
                    routes[key] = json.loads(entry)
    return routes


def _scope(home: Path) -> str:
    return str((home / ROUTES_FILE).parent.resolve())
