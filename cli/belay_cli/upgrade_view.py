"""Prints stages, switches and the status, and turns the unfinished ones into exit status 1."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import datetime
from typing import Any

from belay_cli import carry_view, gate_view
from belay_cli.output import print_table, say
from belay_regression.gate.verdict import Finding, Verdict, findings_in
from belay_upgrade.assist.efforts import load_efforts
from belay_upgrade.carry import CarriedCommit, Status, short
from belay_upgrade.errors import NeedsOperator, cause_and_way_out
from belay_upgrade.staging.commits import findings_of
from belay_upgrade.staging.review import brief, left_stashes, review
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.steps import require_nothing_lost
from belay_upgrade.switch.journal import Phase
from belay_upgrade.switch.proposals import way_back
from belay_upgrade.upgrades import Upgrade

_MOST_COLLISIONS = 6


def report_stage(
    stage: Stage, *, as_json: bool, verbose: bool = False, goes_on: bool = False
) -> dict[str, Any]:
    """If the command `goes_on`, the review is left for the cutover's question."""
    carry, rehearsals = stage.carry, stage.rehearsals or {}
    state = "conflict" if carry.conflict else "loss" if stage.unaccepted_losses else "staged"
    document = carry.to_json() | {
        "state": state,
        "stage_dir": str(stage.folder),
        "notes": [*carry.notes, *(stage.build.notes if stage.build else []), *left_stashes(stage.checkout)],
        "profiles": {name: asdict(rehearsal) for name, rehearsal in rehearsals.items()},
        "losses": [asdict(loss) for loss in stage.losses],
        "assist": asdict(efforts := load_efforts(stage.folder))["commits"],
    }
    if verbose and not as_json:
        _show_everything(stage)
    if carry.conflict and carry.conflict.sha in efforts.superseded:
        left = (each for each in carry.commits if each.status in (Status.CONFLICT, Status.PENDING))
        needless = [short(each.sha) for each in left if each.sha in efforts.superseded]
        raise NeedsOperator(
            f"{short(carry.conflict.sha)} ({carry.conflict.subject}) conflicts, and {carry.to_version} "
            "passes its scenario without it; if that is all that the commit is for, run "
            f"`hermes-belay upgrade continue {' '.join(f'--drop {sha}' for sha in needless)}`, "
            f"or resolve it in {carry.clone}",
            document,
        )
    if carry.conflict:
        if not (as_json or verbose):
            _show_conflict(stage, carry.conflict)
        raise NeedsOperator(
            f"{short(carry.conflict.sha)} ({carry.conflict.subject}) conflicts in "
            f"{', '.join(dict.fromkeys(collision.path for collision in carry.conflict.collisions))}; "
            f"resolve it in {carry.clone}, then run `hermes-belay upgrade continue`",
            document,
        )
    if not as_json and (state == "loss" or not goes_on):
        say(
            f"Hermes {carry.from_version} to {carry.to_version} ({short(carry.target)})",
            "bold",
        )
        _show_review(review(stage))
    try:
        require_nothing_lost(stage)
    except NeedsOperator as stop:
        raise NeedsOperator(str(stop), document) from None
    return document


def report_gate(
    verdict: Verdict, earlier: Mapping[str, Any], *, as_json: bool, verbose: bool = False
) -> dict[str, Any]:
    """A pass is left for the review."""
    document = {
        **earlier,
        "gate": verdict.to_json(),
        "commits": with_evidence(earlier["commits"], verdict.commits),
    }
    if verbose and not as_json:
        gate_view.show(verdict, verbose=True)
    elif not (as_json or verdict.passed):
        gate_view.show_what_blocks(verdict)
    if not verdict.passed:
        raise NeedsOperator(
            f"the stage failed the gate, and production is untouched; commit a fix in {earlier['clone']} and "
            "run `hermes-belay upgrade continue`, or accept the failure by adding "
            f"{gate_view.waiver_example(verdict)} to that",
            document | {"state": "gate_failed"},
        )
    return document


