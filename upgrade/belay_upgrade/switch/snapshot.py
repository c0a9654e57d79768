"""Saves and restores a profile's state around a cutover, but not `.env`, `auth.json`, cron or Kanban."""

import json
import shutil
from pathlib import Path

from belay_upgrade.config import ConfigEdit, write_atomically
from belay_upgrade.database import STATE_DB, back_up, message_mark
from belay_upgrade.install import Profile
from belay_upgrade.rehearsal.changes import WRITTEN_BY_THE_GATEWAY, Change, apply, differences, take_back
from belay_upgrade.services import Service
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch.skills import remove_added, skills_in
from belay_upgrade.threads.routes import ROUTES_FILE

_DEFINITION = "service-definition"


class Snapshot:
    def __init__(self, stage: Stage, profile: Profile) -> None:
        self.profile = profile
        self.folder = stage.folder / "snapshot" / profile.name
        self.config = self.folder / "config.yaml"
        self.database = self.folder / STATE_DB
        self._restoring = profile.home / f"{STATE_DB}.restoring"
        self._routes = self.folder / "sessions.json"
        self._skills = self.folder / "skills.json"
        self._set_aside = f"{STATE_DB}.before-rollback-{stage.folder.name}"

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700, parents=True)

    def take_database(self) -> None:
        """The copy is taken while the gateway runs, and again after the stop if a message came between."""
        live = self.profile.home / STATE_DB
        if live.exists() and not (
            self.database.exists() and message_mark(self.database) == message_mark(live)
        ):
            back_up(live, self.database)

    def take_files(self, service: Service | None) -> None:
        _copy(self.profile.config_path, self.config)
        _copy(self.profile.home / ROUTES_FILE, self._routes)
        write_atomically(self._skills, json.dumps(skills_in(self.profile.home)).encode())
        if service and service.definition:
            _copy(service.definition, self.folder / _DEFINITION)

    def restore_config(self, changes: list[Change]) -> list[str]:
        """Takes the cutover's changes out. Returns the keys that were changed after it, which are kept."""
        config, as_written = ConfigEdit(self.profile.config_path), ConfigEdit(self.config)
        original = as_written.data
        apply(changes, as_written)
        if self.config.exists() and config.content == as_written.content:
            _copy(self.config, self.profile.config_path)
            return []
        take_back(changes, config)
        config.save()
        kept = differences(original, config.data) if self.config.exists() else []
        return [change.name for change in kept if change.key[0] != WRITTEN_BY_THE_GATEWAY]

    def restore_skills(self) -> None:
        if self._skills.exists():
            remove_added(self.profile.home, json.loads(self._skills.read_bytes()))

    def restore_definition(self, service: Service) -> None:
        saved = self.folder / _DEFINITION
        if service.definition and saved.exists():
            _copy(saved, service.definition)
            service.reload()

    def stage_database(self) -> None:
        """The copy is made beside the live file first, so that replacing that needs no room."""
        if self.database.exists() and not self._restoring.exists():
            back_up(self.database, self._restoring)

    def unstage_database(self) -> None:
        self._restoring.unlink(missing_ok=True)

    def restore_database(self, attempt: int) -> Path | None:
        """Returns where the replaced database now is, with the messages written since the cutover."""
        if not self.database.exists():
            return None
        self.stage_database()
        aside = self.profile.home / f"{self._set_aside}-{attempt}"
        files = [self.profile.home / f"{STATE_DB}{ending}" for ending in ("", "-wal", "-shm", "-journal")]
        if not (aside / "complete").exists():
            aside.mkdir(mode=0o700, exist_ok=True)
            for file in filter(Path.exists, files):
                file.rename(aside / file.name)
            (aside / "complete").touch()
        for file in files[1:]:  # a gateway may have run since an earlier attempt
            file.unlink(missing_ok=True)
        self._restoring.replace(files[0])
        _copy(self._routes, self.profile.home / ROUTES_FILE)
        return aside


def _copy(source: Path, target: Path) -> None:
    if source.exists():
        write_atomically(target, source.read_bytes())
