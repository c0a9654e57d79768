import pytest
import yaml
from tests.in_process import belay

from hermes_belay import __version__

CONFIG = """\
# Our bot
model:
    default: "gpt"   # keep
    api_key: sk-very-secret
plugins:
    enabled:
        - weather   # for the office
agent: {max_turns: 150}
"""


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "my home"
    folder.mkdir()
    (folder / "config.yaml").write_text(CONFIG)
    return folder


def config(home):
    return yaml.safe_load((home / "config.yaml").read_text())


def add_profile(home, name, text=""):
    (home / "profiles" / name).mkdir(parents=True)
    (home / "profiles" / name / "config.yaml").write_text(text)
    return home / "profiles" / name


def test_enable_adds_one_line_and_a_private_backup(home):
    result = belay("enable", "--home", home, "--yes")

    assert result.code == 0
    assert (home / "config.yaml").read_text() == CONFIG.replace("office\n", "office\n        - belay\n")
    assert __version__ in (home / "plugins/belay/__init__.py").read_text()
    assert [path.name for path in (home / "plugins").iterdir()] == ["belay"]
    [backup] = (home / "belay/backups/default").iterdir()
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == (CONFIG, 0o600)
    assert "sk-very-secret" not in result.out + result.err


def test_disable_undoes_enable(home):
    belay("enable", "--home", home, "--yes")
    assert belay("disable", "--home", home, "--yes").code == 0

    assert (home / "config.yaml").read_text() == CONFIG
    assert list((home / "plugins").iterdir()) == []


def test_a_second_enable_has_nothing_to_ask_and_keeps_the_mode(home):
    belay("enable", "--home", home, "--yes", "--mode", "observe")

    [again] = belay("enable", "--home", home, "--json").json["profiles"]

    assert (again["changed"], again["mode"]) == (False, "observe")


def test_enable_replaces_a_stale_copy(home):
    belay("enable", "--home", home, "--yes")
    (home / "plugins/belay/left_over.py").touch()

    belay("enable", "--home", home, "--yes")

    assert not (home / "plugins/belay/left_over.py").exists()


def test_without_a_terminal_or_yes_nothing_changes(home):
    result = belay("enable", "--home", home)

    assert (result.code, "--yes" in result.err) == (2, True)
    assert [path.name for path in home.iterdir()] == ["config.yaml"]


@pytest.mark.parametrize(
    ("text", "enabled"),
    [
        ("", ["belay"]),
        ("# nothing yet", ["belay"]),
        ("plugins:\n", ["belay"]),
        ("plugins: {}\n", ["belay"]),
        ("plugins:\n  enabled:\n", ["belay"]),
        ("plugins:\n  enabled: null\n", ["belay"]),
        ("plugins:\n  enabled: belay\n", ["belay"]),
        ("plugins:\n  enabled: a, b\n", ["a", "b", "belay"]),
        ("plugins:\n  enabled: '[\"a\"]'\n", ["a", "belay"]),
        ("plugins:\n  disabled: [belay]\n", ["belay"]),
        ("common: &all [a]\nplugins:\n  enabled: *all\n", ["a", "belay"]),
    ],
)
def test_plugin_lists_as_people_write_them(home, text, enabled):
    (home / "config.yaml").write_text(text)

    assert belay("enable", "--home", home, "--yes").code == 0

    assert config(home)["plugins"]["enabled"] == enabled
    assert not config(home)["plugins"].get("disabled")
    assert config(home).get("common", ["a"]) == ["a"]


def test_every_profile_by_default_and_one_when_chosen(home):
    support, sales = add_profile(home, "support"), add_profile(home, "sales")

    belay("enable", "--home", home, "--yes")
    belay("disable", "--home", home, "--yes", "--profile", "sales")
    belay("enable", "--home", support, "--yes", "--mode", "advise")

    assert [(folder / "plugins/belay").exists() for folder in (home, support, sales)] == [True, True, False]
    assert config(support)["plugins"]["entries"]["belay"]["settings"] == {"mode": "advise"}
    assert "entries" not in config(home)["plugins"]


def test_one_broken_profile_leaves_all_untouched(home):
    add_profile(home, "support", "agent:\n\tmax_turns: 3\n")

    assert "line 2, column 1: a tab" in belay("enable", "--home", home, "--yes").refusal
    assert (home / "config.yaml").read_text() == CONFIG
    assert not (home / "plugins").exists()


@pytest.mark.parametrize("verb", ["enable", "disable"])
def test_another_plugin_of_the_same_name_is_left_alone(home, verb):
    (home / "plugins/belay").mkdir(parents=True)
    (home / "plugins/belay/__init__.py").write_text("mine")

    assert "is not the belay plugin" in belay(verb, "--home", home, "--yes").refusal
    assert (home / "plugins/belay/__init__.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--mode", "strict"], "observe, advise, enforce"), (["--profile", "../x"], "choose from default")],
)
def test_bad_choices_name_the_good_ones(home, arguments, words):
    assert words in belay("enable", "--home", home, "--yes", *arguments).refusal


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("{request: {max_tool_calls: 1,500}}", "with no comma"),
        ("{request: {max_model_calls: 0600}}", "is 0600, which is read as 384: a leading 0"),
        ("{platforms: {cron: {request: {max_tool_calls: 20.000}}}}", "read as 20: the point"),
        ("{request: {max_minutes: 1:30:00}}", "read as 5400: a colon"),
        ("{mode: observe, mode: enforce}", "mode (config.yaml, line 1) is there twice"),
        ("{mode: observer}", "using mode: observe"),
    ],
)
def test_enable_names_a_setting_that_is_not_read_as_typed(home, settings, cause):
    (home / "config.yaml").write_text("plugins: {entries: {belay: {settings: " + settings + "}}}")
    enabled = belay("enable", "--home", home, "--yes")
    assert cause in " ".join(enabled.out.split())
    assert "mode observer" not in enabled.out
