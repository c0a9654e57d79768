"""The carry's record in its workspace."""

import json
from pathlib import Path

from belay_upgrade.carry.result import Carry
from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput

_NAME = "carry.json"


def load(workspace: Path) -> Carry | None:
    path = workspace / _NAME
    try:
        return Carry.from_json(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadInput(f"{path} is damaged; run `hermes-belay upgrade abort` and stage again") from None


def save(workspace: Path, carry: Carry) -> None:
    write_atomically(workspace / _NAME, json.dumps(carry.to_json(), indent=1).encode())
