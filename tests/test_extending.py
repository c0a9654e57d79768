"""A new rule, API mode or service manager is one file, here dropped into a copy of its package."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tests.in_process import belay
from tests.plugin.gateway.support import endless

import belay_upgrade
import hermes_belay
from belay_regression.sandbox import sandbox_for

RULE = """
from .base import Rule, Stop

class TwoSteps(Rule):
    name = "two_steps"

    def stop(self):
        return Stop(self.name, "two steps are enough") if self.turn.used == 2 else None
"""
API_MODE = """
from .chat import ChatCompletions

class Dialect(ChatCompletions):
    name = "dialect"
"""
MANAGER = """
from dataclasses import dataclass
from typing import Literal
from belay_upgrade.services.base import Manager

@dataclass(frozen=True)
class Runit(Manager):
    service: str
    kind: Literal["runit"] = "runit"

    @classmethod
    def find(cls, install, profile):
        return cls(profile.name)

    def describe(self): ...
    def stop(self, profile): ...
    def start(self, profile): ...
"""


def copy_with(package, folder, file, code):
    copy = shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
    (copy / file).write_text(code)
    return copy


def printed(folder, code):
    """With the copies in `folder` ahead of the installed packages, and no real service manager in reach."""
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env={"PATH": ""}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


@pytest.mark.one_hermes
def test_a_rule_ends_a_real_turn_and_is_recorded(hermes, tmp_path):
    plugin = copy_with(hermes_belay, tmp_path, "policy/rules/two_steps.py", RULE)
    with sandbox_for(hermes, plugins=[plugin], config={"agent": {"max_turns": 9}}) as sandbox:
        sandbox.offer_tool("find_page", lambda arguments: arguments["query"])
        thread = sandbox.start().mention("Work.", endless)

        assert "I stopped because two steps are enough" in thread.answer()
        [turn] = belay("turns", "--home", sandbox.home.path, "--json").json["turns"]
        assert (turn["steps"], turn["exit_reason"]) == (2, "two_steps")
        code = f"""if True:
            from pathlib import Path
            from hermes_belay.insight.metrics import collect
            gauges = collect(Path({str(sandbox.home.path)!r}), ["default"])
            print({{dict(labels)["rule"] for labels in gauges["belay_interventions"]}},
                  {{dict(labels)["exit_reason"] for labels in gauges["belay_turns"]}})
        """
        assert printed(tmp_path, code) == "{'two_steps'} {'two_steps'}"


def test_an_api_mode_is_taken_up(tmp_path):
    copy_with(hermes_belay, tmp_path, "host/api_modes/dialect.py", API_MODE)
    code = "from hermes_belay.host.api_modes import API_MODES; print(*sorted(API_MODES))"

    assert printed(tmp_path, code) == "anthropic_messages chat_completions codex_responses dialect"


def test_a_service_manager_is_asked_before_the_plain_process_and_kept_in_the_journal(tmp_path):
    copy_with(belay_upgrade, tmp_path, "services/runit.py", MANAGER)
    code = """if True:
        from pathlib import Path
        from belay_upgrade.install import Profile
        from belay_upgrade.records import load_record, save_record
        from belay_upgrade.services import KINDS, find_service
        from belay_upgrade.switch.journal import ManagedGateway
        profile, file = Profile("support", Path.cwd()), Path("bot.json")
        save_record(file, ManagedGateway(profile, find_service(None, profile), []))
        print(*KINDS, load_record(file, ManagedGateway).service)
    """

    assert printed(tmp_path, code) == "systemd launchd runit process Runit(service='support', kind='runit')"
