"""A rollback takes back the skills that the real Hermes has copied into the home."""

import pytest

from belay_upgrade.install import run_snippet
from belay_upgrade.switch.skills import remove_added, skills_in

SYNC = """
import os
os.environ["HERMES_BUNDLED_SKILLS"] = argument
from tools.skills_sync import sync_skills
result = sync_skills(quiet=True)
"""


@pytest.mark.one_hermes
def test_only_the_unchanged_skills_of_the_new_release_go(hermes, tmp_path):
    home = tmp_path / "home"
    home.mkdir()

    def write(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\n---\nFrom {folder}.\n")

    def start(release, *skills):
        for skill in skills:
            write(tmp_path / release / skill)
        run_snippet(hermes.python, SYNC, str(tmp_path / release), hermes_home=home)

    start("old", "work/both")
    before = skills_in(home)
    start("new", "work/both", "work/fresh", "work/edited")
    for own in ("work/edited", "mine"):
        write(home / "skills" / own)

    remove_added(home, before)

    assert skills_in(home) == ["skills/mine", "skills/work/both", "skills/work/edited"]
    start("new")
    assert "skills/work/fresh" in skills_in(home)
