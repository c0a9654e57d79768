"""`python -m belay_upgrade.switch HOME` is run by the guard, and with `--at-boot` by a starting gateway."""

import logging
import sys
from pathlib import Path

from belay_upgrade.install import changing
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch.guard import AT_BOOT, unguard_the_boot
from belay_upgrade.switch.journal import Journal
from belay_upgrade.switch.runner import repair_before_boot, run_journal, withdraw
from belay_upgrade.upgrades import Upgrades


def take_over(home: Path, *, at_boot: bool) -> None:
    """If the operator has run a command meanwhile, that holds the lock or has closed the journal."""
    with changing(home):
        upgrades = Upgrades(home)
        if not ((upgrade := upgrades.unfinished) and upgrade.journal):
            for each in upgrades.all:
                unguard_the_boot(each.stage)
            return
        log = upgrade.stage.folder / "guard.log"
        logging.basicConfig(filename=log, format="%(asctime)s %(message)s", level=logging.INFO)
        try:
            if at_boot:
                repair_before_boot(upgrade.stage, upgrade.journal, logging.info)
            else:
                _finish(upgrade.stage, upgrade.journal)
        except Exception:
            logging.exception("The guard could not finish")


def _finish(stage: Stage, journal: Journal) -> None:
    if journal.stopped_at is None:
        withdraw(stage, journal)
        return
    journal.notes.append(f"The command was killed at {journal.step}; its guard went on.")
    run_journal(stage, journal, logging.info)
    for line in (*journal.notes, *journal.unanswered, f"Finished: {journal.phase}"):
        logging.info(line)


if __name__ == "__main__":
    take_over(Path(sys.argv[1]), at_boot=AT_BOOT in sys.argv[2:])
