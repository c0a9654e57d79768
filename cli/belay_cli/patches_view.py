"""Prints what the `patches` verbs found and did."""

import shlex
from pathlib import Path

from belay_cli.output import print_table, say
from belay_upgrade.carry import Applied, BundledPatch, Carried, Commit, Exported, short

_GUESSED = (
    "Commits that you pushed to a fork may be missing; name the upstream commit below them with --base."
)


def show_list(carried: Carried, bundled: list[BundledPatch]) -> None:
    if carried.commits:
        rows = ([short(commit.sha), commit.subject] for commit in carried.commits)
        say(f"On top of upstream's {short(carried.base)}:", "bold")
        print_table(["commit", "subject"], rows)
    else:
        say(f"The install is at upstream's {short(carried.base)}, with no commits of its own.")
    if carried.is_guess:
        say(_GUESSED, "yellow")
    if carried.edited:
        say(f"Uncommitted edits: {', '.join(carried.edited)}", "yellow")
    say("hermes-belay's optional patches:", "bold")
    print_table(["patch", "applied"], ([each.name, "yes" if each.applied else "no"] for each in bundled))
    say("Next: `hermes-belay upgrade plan --to REF` predicts what becomes of your commits.")


def show_exported(exported: Exported) -> None:
    say(f"Saved {len(exported.patches)} patch(es) on {short(exported.base)} in {exported.folder}", "green")
    for path in exported.patches:
        say(f"  {path.name}")
    if exported.is_guess:
        say(_GUESSED, "yellow")
    if exported.left_out:
        say(f"Uncommitted edits are not in them: {', '.join(exported.left_out)}", "yellow")
    say(f"To bring them back: `hermes-belay patches apply {shlex.quote(str(exported.folder))}`.")


def proposal(checkout: Path, commits: list[Commit]) -> list[str]:
    return [
        f"This commits to the live checkout, {checkout}, without a gate:",
        *(f"  {commit.subject}" for commit in commits),
    ]


def show_applied(applied: Applied) -> None:
    for name in applied.already_there:
        say(f"Already in: {name}")
    for commit in applied.commits:
        say(f"Applied as {commit}", "green")
    if applied.commits:
        say("Next: `hermes-belay gate`, then `hermes gateway restart`; a running gateway has the old code.")
    else:
        say("Nothing was changed.")
