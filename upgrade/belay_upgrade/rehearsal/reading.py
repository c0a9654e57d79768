"""Asks a real Hermes what it makes of a config, on a copy in a scratch home."""

import json
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from belay_upgrade.config import read_config
from belay_upgrade.config.secrets import masked
from belay_upgrade.install import Profile, run_snippet
from belay_upgrade.install.gateway import read_record

# Many settings have no default, so only the source can tell whether a release knows them. The migration
# and the doctor also name settings that are gone, and do not count.
_READ = r"""
import importlib.metadata, importlib.util, inspect, pathlib, re
import hermes_constants
from gateway.config import Platform, load_gateway_config
from hermes_cli import config
current, latest = config.check_config_version()
has = importlib.util.find_spec
migrates_at_boot = bool(has("hermes_cli.boot_bootstrap"))
resets_sessions = not has("hermes_cli.session_reset_retirement")
if (argument["migrate"] or (argument["boot"] and migrates_at_boot)) and current < latest:
    config.migrate_config(interactive=False, quiet=True)
effective = dict(config.load_config())
if resets_sessions:
    effective["session_reset"] = load_gateway_config().default_reset_policy.to_dict()

root, unseen = pathlib.Path(hermes_constants.__file__).parent, set(argument["words"])
migration = inspect.getsource(config.migrate_config) if unseen else ""
for name in (importlib.metadata.distribution("hermes-agent").read_text("top_level.txt") or "").split():
    for file in [root / f"{name}.py", *(root / name).rglob("*.py")] if unseen else ():
        if file.is_file() and file.name not in ("config_migrations.py", "doctor.py"):
            source = file.read_text("utf-8", "replace").replace(migration, "")
            unseen -= set(".".join(re.findall(r"[\"']([\w.-]+)(?=[\"'])", source)).split("."))

result = {
    "effective": effective,
    "defaults": config.DEFAULT_CONFIG,
    "is_current": current >= latest,
    "migrates_at_boot": migrates_at_boot,
    "resets_sessions": resets_sessions,
    "platforms": [platform.value for platform in Platform if platform is not Platform.LOCAL],
    "known_words": sorted(set(argument["words"]) - unseen),
}
"""


@dataclass(frozen=True)
class Reading:
    effective: dict[str, Any]
    defaults: dict[str, Any]
    is_current: bool
    """Whether the config needed no migration."""
    migrates_at_boot: bool
    resets_sessions: bool
    """Whether it can still end a conversation by the clock."""
    platforms: list[str]
    known_words: list[str]
    """Those of the words asked about that the release's source has as strings."""
    config: dict[str, Any]
    """The file, as Hermes left it."""


def read_with(
    python: Path,
    profile: Profile,
    config: Mapping[str, Any],
    *,
    migrate: bool = False,
    boot: bool = False,
    words: Collection[str] = (),
) -> Reading:
    """With `boot`, the config is migrated if the release would do that as it starts."""
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        home = Path(folder)
        (home / ".env").touch()
        (home / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        if policy := read_record(profile.home / "gateway.json").get("default_reset_policy"):
            (home / "gateway.json").write_text(json.dumps({"default_reset_policy": masked(policy)}))
        question = {"migrate": migrate, "boot": boot, "words": sorted(words)}
        answer = run_snippet(python, _READ, question, hermes_home=home)
        return Reading(**answer, config=read_config(home / "config.yaml"))
