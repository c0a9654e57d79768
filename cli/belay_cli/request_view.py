"""Shows requests."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from belay_cli import output

Request = Mapping[str, Any]


def headline(request: Request) -> str:
    place = " ".join(filter(None, (request["platform"], (request["origin"] or {}).get("chat_id"))))
    facts = (f"profile {request['profile']}", place, f"began {_began(request)}", _status(request))
    return f"request {request['id']} ({'; '.join(facts)})"


def show_requests(requests: Sequence[Request], *, closed_too: bool) -> None:
    if not requests:
        output.say("No request is recorded." if closed_too else "No request is open. --all shows past ones.")
        return
    budgets = ("model_calls", "minutes", "phases")
    rows = [
        [each["id"], _began(each), each["platform"], _status(each), *(_used(each, name) for name in budgets)]
        for each in requests
    ]
    output.print_table(["Request", "Began", "Platform", "Status", "Model calls", "Minutes", "Phases"], rows)
    output.say("Next: `hermes-belay requests show ID`, or `requests cancel ID`.")


def show_request(request: Request) -> None:
    output.say(headline(request), "bold")
    output.print_table(
        ["Budget", "Used"], [[name.replace("_", " "), _used(request, name)] for name in request["used"]]
    )
    for number, checkpoint in enumerate(request["checkpoints"], 1):
        author = "the plugin" if checkpoint["by_plugin"] else "the model"
        output.say(f"Checkpoint {number}: {checkpoint['decision']}, by {author}", "bold")
        for name in ("done", "remaining", "next_step", "evidence", "question"):
            if value := checkpoint[name]:
                output.say(
                    f"  {name.replace('_', ' ')}: {value if isinstance(value, str) else '; '.join(value)}"
                )


def _began(request: Request) -> str:
    return f"{datetime.fromtimestamp(request['started_at']):%Y-%m-%d %H:%M}"


def _status(request: Request) -> str:
    if request["end_reason"]:
        return f"ended: {request['end_reason']}"
    return "cancelled" if request["cancelled"] else str(request["status"])


def _used(request: Request, name: str) -> str:
    used, limit = request["used"][name], request["limits"].get(f"max_{name}")
    return f"{round(used, 1):,} of {limit:,.10g}" if limit else f"{round(used, 1):,}"
