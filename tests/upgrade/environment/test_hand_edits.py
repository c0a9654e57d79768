import base64
import hashlib
import os
import subprocess
import sys

import pytest

from belay_upgrade.environment.hand_edits import carry_hand_edits, find_hand_edits
from belay_upgrade.install.startup import PREFIX


class Venv:
    """A real venv, with one package of these modules."""

    def __init__(self, folder, **modules):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.folder, self.packages = folder, next(folder.glob("lib/*/site-packages"))
        record = ["sdk-1.0.dist-info/RECORD,,", ""]
        self.write("sdk-1.0.dist-info/METADATA", "Name: sdk\nVersion: 1.0\n")
        for name, content in modules.items():
            self.write(f"sdk/{name}.py", content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content.encode()).digest()).decode().rstrip("=")
            record.append(f"sdk/{name}.py,sha256={digest},{len(content)}")
        self.write("sdk-1.0.dist-info/RECORD", "\n".join(record))

    def write(self, name, content):
        (self.packages / name).parent.mkdir(parents=True, exist_ok=True)
        (self.packages / name).write_text(content)

    def says(self, code):
        return subprocess.check_output([self.folder / "bin/python", "-c", code], text=True).strip()


@pytest.fixture
def old(tmp_path):
    return Venv(tmp_path / "old", client="TIMEOUT = 30\n", other="")


def carry(old, new, given_up=()):
    edits, saved = find_hand_edits(old.folder), old.folder.parent / "saved"
    return [loss.name for loss in carry_hand_edits(edits, old.folder, new.folder, saved, given_up)]


def test_a_venv_that_has_only_been_used_has_no_edits(old):
    old.says("import compileall, sdk; compileall.compile_dir(sdk.__path__[0], quiet=1)")
    old.write(f"{PREFIX}refusal.pth", "")

    assert find_hand_edits(old.folder) == []


def test_added_files_work_in_the_new_venv(old, tmp_path):
    new = Venv(tmp_path / "new", client="TIMEOUT = 60\n")
    old.write("ours.pth", "import our_hook\n")
    old.write("our_hook.py", "import sys; sys.hooked = True\n")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/__init__.py").write_text("NAME = 'linked'\n")
    (old.packages / "linked").symlink_to(tmp_path / "elsewhere")
    (script := old.folder / "bin/our tool").write_text("#!/bin/sh\n")
    script.chmod(0o755)

    assert carry(old, new) == []

    assert new.says("import sys, linked; print(sys.hooked, linked.NAME)") == "True linked"
    assert os.access(new.folder / "bin/our tool", os.X_OK)


def test_an_edit_and_a_deletion_are_repeated_on_the_same_file_and_spare_the_cache(old, tmp_path):
    new = Venv(tmp_path / "new", client="TIMEOUT = 30\n", other="")
    (cached := tmp_path / "cached").hardlink_to(new.packages / "sdk/client.py")
    old.write("sdk/client.py", "TIMEOUT = 90\n")
    (old.packages / "sdk/other.py").unlink()

    assert carry(old, new) == []

    assert new.says("from sdk.client import TIMEOUT; print(TIMEOUT)") == "90"
    assert (cached.read_text(), (new.packages / "sdk/other.py").exists()) == ("TIMEOUT = 30\n", False)


def test_work_on_a_file_that_is_another_in_the_new_venv_is_a_loss_and_is_saved(old, tmp_path):
    new = Venv(tmp_path / "new", client="TIMEOUT = 60\n", extra="THEIRS = 1\n")
    for name in ("client", "extra", "other"):
        old.write(f"sdk/{name}.py", "TIMEOUT = 90\n")

    assert carry(old, new) == ["sdk/client.py", "sdk/extra.py", "sdk/other.py"]

    assert (new.packages / "sdk/extra.py").read_text() == "THEIRS = 1\n"
    assert (tmp_path / "saved/sdk/other.py").read_text() == "TIMEOUT = 90\n"
    assert "-TIMEOUT = 60\n+TIMEOUT = 90\n" in (tmp_path / "saved/sdk/client.py.diff").read_text()


def test_an_edit_that_the_new_package_has_is_no_loss(old, tmp_path):
    old.write("sdk/client.py", "TIMEOUT = 90\n")

    assert carry(old, Venv(tmp_path / "new", client="TIMEOUT = 90\n")) == []


def test_what_is_given_up_stays_behind(old, tmp_path):
    new = Venv(tmp_path / "new")
    for name in ("ours/a.py", "ours_too.py"):
        old.write(name, "")

    assert carry(old, new, ["ours"]) == ["ours/a.py"]
    assert [path.name for path in new.packages.glob("ours*")] == ["ours_too.py"]


def test_a_venv_that_sees_the_systems_packages_goes_on_seeing_them(old, tmp_path):
    new, settings = Venv(tmp_path / "new"), old.folder / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))

    assert carry(old, new) == []
    assert "include-system-site-packages = true" in (new.folder / "pyvenv.cfg").read_text()
