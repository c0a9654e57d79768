"""Lists the upgrades of one home: which is being staged, which is live, and which can be removed."""

from dataclasses import dataclass
from pathlib import Path

from belay_upgrade import carry as carrying
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.staging.stage import Stage, find_stages, remove_leftovers
from belay_upgrade.switch.journal import Journal, Phase, load_journal

# The rollback target, and the one before it, which is live again after a rollback.
_DEPLOYED_KEPT = 2


@dataclass(frozen=True)
class Upgrade:
    stage: Stage
    journal: Journal | None

    @property
    def is_pending(self) -> bool:
        """A pending upgrade is not in production, and not on its way in or out."""
        return self.journal is None or self.journal.phase is Phase.ROLLED_BACK


class Upgrades:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.all = [Upgrade(stage, load_journal(stage)) for stage in find_stages(home)]

    @property
    def latest(self) -> Upgrade | None:
        return self.all[-1] if self.all else None

    @property
    def switched(self) -> Upgrade | None:
        """Returns the latest upgrade for which a cutover was begun."""
        return next((upgrade for upgrade in reversed(self.all) if upgrade.journal), None)

    @property
    def unfinished(self) -> Upgrade | None:
        """Returns the upgrade whose cutover or rollback is under way or was cut short."""
        return next((upgrade for upgrade in self.all if upgrade.journal and upgrade.journal.is_open), None)

    @property
    def pending(self) -> Stage | None:
        return self.latest.stage if self.latest and self.latest.is_pending else None

    @property
    def deployed(self) -> list[Stage]:
        """The last of these stages is live."""
        return [each.stage for each in self.all if each.journal and each.journal.phase is Phase.LIVE]

    def require_at_rest(self) -> None:
        if self.unfinished and (journal := self.unfinished.journal):
            what = "cutover" if journal.phase is Phase.CUTTING_OVER else "rollback"
            raise NeedsOperator(
                f"a {what} was cut short at {journal.step}; finish it with `hermes-belay upgrade continue`, "
                "or go back with `hermes-belay upgrade rollback`",
                {"state": journal.phase, "step": journal.step},
            )

    def require_pending(self) -> Stage:
        self.require_at_rest()
        if self.pending is None:
            raise BadInput("no upgrade is staged; begin with `hermes-belay upgrade run --to VERSION`")
        return self.pending

    def require_target(self) -> str:
        """What the upgrade that is not finished goes to."""
        stage = self.unfinished.stage if self.unfinished else self.pending
        if stage is None:
            raise BadInput("no upgrade is under way; name a release with --to VERSION")
        return stage.request.to if stage.request else stage.carry.to_version

    def prune(self) -> None:
        """Removes the stages, snapshots and parked environments that nothing can use any more."""
        superseded = [upgrade.stage for upgrade in self.all[:-1] if upgrade.is_pending]
        for stage in [*superseded, *self.deployed[:-_DEPLOYED_KEPT]]:
            stage.remove()
        remove_leftovers(self.home)


def drift(home: Path) -> str | None:
    """Returns a warning if the checkout no longer holds what the last cutover deployed."""
    upgrades = Upgrades(home)
    return (
        carrying.drift(upgrades.deployed[-1].carry) if upgrades.deployed and not upgrades.unfinished else None
    )
