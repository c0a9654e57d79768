"""The options of the `upgrade` verbs."""

from typing import Annotated

import typer

_CARRY, _STAGE, _SWITCH = "Carrying commits", "Environment and state", "Stopping and starting"


def _option(name: str, panel: str, help: str, metavar: str | None = None, min: int | None = None) -> object:
    return typer.Option(name, help=help, rich_help_panel=panel, metavar=metavar, min=min)


To = Annotated[str, typer.Option("--to", metavar="REF", help="A Hermes version, tag, branch or commit.")]
Picks = Annotated[list[str] | None, _option("--pick", _CARRY, "Also carry this commit. Repeatable.", "SHA")]
WithPatches = Annotated[bool, _option("--with-patches", _CARRY, "Also carry hermes-belay's patch series.")]
IncludeDirty = Annotated[bool, _option("--include-dirty", _CARRY, "Carry uncommitted edits as a commit.")]
ExpectCommits = Annotated[
    int | None, _option("--expect-commits", _CARRY, "Stop unless the install carries this many.", "N", 0)
]
Upstream = Annotated[str | None, _option("--upstream", _CARRY, "Where to fetch releases from.", "URL")]
Base = Annotated[str | None, _option("--base", _CARRY, "The upstream commit that yours sit on.", "REF")]
Drop = Annotated[list[str] | None, _option("--drop", _CARRY, "Go on without this commit. Repeatable.", "SHA")]
AcceptAdapted = Annotated[
    bool, _option("--accept-adapted", _CARRY, "Accept the commits that were moved or re-anchored.")
]

AcceptDefaults = Annotated[
    list[str] | None,
    _option("--accept-default", _STAGE, "Take this setting's new default, unpinned. Repeatable.", "KEY"),
]
SlackTeams = Annotated[
    list[str] | None,
    _option("--slack-team", _STAGE, "The workspace id, if no log has it. Also CHANNEL=ID, PROFILE=ID.", "ID"),
]
SkipNode = Annotated[bool, _option("--skip-node", _STAGE, "Keep the old node packages and bundles.")]
RestoreDatabase = Annotated[
    bool, _option("--restore-database", _STAGE, "Put the snapshot of state.db back; for a corrupt one.")
]

ServiceKind = Annotated[
    str | None,
    _option("--service", _SWITCH, "Such as systemd, launchd or process. Default: detected.", "KIND"),
]
StopCommand = Annotated[
    str | None, _option("--stop-command", _SWITCH, "Stops the gateway; {profile} is filled in.", "SHELL")
]
StartCommand = Annotated[
    str | None, _option("--start-command", _SWITCH, "Starts the gateway and returns.", "SHELL")
]
IdleTimeout = Annotated[
    float, _option("--idle-timeout", _SWITCH, "How long to wait for turns to end.", "SECONDS", 0)
]
Interrupt = Annotated[bool, _option("--interrupt", _SWITCH, "When that wait runs out, stop all the same.")]
StartTimeout = Annotated[
    float, _option("--start-timeout", _SWITCH, "How long the gateway has to connect.", "SECONDS", 1)
]
Soak = Annotated[float, _option("--soak", _SWITCH, "How long it must then stay up.", "SECONDS", 0)]
