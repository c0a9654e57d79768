"""The parts of a rollback that must work with no room and after a cut, on a checkout with no Hermes in it."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from belay_upgrade import carry
from belay_upgrade.install import Install
from belay_upgrade.layouts import parking
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.switch.reserve import Reserve


class PowerCut(Exception):
    pass


@pytest.fixture
def stage(install):
    install.commit("Add a tool", {"tool.py": "TOOL = 1\n"})
    install.write({"tool.py": "TOOL = 2\n"})
    install.stage(include_dirty=True)
    found = Install(install.home, install.folder / "venv/bin/python", install.folder, "0.17.0")
    stage = Stage(install.workspace, found, Choices(), SimpleNamespace(assets=[]))
    (stage.parking / "old").mkdir(parents=True)
    (stage.parking.parent / ".gitignore").write_text("*\n")
    for venv, name in ((stage.live_venv, "old"), (stage.parking / "new/venv", "new")):
        venv.mkdir(parents=True)
        (venv / "which").write_text(name)
    stage.reserve.touch()
    return stage


def test_the_old_code_comes_back_without_git(install, stage, monkeypatch):
    before, reserve = install.state(), Reserve(stage)
    reserve.set_aside()
    carry.switch_to(stage.carry)
    (install.folder / "README.md").unlink()  # as a checkout that finds no room leaves a file

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        reserve.restore_code()
        reserve.restore_code()
    reserve.release()

    assert install.state() == before
    assert not (install.folder / "plugins").exists()


def test_no_copy_is_set_aside_that_would_overwrite_later_edits(install, stage):
    carry.switch_to(stage.carry)
    install.write({"tool.py": "TOOL = 3\n"})

    Reserve(stage).set_aside()

    assert not Reserve(stage).has_code


@pytest.mark.parametrize("first", [parking.swap_in, parking.swap_back])
@pytest.mark.parametrize(("then", "wanted"), [(parking.swap_in, "new"), (parking.swap_back, "old")])
def test_a_cut_in_a_swap_leaves_a_venv_in_place(stage, monkeypatch, first, then, wanted):
    def cut(*_):
        raise PowerCut

    for call in ("touch", "rename", "unlink"):
        (parking.swap_back if first is parking.swap_in else parking.swap_in)(stage)
        with monkeypatch.context() as patch, pytest.raises(PowerCut):  # noqa: PT012
            patch.setattr(Path, call, cut)
            first(stage)
        assert (stage.live_venv / "which").exists()

        then(stage)

        other = "old" if wanted == "new" else "new"
        places = (stage.live_venv, stage.parking / other / "venv")
        assert [(venv / "which").read_text() for venv in places] == [wanted, other]
