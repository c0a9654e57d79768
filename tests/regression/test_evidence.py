"""Evidence from running. Each small program is traced before and after upstream changes it.

A line that ends in `#+` is the carried commit's. `<old|new>` is where upstream changed.
"""

import json
import re
import subprocess
import venv
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from belay_cli.gate_request import parse_waivers
from belay_regression.gate import (
    GatePlan,
    OtherProfile,
    Outcome,
    Scenario,
    ScenarioResult,
    Status,
    TracedCommit,
    Verdict,
    reports,
    run_gate,
)
from belay_regression.gate.evidence import weigh
from belay_regression.gate.tracing import Counts, Probe, Trace
from belay_regression.gate.twin import make_twin

LOOPS = "".join(f"{' ' * depth} for _ in 'a':  #+\n" for depth in range(15))
CASES = {
    "uncalled": ("changed", "no scenario calls denied() any more", """
def denied(path):
    if "customer" in path: return True  #+
def main(): <denied("a")|pass>
"""),
    "behind_a_new_return": ("changed", "though main() is still called", """
def main():
    <pass|return>
    print("audit")  #+
"""),
    "swallowed": ("changed", "raises TypeError in 1 of 1 run: send() missing", """
def send(text<|, team>): pass
def main():
    try:  #+
        send("hello")  #+
    except Exception: pass  #+
"""),
    "swallowed_by_upstream": ("changed", "raises AttributeError", """
class Event: <user|sender> = 1
def handle(): Event.user  #+
def main():
    try: handle()
    except Exception: pass
"""),
    "swallowed_on_import": ("changed", "raises ImportError", """
import json
<json.helper = 1|pass>
try:  #+
    from json import helper  #+
except ImportError: pass  #+
def main(): pass
"""),
    "now_async": ("changed", "title() is now a coroutine", """
<|async >def title(): pass
def main(): title()  #+
"""),
    "key_gone": ("changed", "get() gave a value in 1 of 1 run", """
def main():
    config = {"<children|workers>": 3}
    print(config.get("children"))  #+
"""),
    "another_type": ("changed", "summary() gave text, and now gives a sequence", """
def summary(): return <"Short."|("Short.", 3)>
def main(): print(f"So far: {summary()}")  #+
"""),
    "another_type_passed_on": ("runs", "ran on both", """
def summary(): return <"Short."|("Short.", 3)>
def main(): return summary()  #+
"""),
    "always_true_now": ("changed", "now always does", """
def denied(): return <False|(False, "")>
def main():
    if denied():  #+
        print("no")
"""),
    "early_return_removed": ("changed", "ran 4 times on the old build, and 20 times", """
def session(is_new):
    <if not is_new: return|pass>
    print("ping")  #+
def main():
    for message in range(20): session(message % 5 == 0)
"""),
    "a_timer_on_a_slower_machine": ("runs", "ran on both", """
import time
def beat(rounds):
    if rounds // 30:  #+
        print("still working")  #+
def main():
    rounds = 0
    while rounds != <10|60>:
        try: time.sleep(0)
        finally: rounds += 1
        beat(rounds)
"""),
    "a_timer_on_a_faster_machine": ("runs", "ran on both", """
import asyncio
async def watch():
    rounds = 0
    while rounds != <60|10>:
        await asyncio.sleep(0)
        rounds += 1
        if rounds // 30:  #+
            print("still working")  #+
def main(): asyncio.run(watch())
"""),
    "no_longer_on_the_timer": ("changed", "no scenario calls beat() any more", """
import threading
def beat(): print("alive")  #+
def main():
    stop = threading.Event()
    while not stop.wait(0):
        <beat()|pass>
        stop.set()
"""),
    "a_loop_that_only_pauses_to_retry": ("changed", "ran 10 times on the old build, and 60 times", """
import time
def main():
    steps = 0
    while steps != <10|60>:
        if steps == -1: time.sleep(1)
        steps += 1  #+
"""),
    "data_unread": ("changed", "PATTERNS was read 1 time", """
PATTERNS = [
    "deploy",  #+
]
COMPILED = [pattern.upper() for pattern in PATTERNS]
def main(): <print(COMPILED)|pass>
"""),
    "data_read": ("runs", "PATTERNS is read on both builds", """
PATTERNS = [
    "deploy",  #+
]
COMPILED = {}
for pattern in PATTERNS: COMPILED[pattern] = 1
def main(): print(COMPILED)
"""),
    "data_renamed": ("runs", "RULES is read", """
<PATTERNS|RULES> = [
    "deploy",  #+
]
def main(): print(<PATTERNS|RULES>)
"""),
    "function_renamed": ("runs", "1 of 2 statements ran on both", """
def <check|check_inner>(path):
    if "vault" in path:  #+
        return True  #+
def main(): <check|check_inner>("a")
"""),
    "upstreams_own_exception": ("runs", "ran on both", """
def main():
    try:
        if True:  #+
            <pass|None.x>
    except AttributeError: pass
"""),
    "broken_on_both": ("runs", "mostly raises NameError", """
def main():
    try: missing()  #+
    except NameError: pass
"""),
    "only_defined": ("unreached", "No scenario reaches it", """
import os  #+
LIMIT = 3  #+
def helper():  #+
    return LIMIT  #+
def main(): pass
"""),
    "every_syntax": ("runs", "ran on both", """
'''A module.'''  #+
from __future__ import annotations  #+
import asyncio, enum  #+
class Kind(enum.Enum):  #+
    ONE = 1  #+
class Child(dict):  #+
    size: max(1, 2) = 0  #+
    def __init__(self): super().__init__(a=1)  #+
async def twice(x: abs(1)):  #+
    '''Doubles.'''  #+
    global seen  #+
    seen = await asyncio.sleep(0, x)  #+
    return [y := seen * 2 for _ in range(1)][0] + y - y  #+
def main():  #+
    match Kind.ONE:  #+
        case Kind.ONE if len(f"{str(1)}"): pass  #+
    while (lambda: False)(): pass  #+
    assert asyncio.run(twice(2)) == 4 and Child() == {"a": 1}  #+
    assert (twice.__doc__, twice.__annotations__) == ("Doubles.", {"x": "abs(1)"})  #+
"""),
    "too_deep": ("unreached", "cannot be traced", f"def main():\n{LOOPS}{' ' * 16}pass\n"),
}  # fmt: skip
PASS = Outcome(Status.PASS)


