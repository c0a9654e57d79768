"""Turns the `upgrade` options, and the operator's answers, into what the library takes."""

import sys
from pathlib import Path

from belay_cli import output
from belay_cli.gate_request import parse_waivers
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import find_install, root_home
from belay_upgrade.install.version import source_version
from belay_upgrade.layouts import require_checkout
from belay_upgrade.operations import Switching
from belay_upgrade.services import KINDS, Commands
from belay_upgrade.staging.stage import Choices, Run
from belay_upgrade.switch.fleet import Control
from belay_upgrade.switch.journal import Phase
from belay_upgrade.switch.proposals import Proposal
from belay_upgrade.threads import parse_teams
from belay_upgrade.waiting import Timeouts


def checkout_of(home: Path, checkout: Path | None, python: Path | None) -> Path:
    """For `plan`, which needs only git: a checkout with no environment will do."""
    likely = (checkout or root_home(home) / "hermes-agent").expanduser().absolute()
    try:
        return require_checkout(find_install(home, checkout, python))
    except BadInput:
        if python is None and source_version(likely):
            return likely
        raise


def choices(
    accept_defaults: list[str] | None,
    accept_losses: list[str] | None,
    slack_teams: list[str] | None,
    skip_node: bool,
) -> Choices:
    defaults, losses = (tuple(sorted({*names})) for names in (accept_defaults or (), accept_losses or ()))
    if not all(name.strip("/ ") for name in losses):
        raise BadInput("--accept-loss needs the name of a setting or a file; `upgrade status` lists them")
    return Choices(defaults, parse_teams(slack_teams or ()), skip_node, losses)


def run_with(control: Control, timeouts: Timeouts, waivers: list[str] | None) -> Run:
    commands = (control.commands.stop_command, control.commands.start_command) if control.commands else None
    return Run(control.kind, commands, timeouts, parse_waivers(waivers or ()))


def control_of(run: Run) -> Control:
    return Control(run.service, Commands(*run.commands) if run.commands else None)


def control(kind: str | None, stop_command: str | None, start_command: str | None) -> Control:
    if kind and kind not in KINDS:
        raise BadInput(f"--service {kind} is unknown; choose one of {', '.join(KINDS)}")
    if not (stop_command or start_command):
        return Control(kind)
    if not (stop_command and start_command) or kind:
        raise BadInput("give --stop-command and --start-command together, and without --service")
    return Control(commands=Commands(stop_command, start_command))


def switching(control: Control, timeouts: Timeouts, *, yes: bool, accept_adapted: bool = True) -> Switching:
    def agree(proposal: Proposal) -> None:
        """The screen names the adapted commits, so an answer at the terminal accepts them too."""
        adapted = proposal.stage.carry.adapted if proposal.journal.phase is Phase.CUTTING_OVER else []
        output.confirm(proposal.describe(), yes=yes)
        if adapted and yes and not accept_adapted:
            kind = "adapted or proposed" if proposal.stage.carry.proposed else "adapted"
            raise NeedsOperator(
                f"--yes does not accept {output.counted(len(adapted), f'{kind} commit')}, and nothing was "
                f"changed; read {proposal.stage.diffs}, then add --accept-adapted"
            )

    return Switching(agree, control, timeouts)


def require_a_way_to_ask(*, yes: bool) -> None:
    """`run` would otherwise find out only after staging and gating."""
    if not (yes or sys.stdin.isatty()):
        output.confirm([], yes=False)
