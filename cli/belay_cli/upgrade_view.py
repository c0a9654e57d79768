"""Prints stages, switches and the status, and turns the unfinished ones into exit status 1."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from belay_cli import carry_view, gate_view
from belay_cli.output import counted, print_table, say
from belay_regression.gate.verdict import Finding, Verdict, findings_in
from belay_upgrade.carry import short
from belay_upgrade.errors import NeedsOperator, cause_and_way_out
from belay_upgrade.rehearsal import Rehearsal
from belay_upgrade.staging.commits import findings_of
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch.journal import Phase
from belay_upgrade.upgrades import Upgrade

_VALUE_CHARACTERS = 40
_PINNED = "pinned to old"


def report_stage(stage: Stage, *, as_json: bool, verbose: bool = False) -> dict[str, Any]:
    carry, rehearsals = stage.carry, stage.rehearsals or {}
    document = carry.to_json() | {
        "state": "conflict" if carry.conflict else "staged",
        "stage_dir": str(stage.folder),
        "notes": [*carry.notes, *(stage.build.notes if stage.build else [])],
        "profiles": {name: asdict(rehearsal) for name, rehearsal in rehearsals.items()},
    }
    if not as_json:
        _show_stage(stage, verbose=verbose)
    if carry.conflict:
        raise NeedsOperator(
            f"{short(carry.conflict.sha)} ({carry.conflict.subject}) conflicts in "
            f"{', '.join(dict.fromkeys(collision.path for collision in carry.conflict.collisions))}; "
            f"resolve it in {carry.clone}, then run `hermes-belay upgrade continue`",
            document,
        )
    return document


def report_gate(
    verdict: Verdict, earlier: Mapping[str, Any], *, as_json: bool, verbose: bool = False
) -> dict[str, Any]:
    report = verdict.to_json()
    document = {**earlier, "gate": report, "verdict": report["verdict"], "scenarios": report["scenarios"]}
    document["commits"] = with_evidence(earlier["commits"], verdict.commits)
    if not as_json:
        gate_view.show(verdict, verbose=verbose)
    if not verdict.passed:
        raise NeedsOperator(
            "the stage failed the gate, and production is untouched; commit a fix in the staged clone and "
            f"run `hermes-belay gate`, accept it with {gate_view.waiver_example(verdict)}, "
            "or drop the stage with `hermes-belay upgrade abort`",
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
    for gateway in status["gateways"]:
        healthy = (
            f"is running as process {gateway['pid']} ({', '.join(gateway['platforms']) or 'no platform'})"
        )
        say(f"Gateway of profile {gateway['profile']} {gateway['problem'] or healthy}")
    gate_view.show_commits(findings_in(status))
    refusal, _ = cause_and_way_out(status["obstacle"] or "")  # its way out is the next step
    troubles = {
        "The cutover failed": status["failure"],
        "A cutover would refuse": refusal,
        "Drift": status["drift"],
    }
    for label, trouble in troubles.items():
        if trouble:
            say(f"{label}: {trouble}", "yellow")
    if lost := status["left_in_backups"]:
        say("`hermes update` has taken these commits out, and keeps them for 30 days:", "yellow")
        for commit in lost:
            say(f"  {short(commit['sha'])} {commit['subject']}")
        say("Bring each back with `git cherry-pick` in the checkout.")
    say(status["next"])


def _show_stage(stage: Stage, *, verbose: bool) -> None:
    carry_view.show(stage.carry)
    if stage.build:
        carry_view.show_range_diff(stage.carry)
        for note in stage.build.notes:
            say(note)
    for name, rehearsal in (stage.rehearsals or {}).items():
        _show_rehearsal(name, rehearsal)
    show_defaults(stage.rehearsals or {}, verbose=verbose)


def _show_rehearsal(name: str, rehearsal: Rehearsal) -> None:
    say()
    say(f"Profile {name}", "bold")
    say(
        f"Rehearsed on a copy: {rehearsal.messages} messages kept, "
        f"{rehearsal.rekeyed} of {rehearsal.routes} conversations re-keyed."
    )
    for note in rehearsal.notes:
        say(note, "yellow")


def show_defaults(rehearsals: Mapping[str, Rehearsal], *, verbose: bool) -> None:
    """Each change has one row, which names its profiles unless it is for all."""
    profiles, unused = defaultdict[tuple[str, ...], list[str]](list), set[str]()
    for name, rehearsal in rehearsals.items():
        for default in rehearsal.defaults:
            if default.in_use or default.pinned or verbose:
                fate = _PINNED if default.pinned else "new"
                profiles[default.key, _brief(default.old), _brief(default.new), fate].append(name)
            else:
                unused.add(default.key)
    rows = [
        (*row[:-1], row[-1] + ("" if len(names) == len(rehearsals) else f", in {', '.join(names)}"))
        for row, names in sorted(profiles.items(), key=lambda item: item[0][-1] != _PINNED)
    ]
    if rows:
        print_table(["default that changes", "old", "new", "after the cutover"], rows)
    if unused := unused - {row[0] for row in rows}:
        say(f"Not listed without --verbose: {counted(len(unused), 'default')} of unused platforms.")
    if any(row[-1] == _PINNED for row in profiles):
        say("To take a new default: `hermes-belay upgrade continue --accept-default KEY`.")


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
        say("To go back: `hermes-belay upgrade rollback`. `hermes update` would discard your commits.")
    else:
        say(f"Hermes {carry.from_version} is live.{downtime}", "green")
        say("The stage is kept: `hermes-belay upgrade status` says how to retry; `upgrade abort` drops it.")


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _VALUE_CHARACTERS else f"{text[:_VALUE_CHARACTERS]}..."
