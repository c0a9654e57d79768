"""`killed_at.py STEP MOMENT ARGUMENTS...` runs the command, with a fault at that journal step.

`before` is a SIGKILL once the journal names the step, and `after` one once its work is done and not yet
recorded. `disk-full` fills the disk of the home just before the step.
"""

import os
import signal
import sys
from contextlib import suppress

from belay_cli.main import main
from belay_upgrade.switch import runner

step, moment = sys.argv.pop(1), sys.argv.pop(1)
save_journal = runner.save_journal
written = []


def fill_the_disk(file):
    with suppress(OSError), file.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def save_or_die(stage, journal):
    if moment == "after" and written[-1:] == [step] and journal.step != step:
        os.kill(os.getpid(), signal.SIGKILL)
    save_journal(stage, journal)
    if journal.step == step and step not in written:
        if moment == "before":
            os.kill(os.getpid(), signal.SIGKILL)
        if moment == "disk-full":
            fill_the_disk(stage.install.home / "filler")
    written.append(journal.step)


runner.save_journal = save_or_die
main()
