"""Options that choose profiles, sessions and turns."""

from pathlib import Path
from typing import Annotated

import typer

Profiles = Annotated[
    list[str] | None, typer.Option("--profile", help="Only this profile; can be repeated. Default: all.")
]
Platform = Annotated[
    str | None, typer.Option("--platform", help="Only this platform, such as slack or cron.")
]
Since = Annotated[
    str | None,
    typer.Option("--since", help="From this local time on: 2026-07-30, 2026-07-30T14:00, 12h, 7d."),
]
Until = Annotated[str | None, typer.Option("--until", help="Up to this time; a day named here is included.")]
Session = Annotated[str | None, typer.Option("--session", help="Only this Hermes session, by its id.")]


def profile_homes(home: Path, names: list[str] | None) -> dict[str, Path]:
    from belay_upgrade.enable import chosen_profiles

    return {profile.name: profile.home for profile in chosen_profiles(home, names or ())}


def profile_filter(home: Path, names: list[str] | None) -> list[str]:
    """Empty when none was chosen, so that the turns of a profile since deleted still show."""
    return list(profile_homes(home, names)) if names or home.parent.name == "profiles" else []
