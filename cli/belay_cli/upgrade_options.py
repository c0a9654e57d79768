"""The options of the `upgrade` verbs."""

from typing import Annotated

import typer

from belay_cli.options import in_panel

_CARRY, _STAGE, _SWITCH = "Carrying commits", "Environment and state", "Stopping and starting"


_REF = "`latest`, or a Hermes version, tag, branch or commit."
To = Annotated[str, typer.Option("--to", metavar="REF", help=_REF)]
ToOrStaged = Annotated[
    str | None,
    typer.Option("--to", metavar="REF", help=f"{_REF} Default: the staged one."),
]
Picks = Annotated[list[str] | None, in_panel("--pick", _CARRY, "Also carry this commit. Repeatable.", "SHA")]
NoKnownFixes = Annotated[
    bool, in_panel("--no-known-fixes", _CARRY, "Leave out upstream's fixes for the release's known faults.")
]
WithPatches = Annotated[bool, in_panel("--with-patches", _CARRY, "Also carry hermes-belay's patch series.")]
IncludeDirty = Annotated[bool, in_panel("--include-dirty", _CARRY, "Carry uncommitted edits as a commit.")]
ExpectCommits = Annotated[
    int | None, in_panel("--expect-commits", _CARRY, "Stop unless the install carries this many.", "N", 0)
]
Upstream = Annotated[str | None, in_panel("--upstream", _CARRY, "Where to fetch releases from.", "URL")]
Base = Annotated[str | None, in_panel("--base", _CARRY, "The upstream commit that yours sit on.", "REF")]
Drop = Annotated[
    list[str] | None, in_panel("--drop", _CARRY, "Go on without this commit. Repeatable.", "SHA")
]
AcceptAdapted = Annotated[
    bool, in_panel("--accept-adapted", _CARRY, "Accept the commits that are adapted or proposed.")
]
Assist = Annotated[
    bool, in_panel("--assist", _CARRY, "Send code to the bot's model, to port conflicts and prove commits.")
]
AssistCalls = Annotated[
    int, in_panel("--assist-calls", _CARRY, "The most model calls for one commit.", "N", 1)
]
CALLS_A_COMMIT = 60

AcceptDefaults = Annotated[
    list[str] | None,
    in_panel("--accept-default", _STAGE, "Take this setting's new default, unpinned. Repeatable.", "KEY"),
]
AcceptLosses = Annotated[
    list[str] | None,
    in_panel("--accept-loss", _STAGE, "Go on without this setting or file of yours. Repeatable.", "NAME"),
]
SlackTeams = Annotated[
    list[str] | None,
    in_panel(
        "--slack-team", _STAGE, "The workspace id, if no log has it. Also CHANNEL=ID, PROFILE=ID.", "ID"
    ),
]
SkipNode = Annotated[bool, in_panel("--skip-node", _STAGE, "Keep the old node packages and bundles.")]
RestoreDatabase = Annotated[
    bool, in_panel("--restore-database", _STAGE, "Put the snapshot of state.db back; for a corrupt one.")
]
Waivers = Annotated[
    list[str] | None,
    in_panel("--waive", "The gate", "Accept a scenario's failure, or commit/SHA. Repeatable.", "NAME=REASON"),
]

ServiceKind = Annotated[
    str | None,
    in_panel("--service", _SWITCH, "Such as systemd, launchd or process. Default: detected.", "KIND"),
]
StopCommand = Annotated[
    str | None, in_panel("--stop-command", _SWITCH, "Stops the gateway; {profile} is filled in.", "SHELL")
]
StartCommand = Annotated[
    str | None, in_panel("--start-command", _SWITCH, "Starts the gateway and returns.", "SHELL")
]
IdleTimeout = Annotated[
    float, in_panel("--idle-timeout", _SWITCH, "How long to wait for turns to end.", "SECONDS", 0)
]
Interrupt = Annotated[bool, in_panel("--interrupt", _SWITCH, "When that wait runs out, stop all the same.")]
Accept = Annotated[
    bool, in_panel("--accept", _SWITCH, "Close a switch whose gateway lacks a platform, or stays down.")
]
StartTimeout = Annotated[
    float, in_panel("--start-timeout", _SWITCH, "How long the gateway has to connect.", "SECONDS", 1)
]
Soak = Annotated[float, in_panel("--soak", _SWITCH, "How long it must then stay up.", "SECONDS", 0)]
