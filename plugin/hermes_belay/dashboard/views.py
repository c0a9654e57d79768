"""Collects the data behind the page. Its size does not grow with the number of turns."""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import BadInput
from ..insight.audit import audit
from ..insight.figures import Turn
from ..insight.outcomes import ALL, AT_WORK, ATTENTION, Tally, Where, among, where_of
from ..insight.processes import loaded_plugins
from ..insight.recorded import Recorded
from ..insight.requests import Requests
from ..insight.search import MOST_MATCHES, terms_of
from ..insight.selection import EVERYTHING, Selection
from ..insight.spending import recorded_spending
from ..policy.outcome import RequestOutcome
from ..store import names, upgrade
from ..store.reader import reading
from ..wording.outcomes import WORDS

View = dict[str, Any]
OWN_PROFILE = "."
_LONGEST, _ALERTS = 15, 8
_TURNS_IN_DETAIL = 500
_PAGE = 20
_SPENDERS = 5
_FIRST_IN_ATTENTION = 6
_IN_A_FILE = 200


# The tab's routes. Each answers bad input with a message for the page.


def live_view(
    home: Path, source: str, since: str | None, assumed_allowance: int | None, profile: str | None = None
) -> View:
    """Returns the turns' figures."""
    root, profiles = _scope(home, profile)
    homes = _homes(root)
    try:
        selection = Selection.parse(None, since, None, None)
        if source == "history":
            chosen = {name: folder for name, folder in homes.items() if name in (profiles or homes)}
            view = history_view(chosen, selection, assumed_allowance, names.in_home(root))
        else:
            view = recorded_view(root, selection, profiles)
    except BadInput as error:
        view = failed_view(source, error)
    return view | {"profiles": profiles, "has_other_profiles": len(homes) > 1, "upgrade": upgrade_line(root)}


