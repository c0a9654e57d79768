"""What blocks a build, and how that is told."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from belay_cli import gate_view
from belay_cli.progress_bar import progress_bar
from belay_regression.errors import BadInput
from belay_regression.gate import (
    Evidence,
    Finding,
    GatePlan,
    Outcome,
    Proof,
    Scenario,
    ScenarioResult,
    Status,
    Verdict,
    Weight,
    reports,
)
from belay_regression.gate.batches import batches
from belay_regression.gate.runner import Scoreboard
from belay_regression.sandbox import transcript
from belay_upgrade.staging import review

PASS, FAIL, SKIP = Outcome(Status.PASS), Outcome(Status.FAIL, detail="assert 1 == 2"), Outcome(Status.SKIP)
KNOWN = Outcome(Status.FAIL, declared="this version cannot")
BEATS_KNOWN = Outcome(Status.PASS, declared="this version cannot")
HOSTILE = "``` </details> @everyone [x](http://a) | \x1b[2J\x00 ]]> <b>\ud800"


def result(baseline, candidate, weight=Weight.REQUIRED, waiver="", name="slack/a_story"):
    return ScenarioResult(Scenario(name, "A summary.", weight), baseline, candidate, waiver)


def verdict(*results):
    return Verdict(results, "0.19.1", "0.17.0")


@pytest.mark.parametrize(
    ("weight", "baseline", "candidate", "change", "blocks"),
    [
        (Weight.REQUIRED, PASS, PASS, "same", False),
        (Weight.REQUIRED, FAIL, PASS, "fixed", False),
        (Weight.REQUIRED, PASS, FAIL, "regressed", True),
        (Weight.REQUIRED, FAIL, FAIL, "failing on both", True),
        (Weight.REQUIRED, None, FAIL, "not compared", True),
        (Weight.REQUIRED, SKIP, SKIP, "failing on both", True),
        (Weight.REQUIRED, KNOWN, KNOWN, "failing on both", False),
        (Weight.REQUIRED, KNOWN, FAIL, "failing on both", True),
        (Weight.REQUIRED, PASS, KNOWN, "regressed", True),
        (Weight.REQUIRED, BEATS_KNOWN, KNOWN, "regressed", True),
        (Weight.NO_WORSE, FAIL, FAIL, "failing on both", False),
        (Weight.NO_WORSE, PASS, FAIL, "regressed", True),
        (Weight.NO_WORSE, None, FAIL, "not compared", True),
        (Weight.ADVISORY, PASS, FAIL, "regressed", True),
        (Weight.ADVISORY, PASS, SKIP, "regressed", True),
        (Weight.ADVISORY, FAIL, FAIL, "failing on both", False),
        (Weight.ADVISORY, None, FAIL, "not compared", False),
        (Weight.REQUIRED, None, KNOWN, "not compared", False),
    ],
)
def test_the_pass_rule(weight, baseline, candidate, change, blocks):
    document = verdict(result(baseline, candidate, weight)).to_json()

    assert document["scenarios"][0]["change"] == change
    assert document["verdict"] == ("fail" if blocks else "pass")
    assert blocks or candidate.passed or result(baseline, candidate, weight).note


def test_progress_counts_towards_a_total_that_does_not_move():
    lines, compared = [], result(PASS, PASS)
    board = Scoreboard(GatePlan(Path("python")), lines.append)
    board.expect(compared.scenario, "candidate")

    board.record_both(compared)

    assert lines == ["[1/1] candidate pass slack/a_story (0.0 s)"]
    assert board.results() == [compared]


def test_a_failure_in_any_part_of_a_batch_stands():
    board = Scoreboard(GatePlan(Path("python")), lambda line: None)
    board.expect(Scenario("traffic/hosts"), "candidate")

    for outcome in (FAIL, PASS):
        board.record("candidate", "traffic/hosts", outcome)

    assert [each.candidate for each in board.results()] == [FAIL]


@pytest.mark.parametrize(("jobs", "count"), [(1, 1), (2, 2), (3, 3), (8, 3)])
def test_the_parts_of_a_batch_play_each_suite_once_and_all_end_with_traffic(jobs, count):
    whole = batches(GatePlan(Path("python"), plugin=Path("plugin")))[0]

    parts = whole.parts(jobs)

    assert [part.folders[-1].name for part in parts] == ["traffic"] * count
    assert sorted(folder for part in parts for folder in part.folders[:-1]) == sorted(whole.folders[:-1])


def test_a_run_of_nothing_is_no_pass():
    assert not verdict().passed


def test_a_waiver_excuses_its_own_scenario_and_is_recorded():
    waived = result(PASS, FAIL, waiver="we have no cron jobs")

    assert verdict(waived).passed
    assert not verdict(waived, result(PASS, FAIL, name="slack/another")).passed
    assert verdict(waived).to_json()["waivers"] == {"slack/a_story": "we have no cron jobs"}
    assert "waived: we have no cron jobs" in reports.markdown(verdict(waived))
    assert "waived: we have no cron jobs" in reports.junit(verdict(waived))


def test_a_stored_verdict_reads_back_the_same():
    stored = verdict(result(None, KNOWN), result(PASS, FAIL, Weight.NO_WORSE, "accepted", "own/x")).to_json()

    assert Verdict.from_json(json.loads(json.dumps(stored))).to_json() == stored


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 2}, "has format 2"), ({"scenarios": [{}]}, "damaged")]
)
def test_a_stored_verdict_that_cannot_be_read_is_refused(change, cause):
    with pytest.raises(BadInput, match=cause):
        Verdict.from_json(verdict().to_json() | change)


def test_junit_fails_only_what_blocks():
    results = [result(PASS, PASS), result(PASS, Outcome(Status.FAIL, detail=HOSTILE)), result(KNOWN, KNOWN)]

    suite = ElementTree.fromstring(reports.junit(verdict(*results)).encode()).find("testsuite")

    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [[], ["failure"], ["skipped"]]
    assert "]]> <b>" in suite.find("testcase/failure").text


def test_markdown_keeps_a_transcript_and_a_reason_inert():
    failed = result(PASS, Outcome(Status.FAIL, detail=HOSTILE))

    page = reports.markdown(verdict(failed, result(PASS, FAIL, waiver=HOSTILE)))

    before, transcript, after = page.split("````")
    assert "@everyone" in transcript
    assert not any(active in before + after for active in ("@everyone", "[x]", "<b>", "```"))
    assert {line.count("|") for line in page.splitlines() if line.startswith("|")} == {7}


def test_markdown_fits_a_pull_requests_comment_when_everything_fails():
    long = Outcome(Status.FAIL, detail="x" * 50_000)

    page = reports.markdown(verdict(*(result(PASS, long, name=f"slack/{n:070d}") for n in range(170))))

    assert len(page) < 65_536


def test_the_terminal_shows_why_and_obeys_no_escape_code(capsys):
    gate_view.show(verdict(result(PASS, Outcome(Status.FAIL, detail=HOSTILE)), result(KNOWN, PASS)))

    shown = capsys.readouterr().out
    assert all(word in shown for word in ("@everyone", "BLOCKING", "fixed", "declared: this version cannot"))
    assert "\x1b" not in shown


def _many_that_block():
    """The declared failures come first, and are more than any report gives details of."""
    by_design = Outcome(Status.FAIL, detail="a known transcript", declared="by design, it retries")
    declared = [result(PASS, by_design, name=f"loops/declared_{n}") for n in range(6)]
    return verdict(*declared, *(result(PASS, FAIL, name=f"slack/new_{n}") for n in range(5)))


def test_an_upgrade_names_all_that_blocks_with_what_is_known_of_it(capsys):
    gate_view.show_what_blocks(many := _many_that_block())

    shown = capsys.readouterr().out
    assert [each.name for each in many.blocking if each.name not in shown] == []
    assert shown.count("declared: by design, it retries") == 6


def test_an_upgrade_shows_no_transcript_of_a_declared_failure(capsys):
    gate_view.show_what_blocks(verdict(result(PASS, replace(KNOWN, detail="a known transcript"))))

    shown = capsys.readouterr().out
    assert ("a known transcript" in shown, "declared: this version cannot" in shown) == (False, True)


@pytest.mark.parametrize(
    "report", [gate_view.show, gate_view.show_what_blocks, lambda many: print(reports.markdown(many))]
)
def test_declared_failures_do_not_crowd_out_the_details_of_a_new_one(capsys, report):
    report(_many_that_block())

    assert capsys.readouterr().out.count(FAIL.detail) >= 3


def test_the_review_says_why_something_blocks_and_what_was_not_played(monkeypatch):
    standing = replace(verdict(result(PASS, KNOWN)), left_out=["upstream: they have gone"])
    monkeypatch.setattr(review, "standing_verdict", lambda _: standing)

    assert list(review._gate(None))[1:] == [
        "slack/a_story blocks (declared: this version cannot).",
        "Left out: upstream: they have gone.",
    ]


def test_a_transcript_counts_a_repeated_refusal_by_slack():
    refused = SimpleNamespace(method="reactions.add", error="missing_scope")
    calls = [refused, SimpleNamespace(method="chat.update", error="ratelimited"), refused]

    assert transcript._api_errors(calls) == [
        "reactions.add was answered with missing_scope (2 times)",
        "chat.update was answered with ratelimited",
    ]


@pytest.mark.parametrize("verbose", [False, True])
def test_the_terminal_lists_what_differs_and_counts_the_rest(capsys, verbose):
    results = [result(PASS, PASS, name=f"slack/same_{n}") for n in range(2)]

    gate_view.show(verdict(*results, result(FAIL, PASS, name="loops/better")), verbose=verbose)

    shown = capsys.readouterr().out
    assert "loops/better" in shown
    assert ("slack/same_1" in shown, "--verbose: slack 2." in shown) == (verbose, not verbose)


@pytest.mark.parametrize(("verbose", "lines"), [(False, ["slack/bad"]), (True, ["slack/good", "slack/bad"])])
def test_in_a_pipe_only_an_unexpected_failure_is_a_line_of_progress(capsys, verbose, lines):
    with progress_bar(verbose=verbose) as bar:
        board = Scoreboard(GatePlan(Path("python")), bar.gate_step)
        board.record("candidate", "slack/good", PASS)
        board.record("candidate", "slack/bad", FAIL)

    assert [line.split()[3] for line in capsys.readouterr().err.splitlines()] == lines


@pytest.mark.parametrize(
    ("partial", "stands"),
    [
        (result(FAIL, FAIL, name="own/draft"), True),
        (result(PASS, FAIL, name="slack/waived"), True),
        (result(PASS, FAIL, name="own/new"), False),
        (result(FAIL, FAIL), False),
    ],
)
def test_a_partial_run_corrects_only_what_it_shows_to_be_wrong(partial, stands):
    full = verdict(result(PASS, PASS), result(PASS, FAIL, waiver="accepted", name="slack/waived"))

    corrected = full.corrected_by(replace(verdict(partial), complete=False))

    is_untouched = corrected.to_json() == full.to_json()
    assert (is_untouched, corrected.passed, corrected.complete) == (stands, stands, True)


@pytest.mark.parametrize(("name", "stands"), [("slack/a_story", True), ("own/new", False)])
def test_a_commit_is_judged_anew_only_on_a_scenario_that_the_full_run_lacked(name, stands):
    runs = Finding("0123456789", "A commit", "kept", (), Evidence.RUNS, "")
    full = replace(verdict(result(PASS, PASS)), commits=[runs])
    changed = [replace(runs, evidence=Evidence.CHANGED)]

    corrected = full.corrected_by(replace(verdict(result(PASS, PASS, name=name)), commits=changed))

    assert corrected.passed == stands
    assert corrected.waiving({"commit/0123456789": "accepted"}).passed


def with_a_broken_commit(evidence=Evidence.RUNS):
    failure = ScenarioResult(Scenario("own/a/b"), Outcome(Status.PASS), Outcome(Status.FAIL))
    finding = Finding("1", "Ours", "kept", (), evidence, "", proof=Proof.BROKEN, proof_scenarios=("own/a/b",))
    return Verdict([failure], "2", "1", commits=[finding])


@pytest.mark.parametrize(
    ("evidence", "waived", "passed"),
    [("runs", "commit/1", True), ("runs", "own/a/b", True), ("changed", "own/a/b", False)],
)
def test_a_broken_commit_and_its_scenario_take_one_waiver(evidence, waived, passed):
    verdict = with_a_broken_commit(Evidence(evidence))

    assert verdict.commits[0].blocking
    assert verdict.waiving({waived: "why"}).passed == passed


def test_a_broken_commits_waiver_covers_its_scenario_in_every_profile_and_no_other():
    verdict = with_a_broken_commit()
    others = [replace(verdict.scenarios[0], scenario=Scenario(name)) for name in ("own/a/b@work", "own/a/bc")]

    waived = replace(verdict, scenarios=[*verdict.scenarios, *others]).waiving({"commit/1": "why"})

    assert [each.name for each in waived.blocking] == ["own/a/bc"]


def test_a_partial_run_that_finds_a_commit_broken_takes_its_proof_back():
    partial = with_a_broken_commit()
    passing = replace(partial.scenarios[0], candidate=Outcome(Status.PASS))
    full = Verdict([passing], "2", "1", commits=[replace(partial.commits[0], proof=Proof.PROVEN)])

    assert full.corrected_by(partial).commits[0].proof == "broken"


def test_a_commit_whose_lines_only_run_is_not_reported_as_proven():
    verdict = Verdict([], "2", commits=[Finding("1", "Ours", "kept", (), Evidence.RUNS, "It ran.")])

    assert verdict.commits[0].title == "1 (kept; unproven) Ours"
    assert "Carried commits: 1 unproven." in verdict.headline
    assert 'skipped="1"' in reports.junit(verdict)
    assert verdict.to_json()["commits"][0].items() >= {"evidence": "runs", "proof": None}.items()
