"""The steps that a gateway turn may take."""

from pathlib import Path

from belay_upgrade.config.env import read_env
from belay_upgrade.config.reading import lookup, read_profile_config
from belay_upgrade.errors import BadInput


def configured_allowance(profile_home: Path) -> int | None:
    """None if it is left to Hermes's default, or cannot be read: history is worth a look even then."""
    try:
        in_env = read_env(profile_home / ".env").get("HERMES_MAX_ITERATIONS")
        allowance = int(str(lookup(read_profile_config(profile_home), "agent.max_turns", in_env)))
    except (BadInput, ValueError):
        return None
    return allowance if allowance > 0 else None
