"""The gate, started from the shell of a live bot's own user, and killed in the middle of a turn."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from belay_regression.gate.twin import make_twin
from belay_regression.model import say, use
from belay_regression.sandbox import Sandbox, Thread
from belay_regression.scenarios.seen import own_answers

SECRET = "only-production-knows"
UNIT = ".config/systemd/user/hermes-gateway.service"
IN_THE_HOME = ".env auth.json config.yaml gateway.pid cron/jobs.json sessions state.db state.db-wal plugins"
PRECIOUS = (UNIT, ".local/state/hermes", *(f".hermes/{name}" for name in IN_THE_HOME.split()))
STOP_IN_A_TURN = """
import contextlib, json, pathlib, sys, threading
from belay_regression.model import say, use

def test_look_around_and_hang(bot):
    code = "import os; os.fork() or (os.setsid(), os.closerange(0, 3), os.execvp('sleep', ['sleep', '987']))"
    detach = use("terminal", command=f'{{sys.executable}} -c "{{code}}"')
    thread = bot.mention("Look.", [use("cronjob", action="list"), detach, say("").after(threading.Event())])
    thread.wait_for_step(3)
    texts = []
    for path in filter(pathlib.Path.is_file, bot.home.path.rglob("*")):
        with contextlib.suppress(FileNotFoundError):  # SQLite's side files come and go
            texts.append(path.read_text(errors="replace"))
    seen = {{
        "cron": thread.model.steps[1].results[0],
        "max_turns": bot.home.config["agent"]["max_turns"],
        "files": "".join(texts),
        "root": str(bot.sandbox.root.parent),
    }}
    pathlib.Path("{report}.draft").write_text(json.dumps(seen))
    pathlib.Path("{report}.draft").rename("{report}")
    thread.wait_for("what never comes")
"""


@dataclass
class Story:
    production: Sandbox
    checkout: Path
    thread: Thread
    before: dict
    seen: dict
    processes: list
    commands: list
    environments: list
    peers: set


def state_of(production, checkout):
    """What the gate must leave alone: the files, and all that production's fakes were asked."""
    roots = [checkout, *(production.root / "home" / name for name in PRECIOUS)]
    paths = [path for root in roots for path in (root, *root.rglob("*")) if path.exists()]
    return {
        **{str(path): (path.stat().st_mtime_ns, path.stat().st_size) for path in paths if path.is_file()},
        "pid": production.bot.pid,
        "websockets": len(production.bot.slack.socket.opened_at),
        "posts": len(production.bot.slack.posts()),
        "steps": sum(bool(call.tools) for call in production.model.calls),
        "service manager": production.service_manager_calls,
    }


