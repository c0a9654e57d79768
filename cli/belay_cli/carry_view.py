"""Prints a carry: what became of each commit, conflicts with both sides, and diffs to accept."""

import shlex
from typing import TYPE_CHECKING

from rich.text import Text

from belay_cli.output import print_table, say

if TYPE_CHECKING:
    from belay_upgrade.carry import CarriedCommit, Carry, Collision

_STYLES = {
    "kept": "green",
    "resolved": "green",
    "adapted": "yellow",
    "proposed": "yellow",
    "dropped": "yellow",
    "conflict": "red",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_SIDE_LINES = 200
_MOST_COLLISIONS = 8


def show(carry: "Carry") -> None:
    say(
        f"Hermes {carry.from_version} ({carry.base[:10]}) to {carry.to_version} ({carry.target[:10]})", "bold"
    )
    if carry.commits:
        print_table(["commit", "status", "subject"], map(_row, carry.commits))
    else:
        say("The install carries no commits of its own.")
    for commit in carry.commits:
        _show_commit(commit)
    for note in carry.notes:
        say(note)
    for fix in carry.added_fixes:
        say(f"{fix} To decline it, add --no-known-fixes.")
    for problem in carry.problems:
        say(f"Known problem in {carry.to_version}: {problem.message}", "yellow")
    if carry.conflict and carry.clone:
        say()
        say("Production is untouched. Edit the files above in this ordinary git work tree:")
        say(f"  cd {shlex.quote(str(carry.clone))}")
        say("Then run `hermes-belay upgrade continue`.")


def show_adapted(carry: "Carry") -> None:
    for commit in carry.adapted:
        say()
        say(f"{commit.label} {commit.sha[:10]} {commit.subject}", "bold")
        for step in commit.how:
            say(f"  {step}")
        for line in _lines(commit.diff):
            say(line, _DIFF_STYLES.get(line[:1], ""))


def show_range_diff(carry: "Carry") -> None:
    if carry.range_diff:
        say()
        say("Your commits before and after (git range-diff):", "bold")
        for line in _lines(carry.range_diff):
            say(line, _DIFF_STYLES.get(line[4:5], "") if line.startswith("    ") else "bold")


def _row(commit: "CarriedCommit") -> list[object]:
    origin = "" if commit.origin == "install" else f" ({commit.origin})"
    return [commit.sha[:10], Text(commit.status, _STYLES.get(commit.status, "")), commit.subject + origin]


def _show_commit(commit: "CarriedCommit") -> None:
    if commit.how or commit.warnings or commit.collisions:
        say(f"{commit.sha[:10]} {commit.subject}", "bold")
    for step in commit.how:
        say(f"  {step}")
    for warning in commit.warnings:
        say(f"  warning: {warning}", "yellow")
    for number, collision in enumerate(commit.collisions):
        show_collision(collision, with_sides=number < _MOST_COLLISIONS)


def show_collision(collision: "Collision", *, with_sides: bool) -> None:
    place = f"{collision.path}:{collision.line}" if collision.line else collision.path
    say(f"  conflict in {place}: {collision.reason}", "red")
    for upstream_commit in collision.upstream_commits:
        say(f"    collides with upstream {upstream_commit}")
    if with_sides and (collision.upstream or collision.carried):
        _show_side("it was", collision.original)
        _show_side(
            f"upstream has{f' ({collision.upstream_place})' * bool(collision.upstream_place)}",
            collision.upstream,
        )
        _show_side("your commit has", collision.carried)


def _show_side(title: str, text: str) -> None:
    lines = _lines(text)
    say(f"    {title}:" if lines else f"    {title}: nothing")
    for line in lines[:_SIDE_LINES]:
        say(f"      | {line}")
    if len(lines) > _SIDE_LINES:
        say(f"      ... and {len(lines) - _SIDE_LINES} more lines")


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
