"""What the manual of a release has shown is still there. Add to these lists after each release."""

import importlib
import inspect
import re
from pathlib import Path

import pytest
import yaml
from tests.docs import commands

from belay_regression.model import ModelCall, Reply
from belay_regression.sandbox import Bot, Sandbox, Thread
from belay_regression.slack import Workspace
from hermes_belay.settings import defaults

DOCS = Path(__file__).parents[1] / "docs"
FLAGS = """
audit: platform since until session profile worst
demo: dir verbose
disable: profile yes
doctor: fix profile checkout python yes
enable: mode profile yes
gate: python baseline-python config plugin no-plugin scenarios only waive fail-fast fresh jobs timeout
    junit markdown list checkout verbose
metrics: output bot
patches apply: checkout python yes
patches export: base checkout python
patches list: base checkout python
replay: set max-turns platform since until session profile
report: html platform since until session profile
requests cancel: yes
requests list: all outcome limit profile
trial: base-url model api-key-env api-mode runs max-calls only tasks dir checkout python yes
turns: platform since until session profile longest limit
upgrade continue: drop accept-default slack-team skip-node service stop-command start-command accept yes
    verbose
upgrade cutover: accept-adapted service stop-command start-command idle-timeout interrupt start-timeout
    soak yes
upgrade plan: to pick with-patches include-dirty expect-commits upstream base checkout python
upgrade rollback: restore-database service stop-command start-command idle-timeout interrupt
    start-timeout yes
upgrade run: to pick with-patches include-dirty expect-commits upstream base accept-adapted
    accept-default slack-team skip-node waive service stop-command start-command idle-timeout interrupt
    start-timeout soak checkout python yes verbose
upgrade stage: to pick with-patches include-dirty expect-commits upstream base accept-default slack-team
    skip-node checkout python verbose
"""
VERBS_WITHOUT_FLAGS = {"requests show", "upgrade abort", "upgrade status"}
SETTINGS = """
mode checkpoint.streak checkpoint.budget_ratio phases.continue dead_end.advise_after
dead_end.refuse_after dead_end.search_tools no_progress.refuse_after request.max_model_calls
request.max_tool_calls request.max_tokens request.max_minutes request.max_subagents request.max_phases
request.max_cost delegate.kanban_profile delegate.max_minutes alerts.target retention_days
daily.max_cost daily.max_model_calls daily.per_user.max_cost daily.per_user.max_model_calls prices
"""
NAMES = """
belay_cli.main: main
belay_regression.errors: NeverHappened
belay_regression.fixtures: hermes sandbox_options sandbox shared_sandbox bot
belay_regression.hermes: Hermes
belay_regression.model: ApiMode comment fail provider_config say think together use
belay_regression.sandbox: Bot Sandbox Thread ToolError sandbox_for
belay_regression.slack: ALICE BOB STRANGER OTHER_BOT CHANNEL ALERTS_CHANNEL HELP_CHANNEL RANDOM_CHANNEL
    HOME_CHANNEL PRIVATE_CHANNEL GROUP_DM
belay_upgrade.install: Install Profile
belay_upgrade.programs: ProgramFailed
belay_upgrade.services: Manager
belay_upgrade.trial: Task
hermes_belay: register __version__
hermes_belay.host.api_modes: ApiMode Request API_MODES
hermes_belay.policy.rules: Rule Stop
"""


def test_the_released_verbs_take_their_flags():
    verbs = dict(commands.verbs())
    gone = [
        f"{name} --{flag}"
        for name, flags in yaml.load(FLAGS, yaml.BaseLoader).items()
        for flag in flags.split()
        if f"--{flag}" not in commands.flags_of(verbs[name])
    ]
    assert (gone, VERBS_WITHOUT_FLAGS - verbs.keys()) == ([], set())


def test_the_released_settings_are_read():
    assert set(SETTINGS.split()) <= defaults().keys()


@pytest.mark.parametrize(("module", "names"), yaml.safe_load(NAMES).items())
def test_the_released_names_can_be_imported(module, names):
    assert set(names.split()) <= vars(importlib.import_module(module)).keys()


@pytest.mark.parametrize(
    ("written_as", "kind"),
    [
        (r"\bbot\.", Bot),
        (r"\bthread\.", Thread),
        (r"(?<![\w/])sandbox\.", Sandbox),
        (r"\bbot\.slack\.", Workspace),
        (r"\bsteps\[\d\]\.", ModelCall),
        (r"`reply\.", Reply),
    ],
)
def test_a_scenario_can_use_what_the_manual_shows(written_as, kind):
    shown = set(re.findall(written_as + r"(\w+)", (DOCS / "scenarios.md").read_text()))
    attributes = re.findall(r"self\.(\w+)", inspect.getsource(kind))
    assert shown
    assert shown <= {*dir(kind), *inspect.get_annotations(kind), *attributes}