def live_list(
    home: Path,
    since: str | None,
    profile: str | None,
    outcome: str | None,
    order: str,
    page: int,
    typed: str = "",
) -> View:
    """Returns one page of the requests, with how many there are of each outcome. `typed` is a search."""
    root, profiles = _scope(home, profile)
    try:
        with reading(root) as db, Requests(db, root) as requests:
            selection = Selection.parse(None, since, None, None)
            everything = listed = requests.outcomes.tally(where_of(selection, profiles), selection.since)
            matches = []
            if terms_of(typed):
                matches = [*islice(requests.matching(everything.where(ALL), typed), MOST_MATCHES + 1)]
                listed = requests.outcomes.tally(among(matches[:MOST_MATCHES]))
            count = listed.counts[outcome or ALL]
            start = max(0, min(page, (count - 1) // _PAGE)) * _PAGE
            return _overview(requests, everything, listed) | {
                "rows": _rows(requests, listed.where(outcome or ALL), order, _PAGE, start),
                "start": start,
                "matching": count,
                "has_more_matches": len(matches) > MOST_MATCHES,
            }
    except BadInput as error:
        return failed_view("recorded", error)


def live_request(home: Path, name: str) -> View:
    root, _ = _scope(home, None)
    try:
        with reading(root) as db, Requests(db, root) as requests:
            return _detail(requests, Recorded(db, root), name)
    except BadInput as error:
        return failed_view("recorded", error)


def _homes(root: Path) -> dict[str, Path]:
    return {"default": root} | {folder.name: folder for folder in sorted(root.glob("profiles/[!.]*"))}


def _scope(home: Path, profile: str | None) -> tuple[Path, list[str]]:
    """With none named, a profile's dashboard shows that profile and the root's shows all."""
    is_profile = home.parent.name == "profiles"
    own = home.name if is_profile else "default"
    named = own if profile == OWN_PROFILE or (is_profile and not profile) else profile
    return home.parents[1] if is_profile else home, [named] if named else []


# What the tab and the file share


def failed_view(source: str, error: BadInput) -> View:
    return {**_common(source), "error": str(error)}


def upgrade_line(root_home: Path) -> View | None:
    found = upgrade.standing(root_home)
    return None if found.state == "none" else {"text": found.line, "is_trouble": found.is_trouble}


def recorded_view(root_home: Path, selection: Selection = EVERYTHING, profiles: Collection[str] = ()) -> View:
    with reading(root_home) as db:
        recorded = Recorded(db, root_home, selection, profiles)
        at_any_time = replace(selection, since=EVERYTHING.since, until=EVERYTHING.until)
        running = Recorded(db, root_home, at_any_time, profiles).running()
        loaded = {process.profile for process in loaded_plugins(db, root_home)}
        return {
            **_common("recorded"),
            **recorded.spread().as_json(),
            "running": [turn.as_json() for turn in sorted(running, key=lambda turn: -turn.steps)],
            "alerts": recorded.alerts(_ALERTS),
            "spending": recorded_spending(recorded, _homes(root_home)).as_json(_SPENDERS),
            "malformed_rows": recorded.malformed_rows,
            "is_empty": not Recorded(db, root_home, EVERYTHING, profiles).select("1", "LIMIT 1").fetchone(),
            "plugin_is_loaded": bool(loaded.intersection(profiles) if profiles else loaded),
        }


def history_view(
    homes: Mapping[str, Path],
    selection: Selection = EVERYTHING,
    assumed_allowance: int | None = None,
    known_names: Mapping[str, str] | None = None,
) -> View:
    """History knows no requests, so each of its longest turns stands for one."""
    homes = {name: home for name, home in homes.items() if (home / "state.db").exists()}
    found = audit(homes, selection, _LONGEST)
    found.spending.names = known_names or {}
    return {
        **_common("history"),
        **found.spread.as_json(assumed_allowance),
        "lists": {"longest": [turn.id for turn in found.worst_turns]},
        "requests": {turn.id: {"turns": [_with_trail(turn)]} for turn in found.worst_turns},
        "malformed_rows": found.malformed_rows,
        "spending": found.spending.as_json(_SPENDERS),
        "warnings": found.warnings,
        "platforms": sorted(found.platforms),
    }


def requests_view(root_home: Path, selection: Selection = EVERYTHING, profiles: Collection[str] = ()) -> View:
    """A file cannot ask for more, so it holds the latest of each outcome and the longest, in detail."""
    with reading(root_home) as db, Requests(db, root_home) as requests:
        outcomes, recorded = requests.outcomes, Recorded(db, root_home)
        tally = outcomes.tally(where_of(selection, profiles), selection.since)
        lists = [outcomes.rows(tally.where(each), count=_PAGE) for each in (ATTENTION, *RequestOutcome)]
        lists += [
            outcomes.rows(tally.where(ALL), *each) for each in (("latest", _IN_A_FILE), ("longest", _PAGE))
        ]
        for alert in Recorded(db, root_home, selection).alerts(_ALERTS):
            lists.append(outcomes.rows(tally.where(ALL).also("id = ?", alert["request_id"])))
        rows = _rows(requests, among([row for each in lists for row in each]))
        details = []
        for row in rows:
            try:
                details.append(_detail(requests, recorded, row["id"]))
            except BadInput as error:
                details.append(failed_view("recorded", error) | {"id": row["id"]})
        platforms = sorted({str(name) for (name,) in recorded.select("DISTINCT platform")})
        return _overview(requests, tally, tally) | {"rows": rows, "details": details, "platforms": platforms}


def _common(source: str) -> View:
    return {"source": source, "generated_at": time.time()}


def _overview(requests: Requests, everything: Tally, listed: Tally) -> View:
    """A search narrows the list and its counts, but not what needs attention or is running."""
    words: dict[Any, str] = {ALL: "all", ATTENTION: "needs attention", **WORDS}
    return {
        "total": everything.counts[ALL],
        "page_size": _PAGE,
        "filters": [
            {"name": name, "text": text, "count": listed.counts[name]} for name, text in words.items()
        ],
        "attention": _rows(requests, everything.where(ATTENTION), count=_FIRST_IN_ATTENTION),
        "attention_total": everything.counts[ATTENTION],
        "running": _rows(requests, everything.where(AT_WORK), "longest", _PAGE),
    }


def _rows(
    requests: Requests, where: Where, order: str = "latest", count: int = -1, start: int = 0
) -> list[View]:
    rows = requests.outcomes.rows(where, order, count, start)
    return [requests.headline(each) for each in requests.outcomes.in_rows(rows)]


def _detail(requests: Requests, recorded: Recorded, name: str) -> View:
    summary = requests.summary(requests.named(name))
    try:
        json.dumps(summary, allow_nan=False)
    except (TypeError, ValueError):
        raise BadInput(f"the stored rows of request {name} are malformed") from None
    turns = [_with_trail(turn) for turn in recorded.of_request(summary["id"], _TURNS_IN_DETAIL)]
    return summary | {"turns": turns, "alerts": recorded.alerts_of(summary["id"])}


def _with_trail(turn: Turn) -> View:
    return {**turn.as_json(), "trail": turn.trail, "step_times": turn.step_times}
