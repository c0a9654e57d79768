"""`stage --assist` between two real releases, with a scripted model."""

import shutil

import pytest
from tests.upgrade.journey.world import new_world

from belay_regression.model import Conversation, fail, together, use
from belay_upgrade.demo.scratch_install import NEW

SAFETY = "agent/file_safety.py"
SUBJECT = "Never write in a vault"
SCENARIO = f'''
import pytest

from belay_regression.model import say, use


@pytest.mark.reaches("{SUBJECT}")
def test_nothing_is_written_in_a_vault(bot):
    """The file is not there afterwards."""
    file = bot.sandbox.workdir / "vault/key.txt"
    thread = bot.mention("Write it.", [use("write_file", path=str(file), content="x"), say("Done.")])
    assert thread.answer().startswith("Done.")
    assert not file.exists()
'''
END = "\n\n\ndef is_write_denied"
LIVE = '    return "credential" if "vault" in resolved.split(os.sep) else None' + END
WRAPPER = "    return _classify_write_denial(path) is not None"
DEAD = f'{WRAPPER} or "vault" in path.split(os.sep)'


def proposing(*changes):
    edits = (use("edit_code", path=SAFETY, old=old, new=new) for old, new in changes)
    return together(
        *edits, use("propose", what_upstream_changed="It has classes.", what_you_did="I added one.")
    )


def standing_by(proposal):
    """The check by names may warn of it first."""
    return lambda call: proposing() if call.results and "warns" in call.results[-1] else proposal


@pytest.fixture(scope="module")
def bare_world(upstream, tmp_path_factory):
    with new_world(tmp_path_factory.mktemp("assisted"), upstream) as world:
        yield world


def guarding(world, folder):
    """Its one commit conflicts, since upstream has rewritten that line."""
    world.look("abort")
    for kept in ("proposals", "scenarios"):
        shutil.rmtree(world.home / "belay" / kept, ignore_errors=True)
    world.git("reset", "--hard", "origin/main")
    file, old = world.checkout / SAFETY, "        return True\n\n    return False\n"
    assert file.read_text().count(old) == 1
    file.write_text(
        file.read_text().replace(old, old.replace("False", f'"{folder}" in resolved.split(os.sep)'))
    )
    world.git("commit", "--all", "--message", SUBJECT)
    return world


@pytest.fixture
def install(bare_world):
    return guarding(bare_world, "vault")


def run(world, script, *arguments):
    world.sandbox.model.unscripted = Conversation("", script)
    result = world.look(*arguments, "--assist", "--yes")
    assert not world.sandbox.take_faults()
    return result


def test_a_wrong_proposal_is_caught_by_its_scenario_and_a_good_one_is_proven(install):
    plain = install.look("stage", "--to", NEW).json
    clone = install.stage.clone
    marked = (clone / SAFETY).read_text()

    down = run(install, lambda _: fail(401, "no such key"), "continue")
    assert (down.code, down.json["commits"], (clone / SAFETY).read_text()) == (1, plain["commits"], marked)

    told = []

    def model(call):
        task = call.messages[0].text
        if "play_scenario" in call.tools:
            return use("play_scenario", code=SCENARIO)
        if "fails on the new" in task:
            told.append(task)
            return standing_by(proposing((DEAD, WRAPPER), ("    return None" + END, LIVE)))(call)
        if not call.results:
            return proposing((WRAPPER, f"{DEAD} ("))
        return standing_by(proposing((f"{DEAD} (", DEAD)))(call)

    result = run(install, model, "continue")

    assert result.code == 0, result.err
    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (commit["status"], effort["proposals"], effort["proof"]) == ("proposed", 3, "proven"), result.err
    assert "assert not file.exists()" in told[0]
    assert (LIVE in (clone / SAFETY).read_text(), DEAD in (clone / SAFETY).read_text()) == (True, False)
    assert install.stage.carry.adapted[0].sha == commit["sha"]
    assert "(proposed; proven)" in "\n".join(install.status["review"])
    (kept,) = (install.home / "belay/scenarios").glob("test_*.py")
    assert kept.read_text() == SCENARIO
    assert "file.exists()" in result.err


