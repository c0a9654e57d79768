"""`stand_in_manager.py FOLDER systemctl|launchctl ARGUMENTS...`: as much of each as the manuals promise.

Jobs are read from real unit files and plists, and really are started, revived and stopped. Anything that
the real command would not accept fails here too. FOLDER holds the system's units and the running jobs.
"""

import itertools
import json
import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

FOLDER = Path(sys.argv[1])
RESTART_SECONDS = 1
LAUNCHD_DOMAIN = f"user/{os.getuid()}"  # as over SSH, where there is no gui domain


class Job:
    def __init__(self, name):
        self.file = FOLDER / f"{name}.job"
        self.failed = FOLDER / f"{name}.failed"
        self.old_restarts = FOLDER / f"{name}.restarts"

    @property
    def state(self):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            state = json.loads(self.file.read_text())
            return state if psutil.Process(state["keeper"]).status() != psutil.STATUS_ZOMBIE else None
        return None

    def start(self, command, variables):
        if not self.state:
            # The manager's own stand-ins stay first on PATH, so that no gateway finds the real systemctl.
            env = {**os.environ, **variables, "PATH": os.environ["PATH"]}
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            keeper = [sys.executable, __file__, FOLDER, "keep", self.file.stem, *command]
            subprocess.Popen(keeper, env=env, cwd=FOLDER, start_new_session=True, **quiet)
            wait_until(lambda: self.state)

    def stop(self):
        if state := self.state:
            os.kill(state["keeper"], signal.SIGTERM)

    def keep(self, command):
        stopping = []
        signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
        first = int(self.old_restarts.read_text()) if self.old_restarts.exists() else 0
        for restarts in itertools.takewhile(lambda _: not stopping, itertools.count(first)):
            with subprocess.Popen(command) as child:
                self._record(child.pid, restarts)
                wait_until(lambda child=child: stopping or child.poll() is not None)
                child.terminate()
            self._record(0, restarts)
            again = time.monotonic() + RESTART_SECONDS
            wait_until(lambda again=again: stopping or time.monotonic() > again)
        if child.returncode:  # as Hermes's is after a stop
            self.failed.touch()
        # systemd keeps the count if the stop comes between two attempts. Here it is always kept.
        self.old_restarts.write_text(str(restarts))
        self.file.unlink()

    def _record(self, pid, restarts):
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps({"keeper": os.getpid(), "pid": pid, "restarts": restarts}))
        draft.replace(self.file)


def wait_until(condition):
    while not condition():
        time.sleep(0.05)


def systemctl(arguments):
    user = arguments[0] == "--user"
    verb, *rest = arguments[user:]
    if verb in ("daemon-reload", "is-system-running"):
        return print("running") if verb == "is-system-running" else None
    unit = (Path.home() / ".config/systemd/user" if user else FOLDER) / rest[-1]
    lines = [line.partition("=") for line in unit.read_text().splitlines()] if unit.is_file() else []
    variables = [shlex.split(value)[0] for name, _, value in lines if name == "Environment"]
    job = Job(f"{'user' if user else 'system'}-{unit.name}")
    if verb == "show":
        state, at_rest = job.state, "failed" if job.failed.exists() else "inactive"
        facts = {
            "MainPID": state["pid"] if state else 0,
            "Environment": " ".join(f'"{each}"' if " " in each else each for each in variables),
            "ActiveState": ("active" if state["pid"] else "activating") if state else at_rest,
            "NRestarts": state["restarts"] if state else 0,
            "FragmentPath": unit if lines else "",
        }
        wanted = rest[0].removeprefix("--property=").split(",")
        return print("\n".join(f"{name}={value}" for name, value in facts.items() if name in wanted))
    if not lines or verb not in ("start", "stop", "reset-failed"):
        sys.exit(f"Failed to {verb} {unit.name}")
    if verb in ("start", "reset-failed"):
        job.failed.unlink(missing_ok=True)
    if verb == "reset-failed":
        job.old_restarts.unlink(missing_ok=True)
    if verb == "start":
        command = next(shlex.split(value) for name, _, value in lines if name == "ExecStart")
        job.start(command, dict(each.split("=", 1) for each in variables))
    if verb == "stop":
        job.stop()
        wait_until(lambda: not job.state)
    return None


def launchctl(arguments):
    verb, target, *paths = arguments
    if not target.startswith(LAUNCHD_DOMAIN):
        sys.exit(125)
    if verb == "bootstrap":
        plist = plistlib.loads(Path(paths[0]).read_bytes())
        if (job := Job(plist["Label"])).state:
            sys.exit(5)
        return job.start(plist["ProgramArguments"], plist["EnvironmentVariables"])
    if verb not in ("print", "bootout", "kickstart"):
        sys.exit(64)
    job = Job(target.rpartition("/")[2])
    if not (state := job.state):
        sys.exit(113)
    if verb == "print":
        print(f"{target} = {{\n" + f"\tpid = {state['pid']}\n" * bool(state["pid"]) + "}")
    if verb == "bootout":
        job.stop()  # returns at once, and the job stays loaded until it has exited
    return None


program, *arguments = sys.argv[2:]
if program == "keep":
    Job(arguments[0]).keep(arguments[1:])
else:
    with (FOLDER / "calls.log").open("a") as log:
        print(program, *arguments, file=log)
    {"systemctl": systemctl, "launchctl": launchctl}[program](arguments)
