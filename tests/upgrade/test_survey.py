"""A name that Hermes has lost is never read as "no". Each is taken out of a copy of a real Hermes."""

import ast
import re
from pathlib import Path

import pytest
from tests.in_process import belay
from tests.patched_hermes import copied_hermes

import hermes_belay
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Install
from belay_upgrade.survey import missing_names, require_names
from belay_upgrade.survey.needs import OF_THE_COMMAND, OF_THE_PLUGIN
from belay_upgrade.threads import scheme_of

COPIED = ("agent", "gateway", "hermes_cli", "plugins", "tools", "run_agent.py", "toolsets.py")
NOT_HERMES = {
    "_getframe",
    "_current_frames",
    "_initializing",
    "__name__",
    "slack_bolt",
    "BoltResponse",
    "usage",
}


@pytest.fixture
def copy(new_hermes, tmp_path):
    return copied_hermes(
        new_hermes, tmp_path / "copy", {*COPIED, *(f.name for f in new_hermes.root.glob("hermes_state*.py"))}
    )


def rename(build, *names):
    """Everywhere, so that this Hermes still agrees with itself."""
    words = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
    for file in (each for each in build.root.rglob("*.py") if not each.is_symlink()):
        assert file.resolve().is_relative_to(build.root.resolve())
        if any(name in (text := file.read_text()) for name in names):
            file.write_text(words.sub(lambda found: f"{found[0][:3]}x{found[0][3:]}", text))


def lacking(build, with_plugin=True):
    return [each.name for each in missing_names(build.python, with_plugin=with_plugin)]


def test_a_supported_release_lacks_nothing(hermes):
    assert lacking(hermes) == []


def test_every_name_that_the_plugin_asks_hermes_for_is_listed():
    listed = " ".join(f"{need.place} {need.names}" for need in (*OF_THE_COMMAND, *OF_THE_PLUGIN))
    used = set()
    for file in ("private.py", "hermes.py"):
        for node in ast.walk(
            ast.parse(Path(hermes_belay.__file__).with_name("host").joinpath(file).read_text())
        ):
            if isinstance(node, ast.Attribute) and (
                re.match("_[^_]", node.attr) or ast.unparse(node.value).startswith("import_module(")
            ):
                used.add(node.attr)
            elif isinstance(node, ast.Call) and ast.unparse(node.func) in (
                *("getattr", "hasattr", "import_module", "_optional", "find_spec"),
            ):
                used |= {each.value for each in node.args[:2] if isinstance(each, ast.Constant)}

    assert len(used) > 80
    assert used - set(re.findall(r"[\w.]+", listed.replace("self.", ""))) - NOT_HERMES == set()


@pytest.mark.one_hermes
def test_doctor_fails_and_staging_stops_on_each_kind_of_name(copy, tmp_path):
    gone = ["_interim_text_was_delivered", "_draining", "pre_approval_request", "compacted", "Turn ended"]
    gone += ["_slack_strict_mention", "request_cost"]
    rename(copy, *gone)
    (copy.root / "gateway/delivery_ledger.py").rename(copy.root / "gateway/ledger.py")
    (tmp_path / "config.yaml").write_text("plugins: {enabled: [belay]}\n")

    doctor = belay("doctor", "--home", tmp_path, "--python", copy.python, "--json")

    [finding] = [each for each in doctor.json["findings"] if each["id"] == "missing-names"]
    assert finding["severity"] == "error"
    assert [name for name in (*gone, "delivery_ledger") if name not in finding["message"]] == []
    assert finding["message"].count("(for ") == len(gone) + 1
    (tmp_path / "config.yaml").write_text("")
    with pytest.raises(NeedsOperator) as stop:
        require_names(Install(tmp_path, copy.python, None, "0.17.0"), copy.python, copy.version)
    assert len(stop.value.details["missing_names"]) == 2  # without the plugin, only the command's own count


@pytest.mark.one_hermes
def test_a_renamed_tool_that_the_plugin_follows_is_missed(copy):
    toolsets = copy.root / "toolsets.py"
    assert not toolsets.is_symlink()
    toolsets.write_text(toolsets.read_text().replace('"todo"', '"plan"'))

    (name,) = lacking(copy)
    assert "todo" in name


@pytest.mark.one_hermes
def test_a_module_that_has_moved_behind_an_alias(copy):
    (copy.root / "gateway/run.py").rename(copy.root / "gateway/moved.py")
    (copy.root / "gateway/run.py").write_text(
        "import sys\nfrom . import moved\nsys.modules[__name__] = moved\n"
    )

    assert lacking(copy, with_plugin=False) == ["gateway.run, which has moved"]


@pytest.mark.parametrize("line", ['__version__ = "1.1.0"', '__version__ = "0.0.0"'])
def test_only_a_release_that_is_known_to_be_old_may_lack_a_newer_name(old_hermes, tmp_path, line):
    build = copied_hermes(old_hermes, tmp_path, {"hermes_cli"})
    with (build.root / "hermes_cli/__init__.py").open("a") as file:
        print(line, file=file)

    assert "gateway.session.SessionSource.scope_id" in lacking(build, with_plugin=False)


@pytest.mark.one_hermes
def test_where_routes_are_kept_is_seen_and_not_guessed(copy):
    rename(copy, "load_gateway_routing_entries")
    assert scheme_of(copy.python).in_database

    rename(copy, "gateway_routing", "sessions.json")
    with pytest.raises(NeedsOperator, match="in neither"):
        scheme_of(copy.python)
