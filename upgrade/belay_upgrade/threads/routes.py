"""The two places where Hermes keeps routes. Rows in the database outrank the JSON file."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from belay_upgrade.config import write_atomically
from belay_upgrade.database import STATE_DB, has_table, opened
from belay_upgrade.errors import BadInput
from belay_upgrade.threads.keys import Route

ROUTES_FILE = "sessions/sessions.json"
_TABLE = "gateway_routing"


def read_routes(home: Path) -> dict[str, Route]:
    """Without the `_README` note of newer releases, on which 0.17.0 gives up the whole file."""
    found = {**_from_file(home / ROUTES_FILE), **_from_database(home)}
    return {key: route for key, route in found.items() if isinstance(route, dict)}


def write_routes(home: Path, routes: Mapping[str, Route]) -> None:
    """Leaves them in the file alone, which every Hermes imports. The gateway must be stopped."""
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