def has_a_title(home):
    with closing(sqlite3.connect(f"{(home.path / 'state.db').as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("SELECT 1 FROM sessions WHERE title IS NOT NULL").fetchall()


def go_live(production, checkout):
    (checkout / ".env").write_text(f"CHECKOUT_SETTING={SECRET}\n")
    production.home.set_env(OPENROUTER_API_KEY=SECRET)
    production.home.configure({"delegation": {"api_key": SECRET}})
    production.home.write("auth.json", json.dumps({"version": 1, "providers": {}, "note": SECRET}))
    job = use("cronjob", action="create", schedule="every 9h", prompt="Production's own job.")
    thread = production.start().mention("Schedule it.", [job, say("Scheduled.")])
    assert thread.answer() == "Scheduled."
    production.bot.wait_until(lambda: has_a_title(production.home), "Hermes's last write for this turn")
    unit = production.root / "home" / UNIT
    unit.parent.mkdir(parents=True)
    unit.write_text("[Service]\nExecStart=/out/of/date gateway run\n")
    return thread


def peers_of(processes):
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            found |= {each.raddr for each in process.net_connections() if each.raddr}
    return found


def command_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def start_gate(scenario, folder, *arguments, env):
    (folder / "scenarios").mkdir()
    (folder / "scenarios/test_ours.py").write_text(scenario)
    command = [
        sys.executable,
        "-m",
        "belay_cli",
        "gate",
        "--only",
        "own",
        "--scenarios",
        folder / "scenarios",
    ]
    with (folder / "output").open("w") as output:
        return psutil.Popen(
            [*command, *arguments], env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )


def processes_under(root):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(root):
                found.append(process)
    return found


@pytest.fixture(scope="module")
def story(hermes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("beside")
    build, report = make_twin(hermes, folder / "install"), folder / "report.json"
    config = {"agent": {"max_turns": 77}, "approvals": {"mode": "off"}}
    with Sandbox(build.python, config=config) as production:
        thread = go_live(production, build.root)
        before, peers = state_of(production, build.root), set()
        shell = production.env | {"OPENAI_API_KEY": SECRET}
        where = "--python", build.python, "--home", production.home.path
        gate = start_gate(STOP_IN_A_TURN.format(report=report), folder, *where, env=shell)

        def watch():
            peers.update(peers_of(gate.children(recursive=True)))
            assert gate.poll() is None, (folder / "output").read_text()
            return report.exists()

        production.bot.wait_until(watch, "the gate to be in the middle of a turn")
        seen = json.loads(report.read_text())
        processes = [*gate.children(recursive=True), *processes_under(seen["root"])]
        commands = [*map(command_of, processes)]
        environments = [each.environ() for each in processes if "gateway" in command_of(each)]
        gate.send_signal(signal.SIGKILL)
        gate.wait()
        yield Story(production, build.root, thread, before, seen, processes, commands, environments, peers)


@pytest.mark.one_hermes
def test_a_killed_gate_leaves_no_process_and_no_folder(story):
    assert ["sleep", "987"] in story.commands

    story.production.bot.wait_until(
        lambda: not any(map(is_alive, story.processes)), "all its processes to end"
    )

    assert not Path(story.seen["root"]).exists()


def test_the_gate_has_productions_behaviour_but_not_its_secrets_or_jobs(story):
    assert story.seen["max_turns"] == 77
    assert story.environments
    assert SECRET not in story.seen["files"] + str(story.environments)
    assert story.production.model_url not in story.seen["files"]
    assert json.loads(story.seen["cron"])["jobs"] == []
    assert "Production's own job." in story.production.home.read("cron/jobs.json")


def test_the_gate_talks_only_to_its_own_fakes(story):
    productions = {urlsplit(url).port for url in (story.production.proxy.url, story.production.model_url)}

    assert {peer.ip for peer in story.peers} == {"127.0.0.1"}
    assert not productions & {peer.port for peer in story.peers}


def test_production_is_untouched_and_goes_on(story):
    assert any("gateway-locks" in name for name in story.before)
    assert state_of(story.production, story.checkout) == story.before

    story.thread.reply("Still there?", [say("Still here.")])

    assert story.thread.answer() == "Still here."
    assert "Scheduled." in own_answers(story.thread.model.steps[0])


def test_an_interrupted_gate_cleans_up_before_it_exits(any_hermes, tmp_path):
    scenario = f"""
import os, subprocess
def test_hang():
    child = subprocess.Popen(["sleep", "987"], start_new_session=True)
    os.symlink(f"{{child.pid}} {{os.environ['HOME']}}", "{tmp_path}/started")
    child.wait()
"""
    gate = start_gate(scenario, tmp_path, "--python", any_hermes.python, env={})
    while not (tmp_path / "started").is_symlink():
        with suppress(psutil.TimeoutExpired):
            assert gate.wait(0.1) is None, (tmp_path / "output").read_text()
    pid, home = str((tmp_path / "started").readlink()).split()
    child = psutil.Process(int(pid))

    gate.send_signal(signal.SIGTERM)

    assert gate.wait() == 130
    assert not is_alive(child)
    assert not Path(home).exists()
