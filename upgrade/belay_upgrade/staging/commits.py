"""The carried commits as the gate and the operator see them: their lines on both builds, and the evidence."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from belay_regression.gate import Evidence, Finding, Proof, TracedCommit, Verdict
from belay_regression.gate.verdict import findings_in
from belay_upgrade.assist.efforts import Effort, load_efforts
from belay_upgrade.carry import CarriedCommit, Carry, Origin, load
from belay_upgrade.carry.clone import open_clone
from belay_upgrade.carry.own_tests import is_test_code
from belay_upgrade.git import Git, encode, for_system, short
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import commit_digest, load_verdict

Lines = dict[str, list[int]]
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)
_SCENARIO = '''\
# No scenario is marked for the carried commit {sha}. Fill this one in, and move it to
# {folder!r}, where every gate runs it. The commit's lines:
{lines}
import pytest

from belay_regression.model import say, use


@pytest.mark.reaches({subject!r})
def test_the_commit_does_its_job(bot):
    """Say here what the commit is for."""
    # Play the person and the model so that the bot runs those lines.
    script = [use("terminal", command="echo replace this"), say("Done.")]
    thread = bot.mention("Replace this.", script)

    assert thread.answer() == "Done."
    # `thread.model.steps[1].results[0]` is what the tool told the model.
    pytest.fail("Replace this with an assertion that fails without the commit.")
'''


def traced_commits(carry: Carry) -> list[TracedCommit]:
    assert carry.clone
    clone = open_clone(Git(carry.checkout), carry.clone)
    old = lines_by_commit(clone, carry.base, carry.edits or carry.old_head)
    new = lines_by_commit(clone, carry.target, carry.head)
    return [
        TracedCommit(
            short(commit.sha),
            commit.subject,
            commit.status,
            commit.warnings,
            old[commit.sha] if commit.origin in (Origin.INSTALL, Origin.EDITS) else None,
            new[commit.new_sha] if commit.new_sha else None,
        )
        for commit in carry.commits
    ]


def release_files(carry: Carry) -> dict[str, bytes | None]:
    """What the carried commits change, as the release has it."""
    assert carry.clone
    clone = open_clone(Git(carry.checkout), carry.clone)
    texts = {path: clone.text(carry.target, path) for path in clone.changed_paths(carry.target, carry.head)}
    return {for_system(path): None if text is None else encode(text) for path, text in texts.items()}


def lines_by_commit(git: Git, base: str, head: str) -> dict[str, Lines]:
    """Each line of `head` belongs to the last commit that changed more than its white space."""
    lines = defaultdict[str, Lines](dict)
    for path in git.changed_paths(base, head, "AM"):
        if not is_test_code(path):
            options = "--incremental", "-w", "--no-textconv", "--ignore-revs-file="
            blame = git("blame", *options, f"{base}..{head}", "--", path) if git.text(head, path) else ""
            for sha, first, count in _BLAMED.findall(blame):
                lines[sha].setdefault(path, []).extend(range(int(first), int(first) + int(count)))
    return lines


def offer_scenarios(stage: Stage, verdict: Verdict) -> Verdict:
    """Writes a scenario to fill in for each commit that has none. One that is there already stays."""

    def offer(finding: Finding) -> Finding:
        if finding.proof or finding.evidence not in (Evidence.UNREACHED, Evidence.RUNS) or not finding.lines:
            return finding
        file = stage.folder / f"scenarios/test_commit_{finding.sha}.py"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            lines = "".join(f"#   {place!r}\n" for place in finding.lines[:20])
            folder = str(stage.install.belay_dir / "scenarios")
            text = _SCENARIO.format(sha=finding.sha, subject=finding.subject, lines=lines, folder=folder)
            file.write_text(text, encoding="utf-8")
        return replace(finding, scenario_file=str(file))

    return replace(verdict, commits=[offer(finding) for finding in verdict.commits])


def findings_of(stage: Stage) -> list[Finding]:
    """One for each carried commit. It has no evidence unless the gate traced the stage as it is now."""
    carry, verdict = load(stage.folder), load_verdict(stage)
    if carry is None:
        return []
    efforts = load_efforts(stage.folder).commits
    current = verdict and stage.clone.is_dir() and verdict.binding.get("commit") == commit_digest(stage)
    findings = findings_in(verdict.report) if verdict and current else ()
    # That a partial run did not reach a commit says nothing about it.
    is_partial = verdict and verdict.report.get("complete") is False
    found = {
        each.sha: each
        for each in findings
        if each.proof or not (is_partial and each.evidence == Evidence.UNREACHED)
    }
    return [
        found.get(short(each.sha)) or _before_the_gate(each, efforts.get(each.sha), carry.head)
        for each in carry.commits
    ]


def _before_the_gate(commit: CarriedCommit, effort: Effort | None, head: str) -> Finding:
    finding = Finding(short(commit.sha), commit.subject, commit.status, tuple(commit.warnings), None, "")
    if not (effort and effort.proof and effort.proof_head == head):
        return finding
    scenarios = (Path(effort.scenario).name,)
    return replace(
        finding, proof=Proof(effort.proof), proof_reason=effort.proof_reason, proof_scenarios=scenarios
    )
