"""Where an upgrade stands, from the records and from looking. It changes nothing and needs no venv."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from belay_upgrade import carry as carrying
from belay_upgrade.check.record import standing_result
from belay_upgrade.errors import BadInput, NeedsOperator, cause_and_way_out
from belay_upgrade.git import GitFailed
from belay_upgrade.install import Profile, find_profiles, running_gateway
from belay_upgrade.install.discovery import checkout_in
from belay_upgrade.install.lock import gives_way, is_changing
from belay_upgrade.install.version import source_version
from belay_upgrade.protection import missing
from belay_upgrade.staging.commits import findings_of
from belay_upgrade.staging.review import left_stashes, review
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import load_verdict
from belay_upgrade.switch.preflight import require_fresh
from belay_upgrade.switch.proposals import way_back
from belay_upgrade.upgrades import Upgrade, Upgrades, drift
from belay_upgrade.watch.health import connected_platforms, why_unhealthy

_WAIT = "Another hermes-belay command is at work; wait for it."
_CHECKING = "`upgrade check` is at work, and gives way to any command of yours."
_REVIEWED = ("loss", "staged", "gate_failed", "ready", "rolled_back")
_NEXT = {
    "none": "`hermes-belay upgrade plan --to latest` shows what an upgrade would do.",
    "staging": "Run `hermes-belay upgrade continue`, or drop the stage with `hermes-belay upgrade abort`.",
    "conflict": "Resolve the conflict in the staged clone, then run `hermes-belay upgrade continue`.",
    "ready": "Run `hermes-belay upgrade cutover`.",
    "cutting_over": "Finish with `hermes-belay upgrade continue`, or go back with `upgrade rollback`.",
    "rolling_back": "Finish with `hermes-belay upgrade continue`.",
    "rolled_back": "`hermes-belay upgrade cutover` tries again; `upgrade abort` drops the stage.",
}


@dataclass(frozen=True)
class GatewayStatus:
    profile: str
    pid: int | None
    platforms: list[str]
    problem: str | None


def status_of(home: Path) -> dict[str, Any]:
    upgrades = Upgrades(home)
    upgrade = upgrades.unfinished or upgrades.latest
    journal = upgrade.journal if upgrade else None
    state, obstacle = _state(upgrade)
    expected = {bot.profile.name: bot.platforms for bot in journal.bots} if journal else {}
    gateways = [_gateway(profile, expected.get(profile.name, [])) for profile in find_profiles(home)]
    under_way = is_changing(home)
    checkout = upgrade.stage.checkout if upgrade else checkout_in(home)
    return {
        "state": state,
        "step": journal.step if journal else None,
        "under_way": under_way,
        **(_versions(upgrade.stage) if upgrade else {}),
        "commits": [finding.to_json() for finding in findings_of(upgrade.stage)] if upgrade else [],
        "review": review(upgrade.stage) if upgrade and state in _REVIEWED else [],
        "failure": journal.failure if journal else None,
        "obstacle": obstacle,
        "drift": drift(home),
        "check": check.to_json() if (check := standing_result(home)) else None,
        **_left_by_updates(None if upgrades.unfinished else checkout),
        "gateways": [asdict(gateway) for gateway in gateways],
        "next": _wait(home) if under_way else _next(upgrade, state, obstacle),
    }


def _left_by_updates(checkout: Path | None) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {"missing_commits": [], "left_in_stashes": []}
    if checkout:
        with suppress(BadInput, GitFailed):  # the rest of the status is needed most when git is broken
            found["missing_commits"] = [
                {"sha": each.sha, "subject": each.subject} for each in missing(checkout)
            ]
            found["left_in_stashes"] = left_stashes(checkout)
    return found


def _wait(home: Path) -> str:
    return _CHECKING if gives_way(home) else _WAIT


def _next(upgrade: Upgrade | None, state: str, obstacle: str | None) -> str:
    if upgrade and state == "live":
        return way_back(upgrade.stage)
    return _NEXT[state] if obstacle is None else cause_and_way_out(obstacle)[1]


def _state(upgrade: Upgrade | None) -> tuple[str, str | None]:
    """Its name, and what would make a cutover refuse."""
    if upgrade is None:
        return "none", None
    if upgrade.journal:
        return upgrade.journal.phase.value, _obstacle(upgrade.stage) if upgrade.is_pending else None
    stage, carry = upgrade.stage, carrying.load(upgrade.stage.folder)
    if carry and carry.conflict:
        return "conflict", None
    if not (carry and carry.complete and stage.rehearsals):
        return "staging", None
    if obstacle := _obstacle(stage):
        if stage.unaccepted_losses:
            return "loss", obstacle
        verdict = load_verdict(stage)
        failed = verdict and not verdict.passed and not verdict.outdated_by(stage)
        return "gate_failed" if failed else "staged", obstacle
    return "ready", None


def _obstacle(stage: Stage) -> str | None:
    try:
        require_fresh(stage)
    except (BadInput, NeedsOperator) as refusal:
        return str(refusal)
    return None


def _versions(stage: Stage) -> dict[str, object]:
    carry = carrying.load(stage.folder)
    return {
        "from": carry.from_version if carry else None,
        "to": carry.to_version if carry else None,
        "stage_dir": str(stage.folder),
        "checkout": str(stage.checkout),
        "checkout_version": source_version(stage.checkout),
        "checkout_commit": _head(stage.checkout),
    }


def _head(checkout: Path) -> str | None:
    with suppress(BadInput):  # after a power cut, until the switch is taken up again
        return carrying.head_of(checkout)
    return None


def _gateway(profile: Profile, expected: list[str]) -> GatewayStatus:
    gateway = running_gateway(profile.home)
    platforms = connected_platforms(profile, gateway) if gateway else []
    problem = why_unhealthy(profile, {*expected, *platforms})
    return GatewayStatus(profile.name, gateway.pid if gateway else None, platforms, problem)
