"""`killed_at.py STEPS MOMENT ARGUMENTS...` runs the command, with a fault at each of those journal steps.

`before` is a power cut once the journal names the step, and `after` one once its work is done and not yet
recorded: the command and its guard die together. `disk-full` fills the disk of the home just before the step,
and `disk-filling` goes on to take whatever room is freed.
A signal's name sends it to the whole process group, as the step begins and from within each git.
"""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from belay_cli.main import main
from belay_upgrade.switch import runner

steps, moment = sys.argv.pop(1).split(","), sys.argv.pop(1)
save_journal, path = runner.save_journal, os.environ["PATH"]
written = []


def fill_the_disk(file):
    with suppress(OSError), file.open("ab", buffering=0) as filler:
        os.posix_fallocate(filler.fileno(), filler.tell(), max(1, shutil.disk_usage(file).free - (1 << 20)))
        while True:
            filler.write(bytes(1 << 16))


def keep_filling(file):
    while True:
        fill_the_disk(file)
        time.sleep(0.1)


def cut_the_power():
    for child in psutil.Process().children():
        if "belay-guard" in child.cmdline():
            child.kill()
    os.kill(os.getpid(), signal.SIGKILL)


def signal_the_group():
    git = Path(tempfile.mkdtemp(), "git")
    git.write_text(f'#!/bin/sh\nkill -s {moment[3:]} -- -{os.getpid()}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    os.environ["PATH"] = f"{git.parent}:{path}"
    os.killpg(os.getpid(), signal.Signals[moment])


def save_or_die(stage, journal):
    os.environ["PATH"] = path
    if moment == "after" and written[-1:] == steps and [journal.step] != steps:
        cut_the_power()
    save_journal(stage, journal)
    step = journal.step if journal else None
    is_first = step not in written
    written.append(step)
    if step in steps and is_first:
        print(f"fault: {moment} at {step}", file=sys.stderr, flush=True)
        if moment == "before":
            cut_the_power()
        if moment.startswith("disk-"):
            fill_the_disk(stage.install.home / "filler")
        if moment == "disk-filling":
            threading.Thread(target=keep_filling, args=[stage.install.home / "filler"], daemon=True).start()
    if step in steps and moment.startswith("SIG"):
        signal_the_group()


if moment.startswith("SIG"):
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for jobs in the background
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
runner.save_journal = save_or_die
main()
