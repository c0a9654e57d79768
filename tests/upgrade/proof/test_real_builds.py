"""Each row of the table on real Hermes processes, of which `hermes slack manifest` is the quickest."""

import re
from dataclasses import replace

import pytest
from tests.upgrade.carry.repos import Repo

from belay_regression.gate import Verdict
from belay_regression.gate.twin import make_twin
from belay_upgrade import gating
from belay_upgrade.carry.model import CarriedCommit, Carry, Status, save
from belay_upgrade.gate_plans import staged_plan
from belay_upgrade.install import Install
from belay_upgrade.proof import keep_scenario, proving, scenario_guide
from belay_upgrade.staging.review import review
from belay_upgrade.staging.stage import Choices, Stage

pytestmark = pytest.mark.one_hermes
CLI, TERMINAL = "hermes_cli/slack_cli.py", "tools/terminal_tool.py"
# The base of both releases. Each commit adds a line to the function of its name.
HOOKS = "".join(f"def {name}():\n    pass\n\n\n" for name in ("alive", "dead", "needless", "dropped"))
CALLS = """def _build_full_manifest(*a, **k):
    alive(), dead(), needless(), dropped()
    return _built(*a, **k)
"""
UPSTREAM = {CLI: ("alive(), dead(),", "print('NEEDLESS DROPPED'), alive(),")}
REFUSAL = """
_terminal_tool = terminal_tool
def terminal_tool(command, *a, **k):
    if os.environ.get("CAREFUL_GIT") and "push --force" in command:
        return '{"error": "Refused."}'
    return _terminal_tool(command, *a, **k)
"""


def commit_of(repo, name):
    if name == "Refuse to force-push":
        return repo.commit(name, {TERMINAL: repo.read(TERMINAL) + REFUSAL})
    return repo.commit(name, {CLI: (f"def {name}():\n", f"def {name}():\n    print({name.upper()!r})\n")})


@pytest.fixture(scope="module")
def stage(hermes, tmp_path_factory):
    """Both releases are copies of one Hermes, so that nothing has to be built."""
    root = tmp_path_factory.mktemp("proof")
    live, new = make_twin(hermes, root / "home"), make_twin(hermes, root / "stage")
    old, clone = Repo(live.root), Repo(new.root)
    (clone.folder / "venv").symlink_to(new.python.parent.parent)
    for repo in (old, clone):
        repo.git("init", "-q")
        repo.write({".git/info/exclude": "/*\n"})
    old.git("add", "--force", CLI, TERMINAL)
    text = old.read(CLI).replace("def _build_full_manifest(", f"{HOOKS}{CALLS}\n\ndef _built(")
    base = old.commit("Old release", {CLI: text})
    names = "alive", "dead", "needless", "Refuse to force-push", "dropped"
    shas = [commit_of(old, name) for name in names]
    clone.git("fetch", "-q", old.folder, "HEAD")
    clone.git("reset", "-q", "--hard", base)
    target = clone.commit("New release", UPSTREAM)
    commits = [
        CarriedCommit(sha, name, sha, status=Status.DROPPED) for sha, name in zip(shas, names, strict=True)
    ]
    for commit in commits[:-1]:
        commit.status, commit.new_sha = Status.KEPT, commit_of(clone, commit.subject)
    commits[0].warnings = ["uses the config key `slack.gone_key`, which upstream has removed"]
    places = root / "home", old.folder, clone.folder
    save(
        root / "stage",
        Carry("1", "1", "2", *places, base, old.head, None, target, "new", commits, clone.head),
    )
    return Stage(root / "stage", Install(root / "home", live.python, live.root, hermes.version), Choices())


@pytest.fixture(scope="module")
def prove(stage, tmp_path_factory):
    def prove(subject, text):
        (file := tmp_path_factory.mktemp("draft") / "draft.py").write_text(text)
        return prover.prove(next(each for each in stage.carry.commits if each.subject == subject), file)

    with proving(stage, print) as prover:
        yield prove


