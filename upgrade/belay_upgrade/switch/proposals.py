"""A cutover or a rollback that has been checked and not begun, for the operator to agree to."""

from collections.abc import Iterator
from dataclasses import dataclass

from belay_upgrade.carry import short
from belay_upgrade.carry.deploy import mend
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import running_gateway
from belay_upgrade.staging.review import review
from belay_upgrade.staging.stage import Stage
from belay_upgrade.switch import preflight
from belay_upgrade.switch.fleet import Control, find_bots
from belay_upgrade.switch.holds import why_not_held
from belay_upgrade.switch.journal import Journal, ManagedGateway, Phase, Step
from belay_upgrade.switch.runner import begin_rollback, needs_the_old_database
from belay_upgrade.waiting import Timeouts


@dataclass(frozen=True)
class Proposal:
    stage: Stage
    journal: Journal

    def describe(self) -> list[str]:
        carry, forward = self.stage.carry, self.journal.phase is Phase.CUTTING_OVER
        ends = [
            f"{carry.from_version} ({short(carry.old_head)})",
            f"{carry.to_version} ({short(carry.head)})",
        ]
        start, goal = ends if forward else ends[::-1]
        verb = "Cut over" if forward else "Roll back"
        details = [*self._gateways(), *(review(self.stage) if forward else self._restores())]
        return [
            f"{verb} {self.stage.checkout} from Hermes {start} to {goal}:",
            *(f"  {line}" for line in details),
        ]

    def _gateways(self) -> Iterator[str]:
        for bot in self.journal.bots:
            platforms = ", ".join(bot.platforms) or "no platform"
            yield f"restart profile {bot.profile.name} ({bot.service.describe()}; {platforms})"
            yield from (f"  {caveat}" for caveat in bot.service.caveats(bot.profile))
            yield from (f"  {line}" for line in self._messages(bot))
        yield "refuse `hermes update` while the checkout has commits of its own"
        if not self.journal.bots:
            yield "no gateway is running, so none is started or checked"

    def _messages(self, bot: ManagedGateway) -> Iterator[str]:
        if why := why_not_held(self.stage, bot.profile):
            yield f"messages are NOT held and requests not paused, because {why}"
            yield "so it waits for an idle moment, and a message sent during the restart can go unanswered"
            return
        yield "hold its Slack messages and pause its requests, until the gateway is back"
        if others := [platform for platform in bot.platforms if platform != "slack"]:
            yield f"messages on {', '.join(others)} are not held"

    def _restores(self) -> Iterator[str]:
        yield "restore the code, the environment, the config and the Slack thread keys"
        if self.journal.restore_database:
            yield "replace state.db with the snapshot: the bot forgets all messages since the cutover"
        else:
            yield "keep every message written since the cutover"


def way_back(stage: Stage) -> str:
    if stage.is_one_way:
        return "`hermes-belay upgrade rollback --restore-database` goes back, and forgets the messages since."
    return "`hermes-belay upgrade rollback` goes back, and keeps the messages written since."


def propose_cutover(stage: Stage, control: Control, timeouts: Timeouts) -> Proposal:
    preflight.require_operator(stage)
    preflight.require_fresh(stage)
    preflight.require_disk_space(stage)
    return Proposal(stage, Journal(Phase.CUTTING_OVER, find_bots(stage.install, control), timeouts))


def propose_rollback(
    stage: Stage, journal: Journal, control: Control, timeouts: Timeouts, *, restore_database: bool
) -> Proposal:
    preflight.require_operator(stage)
    _mend_if_cut_short(stage, journal)
    # A rollback that was called off has left its own choice in the journal.
    journal.restore_database = restore_database or (journal.restore_database and journal.is_open)
    if needs_the_old_database(stage, journal) and not journal.restore_database:
        raise NeedsOperator(
            f"Hermes {stage.carry.from_version} cannot go on with the database that {stage.carry.to_version} "
            "has used; add --restore-database, and the bot forgets all messages since the cutover"
        )
    if journal.code_touched:
        preflight.require_rollback_possible(stage, restoring_database=journal.restore_database)
    # A gateway that is only starting has connected nothing yet, so an open journal knows better.
    journal.bots = find_bots(stage.install, control, journal.bots, afresh=not journal.is_open)
    journal.patience = timeouts
    journal.failure = None
    begin_rollback(stage, journal)
    return Proposal(stage, journal)


def propose_resuming(stage: Stage, journal: Journal, control: Control, *, accept: bool = False) -> Proposal:
    preflight.require_operator(stage)
    _mend_if_cut_short(stage, journal)
    if accept and journal.step not in (Step.START, Step.VERIFY, Step.SOAK):
        raise BadInput(f"the install is only half switched, at {journal.step}; leave out --accept")
    expected = {bot.profile: bot.platforms for bot in journal.bots}
    journal.bots = find_bots(stage.install, control, journal.bots, afresh=accept)
    for bot in list(journal.bots) if accept else []:
        if not running_gateway(bot.profile.home):
            journal.bots.remove(bot)
            journal.notes.append(f"Accepted: the gateway of profile {bot.profile.name} is not running.")
        elif missing := sorted(set(expected.get(bot.profile, ())) - set(bot.platforms)):
            journal.notes.append(f"Accepted: profile {bot.profile.name} is without {', '.join(missing)}.")
    return Proposal(stage, journal)


def _mend_if_cut_short(stage: Stage, journal: Journal) -> None:
    if journal.is_open and journal.code_touched:
        mend(stage.carry)
