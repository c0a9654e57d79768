"""What a scenario's text may hold, and how an accepted one is kept."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from belay_upgrade.carry.checks.names import removed_settings_in
from belay_upgrade.proof import keep_scenario, scenario_guide
from belay_upgrade.proof.shortcuts import revived_setting, shortcut_in


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("(hermes.root / 'tools/a.py').read_text()", "hermes.root"),
        ("run([hermes.python])", "hermes.python"),
        ("""use("terminal", command="python -c 'from tools.a import f'")""", "imports Hermes's tools"),
        ("""home.write("plugins/a/__init__.py", "def register(ctx):\\n    import tools.a")""", "imports"),
        ("""code = 'sys.modules["run_agent"]'""", "imports Hermes's run_agent"),
        ("from random import choice", "by chance"),
        ("""use("execute_code", code="from hermes_tools import terminal")""", None),
        ("""assert "tools.a: refused" in log; say("I import tools from Spain.")""", None),
    ],
)
def test_a_shortcut_is_found_in_the_text(source, reason):
    found = shortcut_in(source.encode(), ["tools/a.py", "run_agent.py"])

    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("source", "config", "found"),
    [
        ("configure({'delegation': {'max_async': 7}})", {}, "delegation.max_async"),
        ("configure(dict(delegation=dict(max_async=7)))", {}, "delegation.max_async"),
        ("configure({'delegation': {'max_async': 7}})", {"delegation": {"max_async": 2}}, None),
        ("'It leaves max_async alone.'  # max_async", {}, None),
    ],
)
def test_a_setting_that_only_the_scenario_still_has(source, config, found):
    removed = removed_settings_in(
        ["a.py:1: uses the config key `delegation.max_async`, which upstream has removed"]
    )

    assert revived_setting(source.encode(), removed, config) == found


def test_a_kept_scenario_replaces_none_and_is_kept_once(tmp_path):
    install, draft = SimpleNamespace(belay_dir=tmp_path), tmp_path / "draft.py"
    (tmp_path / "scenarios/more").mkdir(parents=True)
    theirs = [tmp_path / "scenarios" / name for name in ("test_fix_a_b.py", "more/test_fix_a_b_2.py")]
    for file in theirs:
        file.write_text("theirs")
    draft.write_text("ours")

    kept = keep_scenario(install, "Fix: ../a\n/b", draft)

    assert (kept, kept.read_text()) == (tmp_path / "scenarios/test_fix_a_b_3.py", "ours")
    assert keep_scenario(install, "Another subject", draft) == kept
    assert [file.read_text() for file in theirs] == ["theirs"] * 2


def test_the_package_has_the_manuals_page():
    assert scenario_guide() == (Path(__file__).parents[3] / "docs/scenarios.md").read_text()
