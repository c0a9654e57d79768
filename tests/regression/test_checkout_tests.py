"""Tests in Hermes's own tree, run on both builds by an interpreter that has no pytest."""

from types import SimpleNamespace

import pytest

from belay_regression.gate import CarriedTests, GatePlan, checkout_tests, run_gate
from belay_regression.gate.twin import make_twin
from belay_regression.gate.verdict import Outcome, Scenario, Status

PASSES, FAILS = "def test_a(): pass\n", "def test_a(): assert False\n"
NEEDS_THE_FIX = """
import pytest, hermes_constants
@pytest.mark.asyncio
async def test_fix(shared): assert hermes_constants.CARRIED_FIX
"""
NEEDS_UPSTREAMS_LINE = "def test_b():\n    from resolved import KEPT\n"
COMMITS = {
    "lost": (NEEDS_THE_FIX, NEEDS_THE_FIX),
    "kept": (PASSES, PASSES),
    "always-failed": (FAILS, FAILS),
    "unloadable": (PASSES, "import gone\n"),
    "skipped-now": (PASSES, "import pytest\ndef test_a(): pytest.skip()\n"),
    "picked": (None, FAILS),
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def results(any_hermes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    old, new = make_twin(any_hermes, folder / "old"), make_twin(any_hermes, folder / "new")
    with (old.root / "hermes_constants.py").open("a") as source:
        source.write("\nCARRIED_FIX = True\n")
    for build in (old, new):
        for stock in build.root.glob("tests/gateway/test_slack*.py"):
            stock.unlink()
        write(build.root / "tests/conftest.py", "import pytest\n@pytest.fixture\ndef shared(): pass\n")
        write(build.root / "tests/gateway/test_slack_fix.py", NEEDS_THE_FIX)
    write(new.root / "tests/gateway/test_slack_new.py", FAILS)
    write(old.root / "tests/gateway/test_slack_grown.py", PASSES)
    write(new.root / "tests/gateway/test_slack_grown.py", PASSES + NEEDS_UPSTREAMS_LINE)
    write(new.root / "tests/gateway/test_slack_ours.py", FAILS)
    write(new.root / "resolved.py", "")
    release = {"resolved.py": b"KEPT = True\n", "tests/gateway/test_slack_ours.py": None}
    carried = [
        CarriedTests(
            f"{name} Make x=1",
            [write(folder / name / "before/tests/test_own.py", before)] if before else [],
            [write(folder / name / "after/tests/test_own.py", after)],
        )
        for name, (before, after) in COMMITS.items()
    ]
    only = ["carried", "upstream"]
    verdict = run_gate(
        GatePlan(new.python, old.python, carried_tests=carried, only=only, release_files=release)
    )
    return {result.name: result for result in verdict.scenarios}


@pytest.mark.parametrize(
    ("name", "change", "blocks"),
    [
        ("carried/lost", "regressed", True),
        ("carried/kept", "same", False),
        ("carried/always-failed", "failing on both", False),
        ("carried/unloadable", "regressed", True),
        ("carried/skipped-now", "regressed", True),
        ("carried/picked", "not compared", True),
        ("upstream/slack_fix", "regressed", True),
        ("upstream/slack_new", "failing on both", False),
        ("upstream/slack_grown", "regressed", True),
        ("upstream/slack_ours", "not compared", True),
    ],
)
def test_only_what_got_worse_blocks(results, name, change, blocks):
    assert (results[name].change, results[name].blocking) == (change, blocks), results[name]


def test_a_failure_names_the_test_and_the_error(results):
    assert "test_own.py::test_fix" in results["carried/lost"].candidate.detail
    assert "has no attribute 'CARRIED_FIX'" in results["carried/lost"].candidate.detail


@pytest.mark.parametrize(
    ("old", "new", "is_said"), [(1, 0, True), (1, 1, False), (0, 0, False), (0, 1, False)]
)
def test_the_gate_says_when_upstreams_tests_have_gone(tmp_path, old, new, is_said):
    for side, has_tests in (("baseline", old), ("candidate", new)):
        write(tmp_path / side / "tests/gateway" / ("test_slack.py" if has_tests else "test_other.py"), PASSES)
    builds = {side: SimpleNamespace(root=tmp_path / side) for side in ("baseline", "candidate")}

    assert ("upstream" in checkout_tests.left_out(builds)) == is_said


@pytest.mark.parametrize(("loaded_before", "blocks"), [(True, True), (False, False)])
def test_a_file_that_does_not_load_blocks_only_if_it_did(loaded_before, blocks):
    passed = Outcome(Status.PASS)
    after = {"a.py::test_a": passed, "b.py::(the file)": Outcome(Status.FAIL)}
    before = {"a.py::test_a": passed, "b.py::test_b": passed} if loaded_before else after
    files = checkout_tests.TestFiles(Scenario("carried/abc", ""), {})
    assert checkout_tests.compare(files, before, after).blocking == blocks
