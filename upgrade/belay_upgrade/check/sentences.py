"""The one thing that a check says about its stage."""

from collections import Counter

from belay_regression.gate import Verdict
from belay_upgrade.carry import Carry, Status, short
from belay_upgrade.carry.checkout import some
from belay_upgrade.staging.stage import Stage

_SUBJECT_CHARACTERS = 60


def ready(carry: Carry) -> str:
    fixes = {fix.sha for fix in carry.added_fixes}
    fates = Counter(commit.status for commit in carry.commits if commit.sha not in fixes)
    count = fates.total() - fates[Status.ABSORBED]
    carried = f"{count} commit{'s' * (count != 1)} carried"
    if carry.adapted:
        carried += f" ({len(carry.adapted)} adapted, for you to read)"
    parts = [carried] * bool(count)
    parts += [f"{fates[Status.ABSORBED]} now in the release"] * bool(fates[Status.ABSORBED])
    facts = ", ".join([*parts, "gate passed"])
    return f"Hermes {carry.to_version} is ready: {facts}; run `hermes-belay upgrade cutover`."


def conflict(carry: Carry) -> str:
    commit = carry.conflict
    assert commit
    subject = commit.subject[:_SUBJECT_CHARACTERS] + "..." * (len(commit.subject) > _SUBJECT_CHARACTERS)
    return (
        f"Hermes {carry.to_version} is out, but commit {short(commit.sha)} ({subject}) conflicts with it; "
        "`hermes-belay upgrade run` shows where, and goes on once you have resolved it."
    )


def loss(stage: Stage) -> str:
    first, more = stage.losses[0], len(stage.losses) - 1
    return (
        f"Hermes {stage.carry.to_version} passed the gate, but needs you to accept a loss "
        f"({first.name}: {first.why}){f' and {more} more' * bool(more)}; see `hermes-belay upgrade status`."
    )


def gate_failed(carry: Carry, verdict: Verdict) -> str:
    names = [each.name for each in verdict.blocking] + [
        each.name for each in verdict.commits if each.blocking
    ]
    return (
        f"Hermes {carry.to_version} is out, but it failed the gate ({some(names, 3)}); "
        "see `hermes-belay upgrade status`, or play it again with `upgrade check --fresh`."
    )
