"""Reads `config.yaml` and `.env` as Hermes does, and edits `config.yaml` leaving the rest of it alone."""

from belay_upgrade.config.editor import ConfigEdit
from belay_upgrade.config.files import write_atomically
from belay_upgrade.config.reading import (
    lookup,
    merged,
    read_config,
    read_env,
    read_profile_config,
)

__all__ = [
    "ConfigEdit",
    "lookup",
    "merged",
    "read_config",
    "read_env",
    "read_profile_config",
    "write_atomically",
]
