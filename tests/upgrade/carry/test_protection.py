"""`hermes update` is refused while there are commits to lose, and `doctor` notices when they go anyway."""

import re
import shlex
import subprocess
import venv

import pytest
from tests.in_process import belay
from tests.upgrade.carry.repos import LOOP

from belay_upgrade import carry
from belay_upgrade.doctor.checks.checkout import carried_commits
from belay_upgrade.doctor.finding import Finding, Severity
from belay_upgrade.doctor.subject import Hermes
from belay_upgrade.install import find_install


@pytest.fixture
def install(install):
    """Its venv has a program that only says that it ran. The journey's tests run Hermes's own update."""
    venv.create(folder := install.folder / "venv", symlinks=True)
    (record := next(folder.glob("lib/*/site-packages")) / "hermes_agent-0.17.0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: hermes-agent\nVersion: 0.17.0\n")
    origin = f'{{"url": "{install.folder.as_uri()}", "dir_info": {{"editable": true}}}}'
    (record / "direct_url.json").write_text(origin)
    for name in ("hermes", "other"):
        (folder / "bin" / name).write_text("print('ran')\n")
    return install


def command(install, *arguments):
    result = belay(*arguments, "--home", install.home, "--yes")
    assert result.code == 0, result.err
    return result


def is_refused(install, line="hermes update"):
    name, *arguments = shlex.split(line)
    programs = install.folder / "venv/bin"
    done = subprocess.run([programs / "python", programs / name, *arguments], capture_output=True, text=True)
    is_told = "`hermes-belay upgrade run --to VERSION`" in done.stderr
    assert (done.returncode, done.stdout, is_told) in [(0, "ran\n", False), (1, "", True)]
    return is_told


def lost(install):
    results = carried_commits(Hermes(find_install(install.home)))
    return next((each for each in results if isinstance(each, Finding) and each.id == "lost-commits"), None)


def update(install):
    """With the git commands of `hermes update`."""
    install.git("fetch", "origin", "main")
    install.git("checkout", "main")
    install.git("pull", "--ff-only", "origin", "main", check=False)
    if install.head != install.git("rev-parse", "origin/main"):
        install.git("reset", "--hard", "origin/main")


def test_only_an_update_is_refused_and_only_while_there_are_commits(install):
    command(install, "enable")
    assert not is_refused(install)
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})

    refused = ["hermes update", "hermes update --gateway", "hermes -p work update -y", "hermes --yolo update"]
    allowed = ["hermes update --check", "hermes skills update x", "hermes -c update", "other update"]
    assert [line for line in refused + allowed if is_refused(install, line)] == refused


def test_the_protection_is_lifted_until_the_next_enable(install):
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})
    command(install, "enable")

    assert "Add a tool" in command(install, "protect", "--off").err
    assert not is_refused(install)
    assert "Refuse `hermes update`" in command(install, "enable").err
    assert is_refused(install)


def test_an_install_without_commits_can_be_updated_again_and_again(install):
    command(install, "enable")
    update(install)

    assert (is_refused(install), lost(install)) == (False, None)


@pytest.mark.parametrize("is_enabled", [True, False])
@pytest.mark.parametrize("branch", ["main", "ours"])
def test_commits_that_an_update_took_are_named_with_a_command_that_restores_them(install, branch, is_enabled):
    install.git("checkout", "-B", branch)
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})
    install.commit("Tune the tool", {"tool.py": "TOOL = 2\n"})
    if is_enabled:
        command(install, "enable")
    update(install)
    command(install, "enable")  # which must not take the loss for the new state of things

    finding = lost(install)

    assert finding.severity is Severity.ERROR
    target, *picks = re.findall(r"--(?:to|pick) (\w+)", finding.fix)
    carry.switch_to(install.stage(target, picks=picks))
    assert (install.read("tool.py"), "LIMIT = 500" in install.read(LOOP)) == ("TOOL = 2\n", True)
    assert lost(install) is None


def test_a_commit_that_was_meant_to_go_can_be_forgotten(install):
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})
    command(install, "protect")
    install.git("reset", "--hard", "HEAD^")
    assert "Add a tool" in lost(install).message

    command(install, "protect", "--forget-missing")

    assert lost(install) is None


@pytest.mark.parametrize("change", [{"tool.py": "TOOL = 2\n"}, {}], ids=["edited", "reworded"])
def test_an_amended_commit_is_not_missing(install, change):
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})
    command(install, "protect")
    install.write(change)
    install.git("commit", "--all", "--amend", "-m", "Add a tool" if change else "Add the tool")

    assert lost(install) is None


def test_a_branch_that_was_only_tried_is_not_missing(install):
    install.git("checkout", "-b", "idea")
    install.commit("Try something", {"tool.py": "TOOL = 1\n"})
    install.git("checkout", "main")

    assert lost(install) is None
