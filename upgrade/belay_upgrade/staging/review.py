"""All that a cutover asks the operator to accept, on one screen. `stage` and `status` show the same lines."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from belay_regression.gate import Evidence, Finding, Proof
from belay_upgrade.carry.checkout import some
from belay_upgrade.git import Git, short
from belay_upgrade.losses import is_accepted
from belay_upgrade.rehearsal import Rehearsal
from belay_upgrade.staging.commits import findings_of
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import standing_verdict

_VALUE_CHARACTERS = 60
_UPDATE_STASH = "hermes-update-autostash"


def review(stage: Stage) -> list[str]:
    sections = {
        "Commits": _commits(stage),
        "Gate": _gate(stage),
        "Settings": settings_in(stage.rehearsals or {}),
        "Files and packages": _files(stage),
        "Lost": _losses(stage),
    }
    screen = []
    for title, section in sections.items():
        if lines := list(section):
            screen += [f"{title}:", *(f"  {line}" for line in lines)]
    return screen


def left_stashes(checkout: Path) -> list[str]:
    """`hermes update` stashes uncommitted edits, and leaves them there if they do not apply afterwards."""
    stashes = Git(checkout).answer("stash", "list", "--format=%gd %gs").splitlines()
    return [
        f"An earlier `hermes update` left edits in {name}. A stash is not carried; "
        f"`git stash show -p {name}` in the checkout shows them."
        for name in (line.split()[0] for line in stashes if _UPDATE_STASH in line)
    ]


def _commits(stage: Stage) -> Iterator[str]:
    carry, findings = stage.carry, findings_of(stage)
    reasons = {short(commit.sha): commit.how[:2] for commit in carry.proposed}
    for finding in findings:
        yield finding.title
        yield from (f"    {line}" for line in reasons.get(finding.sha, ()))
        yield from (f"    {line}" for line in _remarks(finding))
    if any(finding.scenario_file for finding in findings):
        yield f"Only its own scenario proves a commit. Drafts to fill in are in {stage.folder / 'scenarios'}."
    if carry.commits and stage.diffs.exists():
        to_read = f"Read what was adapted{' or proposed' * bool(carry.proposed)}"
        yield f"{to_read if carry.adapted else 'What changed in them is'} in {stage.diffs}."
    yield from map(str, carry.added_fixes)
    yield from (f"Known problem: {problem.message}" for problem in carry.problems)
    yield from carry.notes


def _remarks(finding: Finding) -> Iterator[str]:
    if finding.evidence == Evidence.CHANGED or finding.proof == Proof.BROKEN:
        yield from finding.details
        return
    yield from finding.proof_lines
    if finding.evidence and finding.proof != Proof.PROVEN:
        yield finding.reason
    yield from (f"warning: {warning}" for warning in finding.warnings)


def _gate(stage: Stage) -> Iterator[str]:
    if verdict := standing_verdict(stage):
        yield verdict.headline
        for result in verdict.blocking:
            yield f"{result.name} blocks ({result.note})." if result.note else f"{result.name} blocks."
        yield from (f"{name} is waived: {why}" for name, why in verdict.waivers.items())
        failing = [each for each in verdict.scenarios if not (each.candidate.passed or each.required)]
        yield from _listed("Failing, and no worse than today", (each.name for each in failing))
        yield from (f"Left out: {reason}." for reason in verdict.left_out)


def settings_in(rehearsals: Mapping[str, Rehearsal]) -> Iterator[str]:
    """A line names its profiles, unless it holds for all."""
    profiles = defaultdict[str, list[str]](list)
    for name, rehearsal in rehearsals.items():
        for line in _settings_of(rehearsal):
            profiles[line].append(name)
    for line, names in profiles.items():
        yield line if len(names) == len(rehearsals) else f"In {', '.join(names)}: {line}"


def _settings_of(rehearsal: Rehearsal) -> Iterator[str]:
    pinned = {each.key: each for each in rehearsal.defaults if each.pinned}
    lists = {
        "Pinned to today's value, unless you add --accept-default KEY": (
            f"{each.key} {brief(each.old)} (not {brief(each.new)})" for each in pinned.values()
        ),
        "New defaults": (
            f"{each.key} {brief(each.new)} (was {brief(each.old)})"
            for each in rehearsal.defaults
            if each.in_use and not each.pinned
        ),
        "Written by Hermes's migration": (
            f"{each.name} {'removed' if each.after is None else brief(each.after)}"
            for each in rehearsal.changes
            if each.name not in pinned
        ),
    }
    for title, items in lists.items():
        yield from _listed(title, items)
    yield from rehearsal.notes


def _files(stage: Stage) -> Iterator[str]:
    if stage.build:
        if carried := [f"{edit.name} ({edit.kind})" for edit in stage.build.carried_edits]:
            yield f"Changes made by hand in the venv are carried over: {some(carried, 8)}."
        yield from stage.build.notes
    yield from left_stashes(stage.checkout)


def _losses(stage: Stage) -> Iterator[str]:
    for loss in stage.losses:
        accepted = "accepted" if is_accepted(loss.name, stage.choices.accepted_losses) else "NOT ACCEPTED"
        yield f"{loss.name} ({accepted}): {loss.why}."
    if stage.build and stage.build.losses and stage.saved_edits.exists():
        yield f"Your files are saved in {stage.saved_edits}, each with its difference from the new one."


def _listed(title: str, items: Iterable[str]) -> Iterator[str]:
    if text := ", ".join(items):
        yield f"{title}: {text}."


def brief(value: object) -> str:
    """Keeps the end too: that is where two versions of an image or a model differ."""
    text, half = json.dumps(value, ensure_ascii=False), _VALUE_CHARACTERS // 2
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[:half]}...{text[-half:]}"
