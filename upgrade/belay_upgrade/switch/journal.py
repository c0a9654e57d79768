"""The journal records what a cutover or a rollback is about to do, before it does it."""

from dataclasses import dataclass, field
from enum import StrEnum

import psutil

from belay_upgrade.install import Profile
from belay_upgrade.records import load_record, save_record
from belay_upgrade.services import StoredService
from belay_upgrade.staging.stage import Stage
from belay_upgrade.waiting import Timeouts
from belay_upgrade.watch.unanswered import Unanswered

_RECORD = "journal.json"


class Phase(StrEnum):
    CUTTING_OVER = "cutting_over"
    LIVE = "live"
    ROLLING_BACK = "rolling_back"
    ROLLED_BACK = "rolled_back"


class Step(StrEnum):
    """These names are stored in journals, and shown by `status`."""

    PREPARE = "prepare"
    COPY_DATABASES = "copy_databases"
    PREPARE_ROLLBACK = "prepare_rollback"
    WAIT_FOR_IDLE = "wait_for_idle"
    STOP = "stop"
    SNAPSHOT = "snapshot"
    SWITCH_CODE = "switch_code"
    SWITCH_ENVIRONMENT = "switch_environment"
    EDIT_CONFIG = "edit_config"
    REKEY_THREADS = "rekey_threads"
    RESTORE_ENVIRONMENT = "restore_environment"
    RESTORE_CODE = "restore_code"
    RESTORE_CONFIG = "restore_config"
    RESTORE_THREADS = "restore_threads"
    RESTORE_SERVICE = "restore_service"
    START = "start"
    VERIFY = "verify"
    SOAK = "soak"


@dataclass(frozen=True)
class ManagedGateway:
    """This gateway was running, and has to run again."""

    profile: Profile
    service: StoredService
    platforms: list[str]


@dataclass
class Journal:
    phase: Phase
    bots: list[ManagedGateway]
    patience: Timeouts
    step: Step | None = None
    """This step has begun, and is perhaps not finished."""
    stopped_at: float | None = None
    """The first gateway was told to stop at this time. Until then there is nothing to take back."""
    code_touched: bool = False
    """This is true once the cutover has got as far as changing the checkout."""
    downtime_seconds: float | None = None
    failure: str | None = None
    """This says why the cutover rolled back by itself."""
    restore_database: bool = False
    notes: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    """The plugin held the messages of these profiles."""
    unanswered: list[Unanswered] = field(default_factory=list)
    """These were written to the other profiles, and have reached no turn."""

    @property
    def has_rebooted(self) -> bool:
        return self.stopped_at is not None and psutil.boot_time() > self.stopped_at

    @property
    def is_open(self) -> bool:
        return self.phase in (Phase.CUTTING_OVER, Phase.ROLLING_BACK)


def load_journal(stage: Stage) -> Journal | None:
    return load_record(stage.folder / _RECORD, Journal)


def save_journal(stage: Stage, journal: Journal | None) -> None:
    if journal:
        save_record(stage.folder / _RECORD, journal)
    else:
        (stage.folder / _RECORD).unlink(missing_ok=True)
