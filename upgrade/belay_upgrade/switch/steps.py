"""Defines the steps of a cutover and a rollback. Each can be run again after a crash at any point in it."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from belay_upgrade import carry as carrying
from belay_upgrade.config import ConfigEdit
from belay_upgrade.environment.bytecode import install_bytecode
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import Profile
from belay_upgrade.install.version import is_older
from belay_upgrade.layouts import Layout, layout_of
from belay_upgrade.progress import Progress
from belay_upgrade.protection import Protection, forget_missing
from belay_upgrade.rehearsal.changes import Change, apply
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch import fleet
from belay_upgrade.switch.guard import guard_the_boot
from belay_upgrade.switch.holds import Holds, report_of
from belay_upgrade.switch.journal import Journal, Phase, Step, save_journal
from belay_upgrade.switch.preflight import require_fresh, require_room_to_stop, teams_of
from belay_upgrade.switch.reserve import Reserve
from belay_upgrade.switch.snapshot import Snapshot
from belay_upgrade.threads import Scheme, rekey
from belay_upgrade.threads.archive import hand_history_back, keep_history
from belay_upgrade.waiting import wait_out

IDLE_SECONDS_AFTER_FAILURE = 30


@dataclass
class Steps:
    stage: Stage
    journal: Journal
    progress: Progress
    holds: Holds

    @property
    def reserve(self) -> Reserve:
        return Reserve(self.stage)

    @property
    def layout(self) -> Layout:
        return layout_of(self.stage)

    def prepare(self) -> None:
        for snapshot in self._snapshots():
            snapshot.clear()
        self.layout.park_new()
        for venv in self.layout.venvs():
            Protection(self.stage.checkout, venv).switch_on()
        guard_the_boot(self.stage)
        self.reserve.set_aside()
        os.sync()

    def copy_databases(self) -> None:
        for snapshot in self._snapshots():
            snapshot.take_database()

    def prepare_rollback(self) -> None:
        if self.journal.failure:
            return  # every second counts now, and the cutover has prepared all of this
        if not fleet.any_running(self.journal.bots):
            with suppress(OSError):  # there is nothing to lose by trying without it
                guard_the_boot(self.stage)
            return
        guard_the_boot(self.stage)
        for snapshot in self._snapshots() if self.journal.restore_database else []:
            snapshot.stage_database()
        self.reserve.set_aside()
        os.sync()

    def wait_for_idle(self) -> None:
        timeouts, is_cutover = self.journal.patience, self.journal.phase is Phase.CUTTING_OVER
        is_down = self.journal.stopped_at and not fleet.any_running(self.journal.bots)
        busy = self._hold_and_wait(0 if is_down else timeouts.idle_seconds)
        if busy and not (timeouts.interrupt or is_down):
            raise NeedsOperator(
                f"{busy} after {timeouts.idle_seconds:g} s; "
                "try later, raise --idle-timeout, or add --interrupt"
            )
        if busy and not is_down:
            self._note(f"Interrupted: {busy}.")
        if is_cutover:
            require_fresh(self.stage)  # the wait may have been long
            require_room_to_stop(self.stage)
            # Under a hold the database is at rest, so the copy after the stop can be spared.
            for profile in self.holds.profiles:
                Snapshot(self.stage, profile).take_database()

    def stop_again(self) -> None:
        """A reboot, or the end of a hold, may have put a gateway to work on a half-switched install."""
        self._hold_and_wait(IDLE_SECONDS_AFTER_FAILURE if fleet.any_running(self.journal.bots) else 0)
        fleet.stop_all(self.journal.bots)

    def stop(self) -> None:
        fleet.stop_all(self.journal.bots)
        if fault := fleet.still_running(self.stage.install.profiles):
            raise NeedsOperator(fault)

    def snapshot(self) -> None:
        services = {bot.profile: bot.service for bot in self.journal.bots}
        for snapshot in self._snapshots():
            snapshot.take_database()
            snapshot.take_files(services.get(snapshot.profile))

    def switch_code(self) -> None:
        self.journal.code_touched = True
        save_journal(self.stage, self.journal)
        self._note(*carrying.switch_to(self.stage.carry))

    def switch_environment(self) -> None:
        self.layout.swap_in()
        install_bytecode(self.stage.bytecode("new"), self.stage.checkout, self.layout.venv_in_use())

    def edit_config(self) -> None:
        for profile in self.stage.install.profiles:
            config = ConfigEdit(profile.config_path)
            apply(self._changes(profile), config)
            config.save()
        self.layout.require_settled()  # only now, since the config chooses the plugins

    def rekey_threads(self) -> None:
        assert self.stage.build
        self._rekey(self.stage.build.new_scheme)
        self._care_for_history(self.stage.carry.from_version, self.stage.carry.to_version)

    def restore_environment(self) -> None:
        if self.journal.code_touched:
            self.layout.swap_back()

    def restore_code(self) -> None:
        if not self.journal.code_touched:
            return
        self.layout.swap_back()  # `make_whole` may have undone it
        if self.reserve.is_restoring_code:
            self.reserve.restore_code()
        else:
            try:
                self._note(*carrying.switch_back(self.stage.carry))
            except (BadInput, NeedsOperator, OSError):
                if not (self.reserve.has_code and self.reserve.is_needed):
                    raise
                self.reserve.restore_code()
        with suppress(OSError):  # without bytecode the gateway only starts more slowly
            install_bytecode(self.stage.bytecode("old"), self.stage.checkout, self.layout.venv_in_use())

    def restore_config(self) -> None:
        for snapshot in self._snapshots() if self.journal.code_touched else []:
            if kept := snapshot.restore_config(self._changes(snapshot.profile)):
                self._note(f"Kept the later changes to {', '.join(kept)} in {snapshot.profile.config_path}.")
            with suppress(OSError, ValueError):  # a skill too many is no reason to keep the bot down
                snapshot.restore_skills()

    def restore_threads(self) -> None:
        assert self.stage.build
        assert self.journal.stopped_at
        if not self.journal.code_touched:
            return
        for snapshot in self._snapshots() if self.journal.restore_database else []:
            if aside := snapshot.restore_database(int(self.journal.stopped_at)):
                self._note(f"The messages since the cutover are now only in {aside}.")
        self._rekey(self.stage.build.old_scheme)
        self._care_for_history(self.stage.carry.to_version, self.stage.carry.from_version)

    def restore_service(self) -> None:
        for bot in self.journal.bots:
            Snapshot(self.stage, bot.profile).restore_definition(bot.service)

    def start(self) -> None:
        fleet.start_all(self.journal.bots)
        os.sync()  # only now, where it costs no downtime

    def verify(self) -> None:
        assert self.journal.stopped_at
        self._await_health()
        carry = self.stage.carry
        expected = carry.head if self.journal.phase is Phase.CUTTING_OVER else carry.old_head
        if self.journal.code_touched and (head := carrying.head_of(self.stage.checkout)) != expected:
            found, wanted = carrying.short(head), carrying.short(expected)
            raise NeedsOperator(f"{self.stage.checkout} is at {found} and should be at {wanted}")
        fleet.require_running_from(self.stage.install, self.journal.bots)
        if self.journal.bots:
            self.journal.downtime_seconds = round(time.time() - self.journal.stopped_at, 1)
        if self.journal.phase is Phase.CUTTING_OVER:
            self._require_plugins()
        self.holds.release()
        self.protect()

    def protect(self) -> None:
        """The commits that were switched away from are not missing. Those that now run must stay."""
        carry = self.stage.carry
        try:
            if self.journal.phase is Phase.CUTTING_OVER:  # by subject, since they may have had earlier forms
                old = {each.subject for each in carry.commits if each.origin is carrying.Origin.INSTALL}
                forget_missing(carry.checkout, lambda commit: commit.subject in old)
            else:
                new = {each.new_sha for each in carry.commits}
                forget_missing(carry.checkout, lambda commit: commit.sha in new)
            Protection(carry.checkout, self.layout.venv_in_use()).switch_on()
        except (BadInput, NeedsOperator, OSError) as error:  # no reason to stop a sound gateway
            self._note(f"The commits were not recorded ({error}); run `hermes-belay protect`.")

    def soak(self) -> None:
        fleet.soak(self.journal.bots, self.journal.patience.soak_seconds)
        self._await_health()

    def make_whole(self) -> None:
        """A rollback that cannot go on starts what there is. Code and environment must match for that."""
        is_between = self.journal.step in (Step.RESTORE_ENVIRONMENT, Step.RESTORE_CODE)
        was_sound = self.journal.code_touched and not self.journal.failure
        if is_between and was_sound and not self.reserve.is_restoring_code:
            with suppress(Exception):
                self._note(*carrying.switch_to(self.stage.carry))
            with suppress(Exception):
                self.switch_environment()

    def bring_up_anyway(self) -> None:
        self.make_whole()
        with suppress(Exception):
            self.start()
            self._await_health()

    def _hold_and_wait(self, seconds: float) -> str | None:
        journal = self.journal
        # With every gateway down nothing is waited for, and one that is crashing would be named as a worker.
        progress = self.progress if seconds or fleet.any_running(journal.bots) else lambda _: None
        busy = fleet.wait_for_idle(self.stage.install, seconds, progress, self.holds)
        served = (name for each in self.holds.profiles for name in report_of(each).get("other_profiles", ()))
        journal.held = sorted({*journal.held, *(profile.name for profile in self.holds.profiles), *served})
        return busy

    def _require_plugins(self) -> None:
        """If the new Hermes does not run the plugin, only going back gets the held messages answered."""

        def deaf() -> str | None:
            missing = set(self.journal.held) - {bot.profile.name for bot in self.journal.bots}
            for bot in (bot for bot in self.journal.bots if bot.profile in self.holds.profiles):
                report = report_of(bot.profile)
                if "slack" in bot.platforms and not report.get("hears_slack"):
                    return bot.profile.name
                missing -= set(report.get("other_profiles", ()))
            return min(missing, default=None) if self.holds.profiles else None

        if name := wait_out(deaf, self.journal.patience.start_seconds):
            raise NeedsOperator(
                f"the plugin of profile {name} cannot deliver held messages on the new Hermes"
            )

    def _await_health(self) -> None:
        is_rollback = self.journal.phase is Phase.ROLLING_BACK
        seconds = self.journal.patience.start_seconds
        fleet.await_health(self.journal.bots, seconds, lambda: is_rollback and self.reserve.has_room)

    def _rekey(self, scheme: Scheme) -> None:
        build = self.stage.build
        for profile in self.stage.install.profiles if build and build.old_scheme != build.new_scheme else []:
            result = rekey(profile.home, scheme, teams_of(self.stage, profile))
            for session in result.displaced:
                self._note(f"Session {session} shared its Slack thread with another, which keeps the thread.")
            for channel in result.unplaced:
                self._note(f"The workspace of {channel} is unknown, so its threads start afresh.")

    def _care_for_history(self, leaving: str, coming: str) -> None:
        for profile in self.stage.install.profiles:
            if is_older(coming, leaving):
                keep_history(profile.home)
            elif coming != leaving:
                hand_history_back(profile.home)

    def _changes(self, profile: Profile) -> list[Change]:
        rehearsal = (self.stage.rehearsals or {}).get(profile.name)
        return rehearsal.changes if rehearsal else []

    def _snapshots(self) -> list[Snapshot]:
        return [Snapshot(self.stage, profile) for profile in self.stage.install.profiles]

    def _note(self, *notes: str) -> None:
        self.journal.notes += [note for note in notes if note not in self.journal.notes]


WORK: dict[Step, tuple[Callable[[Steps], None], str]] = {
    Step.PREPARE: (Steps.prepare, "Putting the new environment next to the old one"),
    Step.COPY_DATABASES: (Steps.copy_databases, "Copying the session database"),
    Step.PREPARE_ROLLBACK: (Steps.prepare_rollback, "Preparing the rollback"),
    Step.WAIT_FOR_IDLE: (Steps.wait_for_idle, "Waiting until no turn is in progress"),
    Step.STOP: (Steps.stop, "Stopping"),
    Step.SNAPSHOT: (Steps.snapshot, "Taking the snapshot"),
    Step.SWITCH_CODE: (Steps.switch_code, "Switching the code"),
    Step.SWITCH_ENVIRONMENT: (Steps.switch_environment, "Switching the environment"),
    Step.EDIT_CONFIG: (Steps.edit_config, "Editing the config"),
    Step.REKEY_THREADS: (Steps.rekey_threads, "Re-keying the Slack threads"),
    Step.RESTORE_ENVIRONMENT: (Steps.restore_environment, "Restoring the environment"),
    Step.RESTORE_CODE: (Steps.restore_code, "Restoring the code"),
    Step.RESTORE_CONFIG: (Steps.restore_config, "Restoring the config"),
    Step.RESTORE_THREADS: (Steps.restore_threads, "Restoring the Slack thread keys"),
    Step.RESTORE_SERVICE: (Steps.restore_service, "Restoring the service definition"),
    Step.START: (Steps.start, "Starting"),
    Step.VERIFY: (Steps.verify, "Waiting for every platform to connect"),
    Step.SOAK: (Steps.soak, "Watching for crashes"),
}
CUTOVER = [
    Step.PREPARE,
    Step.COPY_DATABASES,
    Step.WAIT_FOR_IDLE,
    Step.STOP,
    Step.SNAPSHOT,
    Step.SWITCH_CODE,
    Step.SWITCH_ENVIRONMENT,
    Step.EDIT_CONFIG,
    Step.REKEY_THREADS,
    Step.START,
    Step.VERIFY,
    Step.SOAK,
]
RESTORING = [
    Step.RESTORE_ENVIRONMENT,
    Step.RESTORE_CODE,
    Step.RESTORE_CONFIG,
    Step.RESTORE_THREADS,
    Step.RESTORE_SERVICE,
]
ROLLBACK = [Step.PREPARE_ROLLBACK, Step.WAIT_FOR_IDLE, Step.STOP, *RESTORING, Step.START, Step.VERIFY]
