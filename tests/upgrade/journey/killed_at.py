"""`killed_at.py STEP before|after ARGUMENTS...` runs the command, and is SIGKILLed at that journal step.

`before` dies once the journal names the step, and `after` once its work is done and not yet recorded.
"""

import os
import signal
import sys

from belay_cli.main import main
from belay_upgrade.switch import runner

step, moment = sys.argv.pop(1), sys.argv.pop(1)
save_journal = runner.save_journal
written = []


def save_or_die(stage, journal):
    if moment == "after" and written[-1:] == [step]:
        os.kill(os.getpid(), signal.SIGKILL)
    save_journal(stage, journal)
    written.append(journal.step)
    if moment == "before" and journal.step == step:
        os.kill(os.getpid(), signal.SIGKILL)


runner.save_journal = save_or_die
main()
