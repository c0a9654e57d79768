"""`hermes-belay gate` on bare interpreters, with an operator's scenarios that mostly need no gateway."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from tests.in_process import belay
from tests.regression.faults.catalogue import FAULTS

from belay_regression.markers import declared_failure

DOCS = Path(__file__).parents[2] / "docs"
SCENARIOS = """
import os
import pytest

def is_new(hermes):
    return "candidate" in str(hermes.root)

def test_same(): pass
def test_fixed(hermes): assert is_new(hermes)
def test_regressed(hermes): assert not is_new(hermes), "it got worse"
def test_waived(): assert False
def test_skipped(): pytest.skip("no time")

@pytest.mark.advisory
def test_advisory(): assert False

@pytest.mark.no_worse
def test_no_worse(): assert False

@pytest.mark.known_failure(">=0.17", "it never could")
def test_declared(): assert False

@pytest.mark.known_failure("<0.17", "it could not once")
def test_declared_for_another_version(): assert False

def test_crash(hermes):
    if is_new(hermes):
        os._exit(0)

def test_after_the_crash(): pass
"""


@pytest.fixture
def gate(any_hermes, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

    def run(scenarios, *arguments):
        (tmp_path / "test_ours.py").write_text(scenarios)
        return belay("gate", "--python", any_hermes.python, "--scenarios", tmp_path, *arguments)

    return run


def test_each_kind_of_outcome_reaches_every_report(gate, any_hermes, tmp_path):
    reports = "--json", "--junit", tmp_path / "gate.xml", "--markdown", tmp_path / "gate.md"
    choices = "--only", "own", "--waive", "own/ours/waived=we do not use it, a=b"

    result = gate(SCENARIOS, "--baseline-python", any_hermes.python, *choices, *reports)

    assert (result.code, result.json["verdict"], result.json["complete"]) == (1, "fail", False)
    rows = {row["name"].removeprefix("own/ours/"): row for row in result.json["scenarios"]}
    assert {name: (row["baseline"], row["candidate"], row["blocking"]) for name, row in rows.items()} == {
        "same": ("pass", "pass", False),
        "fixed": ("fail", "pass", False),
        "regressed": ("pass", "fail", True),
        "waived": ("fail", "fail", False),
        "skipped": ("skip", "skip", True),
        "advisory": ("fail", "fail", False),
        "no_worse": ("fail", "fail", False),
        "declared": ("fail", "fail", False),
        "declared_for_another_version": ("fail", "fail", True),
        "crash": ("pass", "fail", True),
        "after_the_crash": ("pass", "fail", True),
    }
    assert result.json["waivers"] == {"own/ours/waived": "we do not use it, a=b"}
    assert "[22/22]" in result.err
    assert len(ElementTree.parse(tmp_path / "gate.xml").findall(".//failure")) == 5
    assert "it got worse" in (tmp_path / "gate.md").read_text()


def test_fail_fast_stops_at_what_blocks(gate):
    scenarios = (
        "import threading\ndef test_first(): assert False\ndef test_second(): threading.Event().wait()"
    )

    result = gate(scenarios, "--only", "own", "--fail-fast", "--json")

    assert result.code == 1
    assert [row["name"] for row in result.json["scenarios"]] == ["own/ours/first"]


@pytest.mark.parametrize(("baseline_has", "excused"), [((), True), (("mcp",), False)])
def test_a_missing_package_excuses_only_if_it_was_not_lost(any_hermes, request, baseline_has, excused):
    request.node.add_marker(pytest.mark.needs("mcp"))
    candidate, baseline = replace(any_hermes, extras=()), replace(any_hermes, extras=baseline_has)

    assert bool(declared_failure(request.node, candidate, baseline)) == excused


def test_the_manuals_scenarios_pass_and_a_failure_shows_the_transcripts(gate, tmp_path):
    example, *others = re.findall(r"```python\n(.*?)```", (DOCS / "scenarios.md").read_text(), re.DOTALL)
    for number, text in enumerate(others):
        if "mark.reaches" not in text:  # That one needs its commit, which `tests/upgrade/proof` gives it.
            (tmp_path / f"test_{number}.py").write_text(text)
    wrong = '\ndef test_wrong(bot):\n    assert bot.dm("Tea?", [say("Coffee.")]).answer() == "Tea."\n'

    result = gate(example + wrong, "--only", "own")

    assert result.code == 1
    assert "4 of 5 scenarios pass and 1 block" in result.out
    assert "partial run" in result.out
    for line in ("===== own/ours/wrong", "answered: Coffee.", "alice: Tea?", "hermes: Coffee.", "Turn ended"):
        assert line in result.out


def test_the_list_has_every_suite_that_can_run_and_the_scenarios_that_faults_name(gate, any_hermes, tmp_path):
    (tmp_path / "config.yaml").write_text("agent: {max_turns: 150}\n")
    everything = "--baseline-python", any_hermes.python, "--config", tmp_path / "config.yaml"

    listed = gate('def test_ours():\n    """Ours."""', *everything, "--list", "--json").json["scenarios"]

    suites = {row["name"].partition("/")[0] for row in listed} - {"upstream"}
    assert suites == {"slack", "gateway", "loops", "plugin", "setup", "state", "traffic", "own"}
    assert all(row["summary"] for row in listed)
    assert {fault.caught_by for fault in FAULTS} <= {row["name"] for row in listed}


@pytest.mark.parametrize(
    ("scenarios", "arguments", "cause"),
    [
        ("def test_ours(): pass", ["--only", "own/ours/our"], "did you mean own/ours/ours?"),
        ("def test_ours(): pass", ["--waive", "own/ours/ours"], "has no reason"),
        ("def test_ours(): pass", ["--waive", "own=all of them"], "no scenario 'own' to waive"),
        ("\nimport nothing_like_it", [], "line 2 (ModuleNotFoundError: No module named 'nothing_like_it')"),
        ("\n\ndef test_ours(:", [], "test_ours.py, line 3 (SyntaxError"),
        ("", [], "has no scenario"),
    ],
)
def test_a_plan_that_cannot_be_meant_is_refused_before_it_runs(gate, scenarios, arguments, cause):
    assert cause in gate(scenarios, *arguments).refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--python", "nowhere"], "cannot run"),
        (["--python", sys.executable], "has no Hermes Agent installed"),
        (["--home", "nowhere"], "no Hermes home"),
        (["--baseline-python", "p"], "add --python"),
        (["--python", "p", "--plugin", "."], "has no plugin.yaml"),
        (["--python", "p", "--plugin", ".", "--no-plugin"], "contradict"),
        (["--python", "p", "--scenarios", "nowhere"], "is not a folder"),
        (["--python", "p", "--config", "nowhere"], "there is no file"),
        (["--python", "p", "--config", "broken.yaml"], "is not valid YAML"),
        (["--python", "p", "--junit", "nowhere/gate.xml"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("broken.yaml").write_text("agent: [")

    assert cause in belay("gate", *arguments).refusal
