"""What the gate is told about an install: each commit's lines, and each distinct profile."""

import ast
from pathlib import Path
from types import SimpleNamespace

import pytest
from tests.upgrade.carry.repos import Repo

from belay_regression.gate import Evidence, Finding, Outcome, Scenario, ScenarioResult, Status, Verdict
from belay_upgrade import gate_plans
from belay_upgrade.git import Git
from belay_upgrade.install import Profile
from belay_upgrade.staging.commits import lines_by_commit, offer_scenarios
from belay_upgrade.staging.verdict import BoundVerdict, load_verdict, save_verdict


def test_a_line_belongs_to_the_last_commit_that_did_more_than_indent_it(tmp_path):
    repo = Repo.create(tmp_path / "repo")
    base = repo.commit("Begin", {"my app.py": "one()\ntwo()\n"})
    first = repo.commit("First", {"my app.py": "one()\nours()\nmore()\ntwo()\n", "tests/test_a.py": "a\n"})
    second = repo.commit("Second", {"my app.py": "if on:\n    one()\n    ours()\nless()\ntwo()\n"})

    lines = lines_by_commit(Git(repo.folder), base, second)

    assert lines[first] == {"my app.py": [3]}
    assert sorted(lines[second]["my app.py"]) == [1, 4]


def test_profiles_that_differ_only_in_secrets_are_gated_once(tmp_path):
    configs = {
        "default": "agent: {max_turns: 150}\nmodel: {api_key: one}",
        "twin": "model: {api_key: two}\nagent: {max_turns: 150}",
        "brief": "agent: {max_turns: 3}",
        "plugged": "agent: {max_turns: 3}",
    }
    for name, text in configs.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.yaml").write_text(text)
    (tmp_path / "plugged/plugins/crm").mkdir(parents=True)
    profiles = [Profile(name, tmp_path / name) for name in configs]

    plan = gate_plans.live_plan(
        SimpleNamespace(profiles=profiles, belay_dir=tmp_path, python=Path("python"), checkout=None)
    )

    assert plan.config["agent"] == {"max_turns": 150}
    assert [(each.name, len(each.other_plugins)) for each in plan.other_profiles] == [
        ("brief", 0),
        ("plugged", 1),
    ]


def test_an_unreached_commit_gets_a_scenario_in_which_its_subject_stays_text(tmp_path):
    subject = 'Say "é"\')\nimport os #{x}'
    finding = Finding("0123456789", subject, "kept", (), Evidence.UNREACHED, "None.", ["a\nb.py:1"])
    stage = SimpleNamespace(folder=tmp_path, install=SimpleNamespace(belay_dir=tmp_path))

    (offered,) = offer_scenarios(stage, Verdict([], "2", commits=[finding])).commits

    *imports, test = ast.parse(Path(offered.scenario_file).read_bytes()).body
    assert (len(imports), test.decorator_list[0].args[0].value) == (2, subject)


@pytest.mark.parametrize(("waiver", "passed"), [("", False), ("we need no names", True)])
def test_a_stored_pass_with_a_declared_regression_holds_only_if_it_is_waived(tmp_path, waiver, passed):
    outcomes = Outcome(Status.PASS), Outcome(Status.FAIL, declared="shows raw ids")
    report = Verdict([ScenarioResult(Scenario("slack/names"), *outcomes, waiver)], "2", "1").to_json()
    stage = SimpleNamespace(folder=tmp_path)
    save_verdict(stage, BoundVerdict(True, report | {"verdict": "pass"}, {}))

    assert load_verdict(stage).passed == passed