def trace(folder, side, programs, files=()):
    """Runs each program as a scenario of its own name, in a process that is then killed."""
    root = folder / side / "code"
    root.mkdir(parents=True)
    venv.create(folder / side / "venv", symlinks=True)
    twin = SimpleNamespace(root=root, python=folder / side / "venv/bin/python", version=side)
    lines = {}
    for name, text in programs.items():
        source = re.sub(r"<([^<|]*)\|([^>]*)>", r"\1" if side == "baseline" else r"\2", text)
        (root / f"{name}.py").write_text(source)
        own = [number for number, line in enumerate(source.split("\n"), 1) if line.endswith("#+")]
        lines[name] = {f"{name}.py": own} if own else dict.fromkeys(files, (1,))
    for name in files:
        (root / name).write_text("Be brief.\n")
    traced = Trace.install(twin, lines)
    for name in programs:
        before = traced.counters("run")
        command = [twin.python, "-c", f"import os, {name}; {name}.main(); os.kill(os.getpid(), 9)"]
        done = subprocess.run(command, cwd=root, env={"BELAY_TRACE": "run"}, capture_output=True)
        assert done.returncode == -9, done.stderr
        traced.save("run", name, traced.hits_since("run", before))
    return lines, traced.counts()


def verdict_of(folder, programs, *, files=(), outcome=PASS, waivers=None, is_picked=False):
    (old, before), (new, after) = (trace(folder, side, programs, files) for side in ("baseline", "candidate"))
    commits = [
        TracedCommit(n, f"Do {n}", "kept", (), None if is_picked else old[n], new[n]) for n in programs
    ]
    plan = GatePlan(folder, commits=commits, waivers=waivers or {})
    results = [ScenarioResult(Scenario(name), outcome, outcome) for name in programs]
    results, findings = weigh(
        plan, results, {"candidate": after} | ({} if is_picked else {"baseline": before})
    )
    return Verdict(results, "2", "1", commits=findings)


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    return verdict_of(tmp_path_factory.mktemp("builds"), {name: case[2] for name, case in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_the_finding(verdict, name):
    (finding,) = (each for each in verdict.commits if each.sha == name)

    assert finding.evidence == CASES[name][0], finding.reason
    assert CASES[name][1] in finding.reason
    assert finding.lines[0].startswith(f"{name}.py:")


ONE_EACH = [1] * 40
TICKS = [1, 2, 3, 8] * 10
MORE_TICKS = [3, 7, 9, 25, 4, 5, 11, 22] * 5


@pytest.mark.parametrize("slowdown", [0.2, 1, 5])
@pytest.mark.parametrize(
    ("old", "new", "calls", "evidence"),
    [
        pytest.param(ONE_EACH, [2] * 39 + [1], 4, "changed", id="once a session, now twice"),
        pytest.param([2] * 40, ONE_EACH, 4, "changed", id="half as often"),
        pytest.param([1] + [0] * 39, ONE_EACH, 1, "changed", id="was rare, now usual"),
        pytest.param([1] * 3 + [0] * 37, [1] * 12 + [0] * 28, 2, "runs", id="rare on both"),
        pytest.param(ONE_EACH, [1] * 39 + [50], 60, "runs", id="one long scenario"),
        pytest.param(TICKS, TICKS, 9, "runs", id="more in long scenarios, and the same on both"),
        pytest.param(TICKS, [2 * each for each in TICKS], None, "changed", id="always called twice now"),
        pytest.param(TICKS, MORE_TICKS, None, "runs", id="called by a timer in another thread"),
    ],
)
def test_which_counts_are_very_different_at_any_speed(tmp_path, old, new, calls, slowdown, evidence):
    """With no number of `calls`, the line runs each time that its function does."""
    probes = [Probe("1", "function", "a.py", 1, "f"), Probe("1", "line", "a.py", 2, "", "f", entry=0)]
    counts = {
        side: Counts(
            probes, {str(n): {0: [calls or ran, 0, 0], 1: [ran, 0, 0]} for n, ran in enumerate(runs)}
        )
        for side, runs in {"baseline": old, "candidate": new}.items()
    }
    results = [
        ScenarioResult(Scenario(str(n)), Outcome(Status.PASS, took), Outcome(Status.PASS, took * slowdown))
        for n, took in enumerate(TICKS)
    ]
    commit = TracedCommit("1", "Ping", "kept", (), {"a.py": [2]}, {"a.py": [2]})

    _, (finding,) = weigh(GatePlan(tmp_path, commits=[commit]), results, counts)

    assert finding.evidence == evidence


def test_a_changed_commit_blocks_in_every_report(verdict):
    changed = sum(case[0] == "changed" for case in CASES.values())
    stored = json.loads(json.dumps(verdict.to_json()))

    assert (verdict.blocking, stored["verdict"]) == ([], "fail")
    assert list(Verdict.from_json(stored).commits) == verdict.commits
    assert len(ElementTree.fromstring(reports.junit(verdict)).findall(".//failure")) == changed
    assert "uncalled (kept; changed, BLOCKING) Do uncalled" in reports.markdown(verdict)


def test_a_waived_or_unreached_commit_does_not_block(tmp_path):
    programs = {name: CASES[name][2] for name in ("uncalled", "only_defined")}

    verdict = verdict_of(tmp_path, programs, waivers={"commit/uncalled": "the folder is gone"})

    assert verdict.passed
    assert verdict.waivers == {"commit/uncalled": "the folder is gone"}


@pytest.mark.parametrize("name", ["commit/0123456789", " 0123456789 ", "0123456789ABCDEF" * 2])
def test_a_commit_is_waived_by_its_id(name):
    assert parse_waivers([f"{name}= a = b"]) == {"commit/0123456789": "a = b"}


def test_a_prompt_file_counts_by_whether_it_is_opened(tmp_path):
    program = "def main(): <open(__file__.replace('reader.py', 'prompt.md'))|pass>"

    (finding,) = verdict_of(tmp_path, {"reader": program}, files=["prompt.md"]).commits

    assert finding.reason == "prompt.md was read 1 time on the old build, and is never read on the new."


def test_a_picked_commit_is_judged_on_the_new_build_alone(tmp_path):
    programs = {name: CASES[name][2] for name in ("swallowed", "now_async", "function_renamed")}

    findings = verdict_of(tmp_path, programs, is_picked=True).commits

    assert [each.evidence for each in findings] == ["changed", "changed", "runs"]


def test_a_failure_names_the_commits_that_ran_in_it_and_first_the_one_that_it_quotes(tmp_path):
    programs = {
        "audit": "def main(): pass  #+",
        "idle": CASES["only_defined"][2],
        "party": "import audit, idle\ndef main(): audit.main(), print('tada')  #+",
    }
    failure = Outcome(Status.FAIL, detail="E   assert ['tada'] == ['white_check_mark']")

    verdict = verdict_of(tmp_path, programs, outcome=failure)

    assert verdict.scenarios[2].commits == ("party Do party", "audit Do audit")
    assert verdict.commits[2].evidence == "runs"


SCENARIOS = """
import pytest
from belay_regression.model import say

@pytest.mark.reaches("House style")
def test_misses(): pass

@pytest.mark.reaches("House style")
def test_reaches(request, sandbox_options):
    assert "timezone" not in sandbox_options["config"]
    thread = request.getfixturevalue("bot").dm("Tea?", [say("Yes.")])
    assert thread.answer() == "Yes."
"""


def test_a_real_gateway_is_traced_and_each_profile_is_played(any_hermes, tmp_path):
    build = make_twin(any_hermes, tmp_path / "build")
    source = (build.root / "gateway/session.py").read_text().splitlines()
    line = next(n for n, text in enumerate(source, 1) if "Delivery options for scheduled tasks:" in text)
    (tmp_path / "own").mkdir()
    (tmp_path / "own/test_ours.py").write_text(SCENARIOS)
    plan = GatePlan(
        build.python,
        scenario_dir=tmp_path / "own",
        only=["own"],
        commits=[TracedCommit("1", "House style", "kept", candidate={"gateway/session.py": [line]})],
        other_profiles=[OtherProfile("work", {"timezone": "UTC"})],
    )

    verdict = run_gate(plan)

    details = {each.name.removeprefix("own/ours/"): each.candidate.detail for each in verdict.scenarios}
    assert details["reaches"] == ""
    assert "ran no line of 1 House style" in details["misses"]
    assert "assert 'timezone' not in" in details["reaches@work"]
    assert [(each.evidence, each.lines) for each in verdict.commits] == [
        ("runs", (f"gateway/session.py:{line}",))
    ]
