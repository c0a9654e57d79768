"""A real install with a running bot, and the operator's ways of acting on it."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.in_process import Result, belay

from belay_regression.model import say
from belay_regression.sandbox import Sandbox
from belay_upgrade.demo.scratch_install import NEW, OLD, git, make_install, start_by_hand
from belay_upgrade.install import DEFAULT_PROFILE, Profile, find_install, running_gateway
from belay_upgrade.install.lock import is_changing
from belay_upgrade.services.process import PlainProcess
from belay_upgrade.staging.verdict import BoundVerdict, binding_of, save_verdict
from belay_upgrade.switch.journal import save_journal
from belay_upgrade.upgrades import Upgrades
from belay_upgrade.watch.health import why_unhealthy

HERE = Path(__file__).parent
BRISKLY = ("--yes", "--soak", "0", "--start-timeout", "300")


@contextmanager
def new_world(root, upstream, plugins=(), timeout=300):
    python = make_install(root / "home/.hermes", upstream)
    # The gateway would write this flag by itself, and drop the config's comments in doing so.
    config = {"agent": {"max_turns": 150}, "onboarding": {"seen": {"profile_build_offered": True}}}
    with Sandbox(
        python, root, config=config, plugins=[HERE / "saboteur", *plugins], timeout=timeout
    ) as sandbox:
        world = World(sandbox)
        world.config.write_text(
            f"# Our bot.\n{world.config.read_text()}\n_config_version: 30  # Leave this.\n"
        )
        yield world


class World:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.bot = sandbox.bot
        self.home = sandbox.home.path
        self.checkout = self.home / "hermes-agent"
        self.config = self.home / "config.yaml"
        self.profile = Profile(DEFAULT_PROFILE, self.home)
        self.env = dict(sandbox.env)

    def command(self, *arguments, killed=None):
        program = [HERE / "killed_at.py", *killed] if killed else ["-m", "belay_cli"]
        return [sys.executable, *map(str, [*program, "upgrade", *arguments, "--home", self.home, "--json"])]

    def upgrade(self, *arguments, killed=None):
        """In a process of its own, shut in like the gateways that it starts."""
        command = self.command(*arguments, killed=killed)
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    def look(self, *arguments):
        """For verbs that touch no gateway. They run in this process, which can reach the package index."""
        return belay("upgrade", *arguments, "--home", self.home, "--json")

    def cutover(self, *arguments):
        return succeeded(self.upgrade("cutover", *BRISKLY, *arguments), "live")

    def rollback(self, *arguments):
        return succeeded(
            self.upgrade("rollback", "--yes", "--start-timeout", "300", *arguments), "rolled_back"
        )

    @property
    def status(self):
        return self.look("status").json

    @property
    def stage(self):
        return Upgrades(self.home).latest.stage

    @property
    def journal(self):
        return Upgrades(self.home).latest.journal

    @property
    def is_at_rest(self):
        return not (Upgrades(self.home).unfinished or is_changing(self.home))

    def pass_gate(self):
        """Saves a verdict, so that each fault of a cutover can be tried without minutes of gating.

        `test_demo.py` runs the whole job with the real gate.
        """
        succeeded(self.look("continue"), "staged")
        save_verdict(self.stage, BoundVerdict(True, {}, binding_of(self.stage)))

    def git(self, *arguments):
        return git(self.checkout, *arguments)

    @property
    def pid(self):
        return gateway.pid if (gateway := running_gateway(self.home)) else None

    def start_by_hand(self, bot=None):
        bot = bot or self.bot
        start_by_hand(bot)
        self.wait_healthy(bot)

    def start_without_slack(self):
        command = ["sh", "-c", '"$@" >/dev/null 2>&1 &', "sh", *self.sandbox.command("gateway", "run")]
        subprocess.run(
            command, env=self.bot.env, cwd=self.sandbox.workdir, start_new_session=True, check=True
        )
        self.bot.wait_until(lambda: not why_unhealthy(self.profile, []), "a gateway with no platform")

    def stop_by_hand(self, bot=None):
        profile = self.profile_of(bot or self.bot)
        if service := PlainProcess.find(find_install(self.home), profile):
            service.stop(profile)

    def profile_of(self, bot):
        return Profile(bot.profile or DEFAULT_PROFILE, bot.home.path)

    def wait_healthy(self, bot=None):
        bot = bot or self.bot
        bot.wait_until(lambda: not why_unhealthy(self.profile_of(bot), ["slack"]), "a healthy gateway")
        bot.wait_ready()

    def back_to_the_start(self):
        (self.home / "sabotage").unlink(missing_ok=True)
        if Upgrades(self.home).switched:
            self.rollback("--interrupt", "--idle-timeout", "0")
            save_journal(self.stage, None)

    def sabotage(self, how):
        (self.home / "sabotage").write_text(how)

    def assert_runs(self, version, bot=None):
        """By the word of the gateway's own process, and of the checkout and venv on disk."""
        bot, carry = bot or self.bot, self.stage.carry
        self.wait_healthy(bot)
        booted = json.loads(bot.home.read("booted.json"))
        assert booted["pid"] == running_gateway(bot.home.path).pid
        assert (booted["code"], booted["package"]) == (version, version)
        assert Path(booted["file"]).is_relative_to(self.checkout)
        assert self.git("rev-parse", "HEAD") == {OLD: carry.old_head, NEW: carry.head}[version]
        ours = [commit.subject for commit in carry.commits[:3]]
        assert self.git("log", "-3", "--reverse", "--format=%s").splitlines() == ours
        assert not (edits := self.git("status", "--porcelain")), edits


class Chat:
    """A conversation that checks, whenever it goes on, that the bot still has all of its own answers."""

    def __init__(self, bot, opening):
        self.answers = [f"answer 0 in {id(self)}"]
        self.thread = opening(bot, "hello", [say(self.answers[0])])
        assert self.thread.answer() == self.answers[0]

    def go_on(self):
        answer = f"answer {len(self.answers)} in {id(self)}"
        self.thread.reply("and then?", [say(answer)])
        assert self.thread.answer() == answer
        remembered = [each.text for each in self.thread.model.steps[0].messages if each.role == "assistant"]
        assert [text for text in remembered if text in self.answers] == self.answers
        self.answers.append(answer)


def succeeded(result, state):
    assert result.code == 0, result.err
    assert result.json["state"] == state
    return result.json


def assert_killed(result):
    assert result.code == -signal.SIGKILL, result.err