@pytest.mark.slow
def test_a_proposal_that_stays_broken_leaves_the_conflict(install):
    def model(call):
        if "play_scenario" in call.tools:
            return use("play_scenario", code=SCENARIO)
        if "superseded" in call.tools:
            return use("superseded", reason="Upstream guards every vault.")
        is_retry = DEAD in call.messages[0].text
        return standing_by(proposing((DEAD, f"{DEAD} or False")) if is_retry else proposing((WRAPPER, DEAD)))(
            call
        )

    result = run(install, model, "stage", "--to", NEW)

    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (result.code, commit["status"], effort["proposals"]) == (1, "conflict", 3)
    assert "<<<<<<<" in (install.stage.clone / SAFETY).read_text()
    assert "--drop" not in result.err
    assert not list(install.home.glob("belay/proposals/*"))


@pytest.mark.slow
def test_only_a_scenario_suggests_dropping_a_commit_and_the_operator_decides(bare_world):
    install = guarding(bare_world, "sessions")
    scenario = SCENARIO.replace('workdir / "vault/', 'home.path / "sessions/')

    def model(call):
        if "play_scenario" in call.tools:
            return use("play_scenario", code=scenario)
        return use("superseded", reason="Upstream guards its sessions.")

    result = run(install, model, "stage", "--to", NEW)

    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (result.code, commit["status"], effort["proof"]) == (1, "conflict", "superseded"), result.err
    assert f"--drop {commit['sha'][:10]}" in result.json["error"]
    assert install.look("continue", "--drop", commit["sha"]).json["state"] == "staged"


@pytest.mark.slow
def test_a_proposal_is_not_proven_while_the_commits_own_test_fails(install):
    (install.checkout / "tests").mkdir(exist_ok=True)
    test = "from agent import file_safety\n\n\ndef test_it():\n"
    test += "    assert file_safety.get_safe_write_root() is None\n"
    (install.checkout / "tests/test_vault.py").write_text(test)
    install.git("add", "tests/test_vault.py")
    install.git("commit", "--amend", "--no-edit")
    told = []

    def model(call):
        if "play_scenario" in call.tools:
            return use("play_scenario", code=SCENARIO)
        if "own tests fail" in call.messages[0].text:
            told.append(call.messages[0].text)
            return use("give_up", reason="Upstream has renamed that function.")
        return standing_by(proposing(("    return None" + END, LIVE)))(call)

    result = run(install, model, "stage", "--to", NEW)

    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (commit["status"], effort["proof"]) == ("proposed", "proves nothing"), result.err
    assert "get_safe_write_root" in told[0]


@pytest.mark.slow
def test_a_merged_commit_with_an_abandoned_idiom_is_proven_only_once_it_is_mended(install):
    install.git("reset", "--hard", "origin/main")
    known, idiom = (
        '            os.path.join(home, ".azure"),\n',
        "    _restore_file_mode(real_path, original_mode)\n",
    )
    safety, utils = install.checkout / SAFETY, install.checkout / "utils.py"
    safety.write_text(safety.read_text().replace(known, known + known.replace(".azure", "vault")))
    helper = f"def keep_mode(real_path, original_mode):\n{idiom}\n\n"
    utils.write_text(utils.read_text().replace("def is_truthy_value(", f"{helper}def is_truthy_value("))
    install.git("commit", "--all", "--message", SUBJECT)
    scenario = "from pathlib import Path\n" + SCENARIO.replace("bot.sandbox.workdir", 'Path(bot.env["HOME"])')

    def model(reply):
        return lambda call: use("play_scenario", code=scenario) if "play_scenario" in call.tools else reply

    result = run(install, model(use("give_up", reason="It is harmless.")), "stage", "--to", NEW)
    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (commit["status"], effort["proof"]) == ("kept", "proves nothing"), result.err

    mended = use("edit_code", path="utils.py", old=idiom, new=idiom.replace("real_path", "Path(real_path)"))
    result = run(install, model(together(mended, proposing())), "continue")
    ((commit,), (effort,)) = result.json["commits"], result.json["assist"].values()
    assert (commit["status"], effort["proof"]) == ("proposed", "proven"), result.err
    assert effort["proof_reason"].endswith("It does not reach what the commit changes in utils.py.")
