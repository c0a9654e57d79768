"""What `upgrade check` last found, and whether it still runs."""

import time

from belay_upgrade.check.record import State, last_result, standing_result
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import Hermes

_STALE_DAYS = 8
_UNAWARE = "A new release of Hermes would go unnoticed."


def upgrade_check(hermes: Hermes) -> Results:
    if not (hermes.is_at_hand and (last := last_result(hermes.install.home))):
        return
    days = int((time.time() - last.checked_at) / 86_400)
    if last.unreachable:
        message = f"The last `upgrade check` did not reach upstream: {last.unreachable}."
        yield Finding("upgrade-check-stale", Severity.WARNING, message, _UNAWARE, "Run it by hand.")
    elif days >= _STALE_DAYS:
        message = f"`upgrade check` last ran {days} days ago."
        fix = "Schedule `hermes-belay upgrade check`, or look at why its job fails."
        yield Finding("upgrade-check-stale", Severity.WARNING, message, _UNAWARE, fix)
    if not (result := standing_result(hermes.install.home)) or result.state is State.UNREACHABLE:
        return
    if result.state is not State.CURRENT:
        is_obstacle = result.state in (State.CONFLICT, State.GATE_FAILED, State.BLOCKED)
        why = "`upgrade check` found this. The bot runs as it did."
        fix = "`hermes-belay upgrade status` shows the next step."
        yield Finding(
            "upgrade-check", Severity.WARNING if is_obstacle else Severity.INFO, result.sentence, why, fix
        )
    elif not last.unreachable and days < _STALE_DAYS:
        yield Passed("upgrade-check", result.sentence)
