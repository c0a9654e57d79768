"""Takes a journal from wherever it stands to its end."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from belay_upgrade.carry.deploy import mend
from belay_upgrade.disk import is_full
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.layouts import layout_of
from belay_upgrade.programs import ProgramFailed, apart_from_the_terminal
from belay_upgrade.progress import Progress
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch import fleet
from belay_upgrade.switch.accounting import account_for_messages
from belay_upgrade.switch.guard import guarded, unguard_the_boot
from belay_upgrade.switch.holds import Holds
from belay_upgrade.switch.journal import Journal, Phase, Step, save_journal
from belay_upgrade.switch.reserve import Reserve
from belay_upgrade.switch.snapshot import Snapshot
from belay_upgrade.switch.steps import CUTOVER, IDLE_SECONDS_AFTER_FAILURE, RESTORING, ROLLBACK, WORK, Steps

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
_STARTING = (Step.START, Step.VERIFY)
_MOST_ATTEMPTS = 20


def run_journal(stage: Stage, journal: Journal, progress: Progress) -> Journal:
    """Returns the closed journal: live, or rolled back, with `failure` if that was not asked for."""
    progress = _never_failing(progress)
    try:
        with (
            _interruptible_only_while_bots_run(journal, progress),
            apart_from_the_terminal(),
            guarded(stage.install.home),
            closing(Holds(stage, [bot.profile for bot in journal.bots])) as holds,
        ):
            for bot in journal.bots:
                bot.service.prepare(bot.profile)
            _run_or_roll_back(Steps(stage, journal, progress, holds))
    except BaseException:
        if journal.stopped_at is None:
            withdraw(stage, journal)
        raise
    _release(stage, journal)
    account_for_messages(journal)
    with suppress(OSError):
        save_journal(stage, journal)
    return journal


def repair_before_boot(stage: Stage, journal: Journal, progress: Progress) -> None:
    """Goes back to the old release, since nobody is there to watch a new one. It starts and stops nothing."""
    if journal.stopped_at is None or not journal.code_touched or _may_boot(stage, journal):
        return
    if journal.phase is Phase.CUTTING_OVER:
        journal.failure = f"it was cut short at {journal.step}, as by a reboot"
    journal.notes.append("The gateway's next start went back to the old release.")
    mend(stage.carry)
    begin_rollback(stage, journal)
    with closing(Holds(stage, [])) as holds:
        steps = Steps(stage, journal, progress, holds)
        try:
            _roll_back(steps, RESTORING)
        except Exception:
            steps.make_whole()
            raise
    steps.protect()
    _release(stage, journal)


def _may_boot(stage: Stage, journal: Journal) -> bool:
    if fleet.still_running(stage.install.profiles):  # another profile's gateway has found the install whole
        return True
    if layout_of(stage).is_swapped_in() != (journal.phase is Phase.CUTTING_OVER):
        return False
    # The disk is flushed only after `start`, and only a new release that has passed `verify` is trusted.
    is_proven = journal.step is (Step.SOAK if journal.phase is Phase.CUTTING_OVER else Step.VERIFY)
    return is_proven or (journal.step in _STARTING and not journal.has_rebooted)


def withdraw(stage: Stage, journal: Journal) -> None:
    """Forgets a cutover or a rollback that has stopped nothing yet."""
    _release(stage, journal)
    was_live = journal.phase is Phase.ROLLING_BACK
    save_journal(stage, replace(journal, phase=Phase.LIVE, step=None) if was_live else None)


def begin_rollback(stage: Stage, journal: Journal) -> None:
    """Makes the journal that of a rollback, to be run from its first step."""
    journal.restore_database |= needs_the_old_database(stage, journal)
    if journal.phase is Phase.LIVE:
        journal.stopped_at, journal.notes, journal.held, journal.unanswered = None, [], [], []
    journal.phase, journal.step, journal.downtime_seconds = Phase.ROLLING_BACK, None, None


def needs_the_old_database(stage: Stage, journal: Journal) -> bool:
    """Until the new release is started, the database is as the old one left it."""
    is_starting = journal.phase is Phase.CUTTING_OVER and journal.step in (*_STARTING, Step.SOAK)
    return stage.is_one_way and (is_starting or journal.phase is Phase.LIVE)


def _run_or_roll_back(steps: Steps) -> None:
    journal = steps.journal
    if journal.phase is Phase.CUTTING_OVER:
        try:
            return _run(steps, CUTOVER, Phase.LIVE)
        except Exception as error:  # whatever went wrong, the bots must not stay down
            if journal.stopped_at is None:
                raise
            journal.failure = _cause(error)
        steps.progress(f"Rolling back, because {journal.failure}")
        begin_rollback(steps.stage, journal)
        journal.patience = replace(journal.patience, idle_seconds=IDLE_SECONDS_AFTER_FAILURE, interrupt=True)
    try:
        return _roll_back(steps)
    except Exception as error:
        if journal.stopped_at is None:
            raise
        steps.reserve.give_up_room()
        way_out = "Fix that, then run `hermes-belay upgrade continue`"
        if journal.step is Step.VERIFY:
            way_out += ", or add --accept to take the gateway as it is"
        else:
            steps.progress("The rollback cannot go on; starting the install as it stands")
            steps.bring_up_anyway()
        state = "The gateway is running" if fleet.any_running(journal.bots) else "THE GATEWAY IS DOWN"
        raise NeedsOperator(
            f"the rollback stopped at {journal.step}: {_cause(error)}. {state}. {way_out}",
            {"state": journal.phase, "step": journal.step, "failure": journal.failure},
        ) from None


def _roll_back(steps: Steps, plan: list[Step] = ROLLBACK) -> None:
    """A step that fails is tried once more, and for lack of disk space as long as the reserve lasts."""
    journal, reserve = steps.journal, steps.reserve
    with reserve.portioned():
        for attempt in range(_MOST_ATTEMPTS):
            had_room = reserve.has_room
            try:
                _run(steps, plan, Phase.ROLLED_BACK)
                return
            except Exception as error:
                was_starting = journal.step in _STARTING
                is_worth_a_second = not (attempt or was_starting or journal.step is Step.WAIT_FOR_IDLE)
                lacked_room = "No space left" in str(error) or is_full(steps.stage.folder)
                may_try = is_worth_a_second or (lacked_room and had_room and attempt < _MOST_ATTEMPTS - 1)
                if journal.stopped_at is None or not may_try:
                    raise
                if journal.restore_database:  # its copy needs all the room at once
                    reserve.give_up_room()
                reserve.wait_for_portion()
                steps.progress(f"Trying again, because {_cause(error)}")
                if was_starting and not isinstance(error, OSError):  # it may have booted on a full disk
                    fleet.stop_all(journal.bots)


def _run(steps: Steps, plan: list[Step], end: Phase) -> None:
    journal = steps.journal
    for step in _remaining(steps, plan):
        journal.step = step
        if step is Step.STOP:
            journal.stopped_at = journal.stopped_at or time.time()
        try:
            save_journal(steps.stage, journal)
        except OSError:
            # Going back needs no record of how far it has got, only that it may have begun.
            if not (journal.failure or (end is Phase.ROLLED_BACK and step in (*RESTORING, *_STARTING))):
                raise
        work, title = WORK[step]
        steps.progress(title + (f" for {journal.patience.soak_seconds:g} s" if step is Step.SOAK else ""))
        work(steps)
    if plan is RESTORING:
        os.sync()
    save_journal(steps.stage, replace(journal, phase=end, step=None))
    journal.phase, journal.step = end, None


def _remaining(steps: Steps, plan: list[Step]) -> list[Step]:
    if steps.journal.stopped_at is None or steps.journal.step not in plan or plan is RESTORING:
        return plan
    reached = plan.index(steps.journal.step)
    # Until `start` has ended, what the steps wrote may not have reached the disk.
    first_change = plan.index(Step.SWITCH_CODE if Step.SWITCH_CODE in plan else RESTORING[0])
    if steps.journal.has_rebooted and reached <= plan.index(Step.START):
        reached = min(reached, first_change)
    if reached >= plan.index(Step.START):
        return plan[plan.index(Step.START) :]
    if reached >= plan.index(Step.STOP):
        steps.stop_again()
    return plan[reached:]


def _release(stage: Stage, journal: Journal) -> None:
    unguard_the_boot(stage)
    Reserve(stage).release()
    for profile in stage.install.profiles:
        Snapshot(stage, profile).unstage_database()
    for bot in journal.bots:
        bot.service.release()


def _cause(error: Exception) -> str:
    expected = isinstance(error, BadInput | NeedsOperator | OSError | ProgramFailed)
    return str(error) if expected else f"{type(error).__name__}: {error}"


@contextmanager
def _interruptible_only_while_bots_run(journal: Journal, progress: Progress) -> Iterator[None]:
    """Neither a key such as Ctrl-C nor a dropped SSH connection may leave the bots stopped."""

    def on_signal(number: int, _: object) -> None:
        soak_was_called_off = journal.step is Step.SOAK and number != signal.SIGHUP
        if number != signal.SIGTSTP and (journal.stopped_at is None or soak_was_called_off):
            raise KeyboardInterrupt
        progress("Going on until the gateway is back; `hermes-belay upgrade rollback` undoes a cutover")

    earlier = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in earlier.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, on_signal)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _never_failing(progress: Progress) -> Progress:
    def tell(message: str) -> None:
        # The terminal or the pipe has gone, or a signal has come in the middle of a line.
        with suppress(OSError, RuntimeError, SystemExit):
            progress(message)

    return tell
