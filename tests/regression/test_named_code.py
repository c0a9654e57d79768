"""The gate runs the code that production runs, and fails if a gateway takes any from elsewhere."""

import hashlib
import shutil

import pytest
from tests.in_process import belay

from belay_regression.errors import BadInput
from belay_regression.gate.twin import make_twin
from belay_regression.hermes import Hermes

ONE_SCENARIO = "--only", "slack/a_direct_message_is_answered", "--no-plugin", "--json"


@pytest.fixture(scope="module")
def install(any_hermes, tmp_path_factory):
    """As later releases lay it out: the venv imports a copy of the checkout, made when it was built."""
    home = tmp_path_factory.mktemp("home")
    checkout = home / "my checkout"
    state = home / "installs" / hashlib.sha256(bytes(checkout)).hexdigest()[:16]
    built = make_twin(any_hermes, state / "environments/1")
    shutil.copytree(built.root, checkout, symlinks=True)
    with (checkout / "gateway/run.py").open("a") as source:
        source.write("\nraise SystemExit('A commit broke the boot.')\n")
    return built.python, checkout, state


def test_a_commit_made_after_the_build_is_tested(install):
    python, checkout, _ = install

    result = belay("gate", "--python", python, "--checkout", checkout, *ONE_SCENARIO)

    assert (result.code, result.json["candidate_code"]) == (1, str(checkout))
    assert "A commit broke the boot." in result.json["scenarios"][0]["runs"]["candidate"]["detail"]


def test_the_checkout_is_found_by_hermess_record_or_asked_for(install):
    python, checkout, state = install
    with pytest.raises(BadInput, match="name it with --checkout"):
        Hermes.at(python)

    (state / "inputs").mkdir()
    (state / "inputs/.project-root").write_text(str(checkout))

    assert Hermes.at(python).root == checkout


def test_an_interpreter_that_runs_another_hermes_than_the_checkout_is_refused(any_hermes, install):
    refusal = belay("gate", "--python", any_hermes.python, "--checkout", install[1]).refusal
    assert f"the code in {install[1]} would go untested" in refusal


def test_a_module_from_elsewhere_blocks_though_every_scenario_passes(any_hermes, tmp_path):
    build = make_twin(any_hermes, tmp_path / "build")
    (site_packages,) = build.python.parent.parent.glob("lib/*/site-packages")
    (site_packages / "a-stale.pth").write_text(f"{tmp_path / 'stale'}\n")
    shutil.copytree(build.root, tmp_path / "stale", ignore=shutil.ignore_patterns("hermes_constants.py"))
    (build.root / "hermes_time.py").write_text("raise SystemExit\n")

    result = belay("gate", "--python", build.python, *ONE_SCENARIO)

    check, scenario = result.json["scenarios"]
    assert (result.code, check["name"], scenario["candidate"]) == (1, "build/runs_its_own_code", "pass")
    assert f"hermes_time from {tmp_path}/stale/hermes_time.py" in check["runs"]["candidate"]["detail"]