def report_switch(
    upgrade: Upgrade, *, as_json: bool, earlier: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    carry, journal = upgrade.stage.carry, upgrade.journal
    assert journal
    document = {
        **(earlier or {}),
        "state": journal.phase,
        "from": carry.from_version,
        "to": carry.to_version,
        "downtime_seconds": journal.downtime_seconds or 0,
        "profiles_restarted": [bot.profile.name for bot in journal.bots],
        "failure": journal.failure,
        "profiles_held": journal.held,
        "unanswered": [asdict(message) for message in journal.unanswered],
        "commits": with_evidence(carry.to_json()["commits"], findings_of(upgrade.stage)),
        "notes": [*(earlier or {}).get("notes", []), *journal.notes],
    }
    if not as_json:
        _show_switch(upgrade)
    if journal.failure:
        raise NeedsOperator(f"the cutover failed and was rolled back: {journal.failure}", document)
    return document


def with_evidence(commits: Sequence[Mapping[str, Any]], findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """Adds the findings to the commits of a carry's JSON."""
    by_sha = {finding.sha: finding.to_json() for finding in findings}
    return [{**by_sha.get(short(commit["sha"]), {}), **commit} for commit in commits]


def show_status(status: Mapping[str, Any]) -> None:
    versions = f" ({status['from']} to {status['to']})" if status.get("to") else ""
    cut_short = "" if status["under_way"] else ", where it was cut short"
    step = f", at step {status['step']}{cut_short}" if status["step"] else ""
    say(f"Upgrade: {status['state'].replace('_', ' ')}{versions}{step}", "bold")
    if "checkout" in status:
        say(f"Stage: {status['stage_dir']}")
        commit = short(status["checkout_commit"]) if status["checkout_commit"] else "git cannot read it"
        say(f"Checkout: Hermes {status['checkout_version'] or 'of unknown version'} ({commit})")
    if check := status["check"]:
        say(f"Last check ({datetime.fromtimestamp(check['checked_at']):%Y-%m-%d %H:%M}): {check['message']}")
    for gateway in status["gateways"]:
        healthy = (
            f"is running as process {gateway['pid']} ({', '.join(gateway['platforms']) or 'no platform'})"
        )
        say(f"Gateway of profile {gateway['profile']} {gateway['problem'] or healthy}")
    if status["review"]:
        _show_review(status["review"])
    else:
        gate_view.show_commits(findings_in(status))
        for line in status["left_in_stashes"]:
            say(line, "yellow")
    refusal, _ = cause_and_way_out(status["obstacle"] or "")  # its way out is the next step
    troubles = {
        "The cutover failed": status["failure"],
        "A cutover would refuse": refusal,
        "Drift": status["drift"],
    }
    for label, trouble in troubles.items():
        if trouble:
            say(f"{label}: {trouble}", "yellow")
    if lost := status["missing_commits"]:
        say("The checkout has lost these commits, as it does in `hermes update`:", "yellow")
        for commit in lost:
            say(f"  {short(commit['sha'])} {commit['subject']}")
        say("`hermes-belay doctor` gives the command that restores them.")
    say(status["next"])


def _show_review(lines: Sequence[str]) -> None:
    for line in lines:
        say(line, "" if line.startswith(" ") else "bold")


def _show_conflict(stage: Stage, commit: CarriedCommit) -> None:
    report = stage.folder / "conflict.txt"
    with report.open("w", encoding="utf-8") as file, redirect_stdout(file):
        carry_view.show(stage.carry)
    for collision in commit.collisions[:_MOST_COLLISIONS]:
        carry_view.show_collision(collision, with_sides=False)
    if more := commit.collisions[_MOST_COLLISIONS:]:
        say(f"  and {len(more)} more")
    for warning in commit.warnings:
        say(f"  warning: {warning}", "yellow")
    say(f"Both sides of each are in {report}. Production is untouched. Edit the files in this git work tree:")
    say(f"  cd {shlex.quote(str(stage.clone))}")


def _show_everything(stage: Stage) -> None:
    carry_view.show(stage.carry)
    carry_view.show_adapted(stage.carry)
    if stage.build:
        carry_view.show_range_diff(stage.carry)
    for name, rehearsal in (stage.rehearsals or {}).items():
        say()
        say(
            f"Profile {name}, rehearsed on a copy: {rehearsal.messages} messages kept, "
            f"{rehearsal.rekeyed} of {rehearsal.routes} conversations re-keyed."
        )
        rows = [
            (each.key, brief(each.old), brief(each.new), "pinned to old" if each.pinned else "new")
            for each in rehearsal.defaults
        ]
        if rows:
            print_table(["default that changes", "old", "new", "after the cutover"], rows)


def _show_switch(upgrade: Upgrade) -> None:
    carry, journal = upgrade.stage.carry, upgrade.journal
    assert journal
    for note in journal.notes:
        say(note, "yellow")
    if journal.unanswered:
        say(
            "These messages have no answer. Slack retries those that found the bot down, for 5 minutes:",
            "yellow",
        )
    for message in journal.unanswered:
        say(f"  {message.link} {message.user}: {message.text}")
    downtime = f" The gateway was down for {journal.downtime_seconds} s." if journal.downtime_seconds else ""
    if journal.phase is Phase.LIVE:
        say(f"Hermes {carry.to_version} is live, on branch {carry.branch}.{downtime}", "green")
        say(way_back(upgrade.stage))
    else:
        say(f"Hermes {carry.from_version} is live.{downtime}", "green")
        say("The stage is kept: `hermes-belay upgrade status` says how to retry; `upgrade abort` drops it.")