def scenario(subject, *lines):
    lines = (
        'said = sandbox.run("slack", "manifest").stdout',
        *(lines or [f"assert {subject.upper()!r} in said"]),
    )
    body = "".join(f"    {line}\n" for line in lines)
    return f"import pytest\n\n\n@pytest.mark.reaches({subject!r})\ndef test_it(sandbox):\n{body}"


READS_THE_SOURCE = f'assert "ALIVE" in (sandbox.python.parents[2] / "hermes-agent/{CLI}").read_text()'
CATCHES_A_WAIT = (
    'try: sandbox.bot.wait_until(lambda: "ALIVE" in said, "it", timeout=0.1)',
    "except AssertionError: pass",
    'assert "ALIVE" in said',
)


@pytest.mark.parametrize(
    ("subject", "text", "proof", "told"),
    [
        pytest.param(
            "dropped", scenario("dropped"), "superseded", "passes it without", marks=pytest.mark.slow
        ),
        ("alive", scenario("alive", "assert said"), "proves nothing", "passes without the commit too"),
        (
            "alive",
            scenario("alive", READS_THE_SOURCE),
            "proves nothing",
            "only the source text has the commit",
        ),
        ("alive", scenario("alive", *CATCHES_A_WAIT), "proves nothing", "a wait ran out"),
        ("alive", scenario("alive", "assert 'ALIVE!' in said"), "scenario wrong", "assert 'ALIVE!' in"),
        ("alive", scenario("dead"), "scenario wrong", "test_it lacks @pytest.mark.reaches('alive')"),
        ("alive", "def test_it(:", "scenario wrong", "line 1 (SyntaxError"),
        (
            "alive",
            scenario("alive").replace("(sandbox)", "(no_such)"),
            "scenario wrong",
            "'no_such' not found",
        ),
    ],
    ids=["left out", "weak", "source", "wait", "wrong", "unmarked", "syntax", "fixture"],
)
def test_a_draft(prove, subject, text, proof, told):
    result = prove(subject, text)

    assert result.proof == proof, result.feedback
    assert told in result.feedback


@pytest.mark.slow
def test_a_scenario_that_sets_a_removed_key_proves_nothing(prove):
    sets_it = 'sandbox.home.configure({"slack": {"gone_key": 1}})'

    result = prove("alive", scenario("alive", sets_it, 'assert "ALIVE" in said'))

    assert (result.proof, "sets slack.gone_key" in result.reason) == ("proves nothing", True)


@pytest.mark.slow
def test_the_manuals_scenario_proves_its_commit_on_a_gateway(prove):
    (text,) = (
        each for each in re.findall(r"```python\n(.*?)```", scenario_guide(), re.S) if "mark.reaches" in each
    )

    result = prove("Refuse to force-push", text)

    assert result.proof == "proven", result.feedback


def test_the_gate_proves_kept_scenarios_once_and_a_broken_commit_blocks(stage, tmp_path):
    def gate(**changes):
        plan = replace(staged_plan(stage), only=["own"], **changes)
        verdict = gating._gate(stage, plan, progress.append, reuse_pass=False)
        return Verdict.from_json(verdict.to_json()), [line for line in progress if line.startswith("Playing")]

    for subject in ("alive", "dead", "needless"):
        (tmp_path / "draft.py").write_text(scenario(subject))
        keep_scenario(stage.install, subject, tmp_path / "draft.py")
    alive, dead, needless, *_ = (commit.sha[:10] for commit in stage.carry.commits)
    progress = []

    verdict, played = gate()

    assert [(each.evidence, each.proof, each.blocking) for each in verdict.commits[:3]] == [
        ("runs", "proven", False),
        ("changed", "broken", True),
        ("runs", "superseded", False),
    ]
    assert next(line for line in played if alive in line).endswith("on the new build without the commit")
    screen = "\n".join(review(stage))
    assert f"{alive} (kept; proven) alive" in screen
    assert f"{dead} (kept; broken, BLOCKING) dead" in screen
    assert re.findall(r"--drop (\w+)", screen) == [needless]

    waived, played_by_now = gate(waivers={f"commit/{dead}": "we do without"})

    assert (verdict.passed, waived.passed, played_by_now) == (False, True, played)
    assert [each.proof for each in waived.commits] == [each.proof for each in verdict.commits]
