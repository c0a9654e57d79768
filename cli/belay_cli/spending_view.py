"""Prints where steps, tokens and money went."""

from collections.abc import Mapping
from typing import Any

from belay_cli import output
from hermes_belay.policy.cost import cost_text

_GROUPS = {"cron_jobs": "Cron job", "platforms": "Platform", "people": "Person", "days": "Day"}
_LISTED = 5


def show_notable(spending: Mapping[str, Any]) -> None:
    for each in spending["notable"]:
        output.say(each["text"], "bold yellow")
        if each["edit"]:
            output.say(f"To change it: {each['edit']}")
        output.say(f"To pause it: {each['pause']}")
        output.say()


def show_spending(spending: Mapping[str, Any]) -> None:
    rows = []
    for key, group in _GROUPS.items():
        for number, each in enumerate(spending[key][:_LISTED]):
            name = " ".join(filter(None, [each["name"], each.get("title")]))
            rows.append([group * (not number), name, *_figures(each)])
        if more := len(spending[key][_LISTED:]):
            rows.append(["", f"and {more:,} more"])
    output.say()
    headers = ["", "", "Steps", "Share", "Tokens", "Cost"]
    output.print_table(headers, [*rows, ["All", "", *_figures(spending["total"])]], "Where it went")
    if spending["total"]["cost_status"] in ("unknown", "partial"):
        output.say("Hermes recorded no price for some calls. The plugin's `prices` setting can supply one.")


def _figures(each: Mapping[str, Any]) -> list[str]:
    tokens = f"{each['tokens']:,}" if each["tokens"] or not each["steps"] else "unknown"
    return [
        f"{each['steps']:,}",
        f"{each['share']:.0%}",
        tokens,
        cost_text(each["cost"], each["cost_status"]),
    ]
