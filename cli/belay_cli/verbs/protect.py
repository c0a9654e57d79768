"""`protect`."""

from dataclasses import asdict
from typing import Annotated

import typer

from belay_cli import options, output

Off = Annotated[
    bool, typer.Option("--off", help="Allow `hermes update` until the next `protect`, `enable` or cutover.")
]
Forget = Annotated[
    bool,
    typer.Option("--forget-missing", help="Stop reporting the commits that have gone."),
]


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: hermes-belay protect --off")(protect)


def protect(
    off: Off = False,
    forget: Forget = False,
    home: options.Home = None,
    checkout: options.Checkout = None,
    python: options.Python = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Refuse `hermes update` and Slack's `!update` while the install has commits of its own."""
    from belay_upgrade.carry import carried
    from belay_upgrade.errors import BadInput
    from belay_upgrade.install import changing, find_install
    from belay_upgrade.protection import Protection, forget_missing, missing
    from belay_upgrade.upgrades import Upgrades

    install = find_install(options.resolve_home(home), checkout, python)
    if not (protection := Protection.of(install)):
        raise BadInput(f"{install.python} runs no git checkout, so there are no commits to protect")
    with changing(install.home):
        Upgrades(install.home).require_at_rest()
        commits = carried(protection.checkout).commits
        forgotten = missing(protection.checkout) if forget else []
        plan = [f"Forget {commit}" for commit in forgotten]
        if off and commits:
            plan += ["Allow `hermes update`, which takes these out:", *(f"  {each}" for each in commits)]
        if plan:
            output.confirm(plan, yes=yes)
        if forget:
            forget_missing(protection.checkout)
        if off:
            protection.switch_off()
        else:
            protection.switch_on()
    if as_json:
        lists = {"commits": [*map(asdict, commits)], "forgotten": [*map(asdict, forgotten)]}
        output.print_json({"protected": not off, **lists})
    elif off:
        output.say("`hermes update` is allowed. `hermes-belay protect` refuses it again.", "yellow")
    else:
        output.say(
            f"`hermes update` is refused while the install has commits of its own ({len(commits)} now)."
        )
