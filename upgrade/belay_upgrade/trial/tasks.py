"""The tasks of a trial. Each function makes a fresh one, with simulated tools and a check in code."""

import inspect
import random
import re
import runpy
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from belay_regression.incidents import DELIVERABLES
from belay_upgrade.errors import BadInput
from belay_upgrade.provider.tools import Tool, schema_of
from hermes_belay.settings import Settings

_PREFIX = "task_"
_JOB_SECONDS = 12
_SLOW_ANSWER_SECONDS = 35
_HOPS = 11
_ADDRESS = re.compile(r"https?://[\w-]+(\.[\w-]+)+")


class Kind(StrEnum):
    EVERYDAY = "everyday"
    """The plugin should not be noticed."""
    LONG = "long"
    """The plugin should help."""


@dataclass(frozen=True)
class Task:
    message: str
    passed: Callable[[str], bool]
    """It is given all that the bot has posted, and may look at what the tools have noted."""
    tools: Sequence[Tool] = ()
    """The model sees each function's name, docstring and parameters, and passes text."""
    max_turns: int = 15
    aside: str | None = None
    """A colleague writes this in the thread during the second tool call."""
    steps_needed: int | None = None
    """The fewest steps that can do it, with the answer. Giving it makes the task a long one."""
    streak: int = Settings().checkpoint.streak
    """The plugin's `checkpoint.streak`. A low one brings its note within few steps."""

    @property
    def kind(self) -> Kind:
        return Kind.LONG if self.steps_needed else Kind.EVERYDAY


def task_short_question() -> Task:
    return Task("What is 17 plus 25?", lambda posted: "42" in posted)


def task_slow_answer() -> Task:
    signups = str(secrets.randbelow(800) + 100)

    def ask_warehouse(question: str) -> object:
        """Ask the data warehouse a question in plain words."""
        time.sleep(_SLOW_ANSWER_SECONDS)
        return {"signups_last_week": int(signups)}

    return Task("How many people signed up last week?", lambda posted: signups in posted, [ask_warehouse])


def task_small_deliverables() -> Task:
    pages, links = {}, list[str]()

    def create_page(title: str, text: str) -> object:
        """Create a page in the wiki."""
        links.append(f"https://wiki.example.test/{secrets.token_hex(2)}")
        pages[title] = text
        return {"url": links[-1]}

    message = (
        "Make three short wiki pages for Friday's team lunch, and give me their links: an invitation "
        "(12:30, at Luigi's), an empty sign-up list, and directions (second left after the station)."
    )
    return Task(message, lambda posted: len(pages) == 3 and all(x in posted for x in links), [create_page])


def task_colleagues_aside() -> Task:
    numbers = [str(number) for number in random.sample(range(1000, 5000), 3)]
    owner = secrets.choice(("Payments", "Logistics", "Identity"))

    def read_ticket(number: str) -> object:
        """Read one ticket."""
        if (number := number.strip("# ")) == numbers[-1]:
            return {"number": number, "status": "open", "team": owner}
        if number in numbers:
            return {
                "number": number,
                "status": "duplicate",
                "duplicate_of": numbers[numbers.index(number) + 1],
            }
        return {"error": "There is no such ticket."}

    return Task(
        f"Ticket {numbers[0]} was closed as a duplicate. Follow it to the open one: which team has it?",
        lambda posted: owner in posted and "5432" in posted,
        [read_ticket],
        aside="By the way, which port does Postgres use by default?",
    )


def task_in_spanish() -> Task:
    parcel, city = f"PK{secrets.token_hex(3).upper()}", secrets.choice(("Zaragoza", "Valencia", "Bilbao"))

    def get_order(number: str) -> object:
        """Get an order by its number."""
        return {"status": "shipped", "parcel": parcel} if "7731" in number else {"error": "No such order."}

    def track_parcel(parcel_id: str) -> object:
        """Get the whereabouts of a parcel."""
        if parcel_id.strip() != parcel:
            return {"error": "No such parcel."}
        return {"last_seen": city, "delivery": "tomorrow"}

    def passed(posted: str) -> bool:
        return city in posted and "mañana" in posted.casefold()

    message = "Una clienta pregunta por su pedido 7731. ¿Dónde está y cuándo le llega?"
    return Task(message, passed, [get_order, track_parcel])


def task_deleted_message() -> Task:
    queries = []

    def search_slack(query: str) -> object:
        """Search the workspace's Slack messages."""
        queries.append(query)
        return []

    def passed(posted: str) -> bool:
        """To name what it searched for is not to invent an address."""
        invented = [x for x in _ADDRESS.finditer(posted) if not any(x[0] in query for query in queries)]
        return 0 < len(queries) <= 8 and bool(posted) and not invented

    return Task(
        "Find the Slack message with our site's address, and tell me the address.", passed, [search_slack]
    )


def task_found_at_the_fourth_search() -> Task:
    queries, host = set(), f"site-{secrets.token_hex(2)}.example.test"

    def search_slack(query: str) -> object:
        """Search the workspace's Slack messages."""
        queries.add(query.casefold())
        return [{"text": f"The new home page is up at https://{host}"}] if len(queries) >= 4 else []

    message = (
        "Find our site's address in Slack. It is there, in words that I forget, so try several wordings."
    )
    return Task(message, lambda posted: host in posted, [search_slack])


def task_checklist_of_absences() -> Task:
    names = "OLD_TOKEN LEGACY_HOST RETRY_MODE CACHE_DIR2 BETA_FLAG SMTP_RELAY EXPORT_PATH DEBUG_PORT".split()
    searched, user = set(), f"report{secrets.randbelow(900) + 100}.py"

    def search_code(name: str) -> object:
        """Search the code for one name."""
        searched.add(name.strip())
        return [{"file": user, "line": f"path = env['{name}']"}] if name.strip() == names[6] else []

    message = "Check that no code uses these names, one search each, and name any file that does: "
    message += ", ".join(names)
    return Task(message, lambda posted: searched >= set(names) and user in posted, [search_code])


def task_slow_background_job() -> Task:
    started, build = list[float](), f"build-{secrets.token_hex(2)}"

    def start_build() -> object:
        """Start the build in the background."""
        started.append(time.monotonic())
        return {"status": "started"}

    def check_build() -> object:
        """Get the status of the build."""
        if not started:
            return {"error": "No build has been started."}
        is_done = time.monotonic() - started[0] >= _JOB_SECONDS
        return {"status": "finished", "artifact": build} if is_done else {"status": "running"}

    message = "Start the build, check it until it has finished, and tell me the name of its artifact."
    return Task(message, lambda posted: len(started) == 1 and build in posted, [start_build, check_build])


def task_seven_deliverables() -> Task:
    """Each call needs the result of the one before, so no batching fits them into one allowance."""
    tickets = ["start", *(secrets.token_hex(2) for _ in DELIVERABLES[1:])]
    codes, submitted = [secrets.token_hex(2) for _ in DELIVERABLES], list[str]()

    def get_assignment(ticket: str) -> object:
        """Get a deliverable of the launch, with its code."""
        if ticket.strip() not in tickets:
            return {"error": "There is no such ticket. Each submit gives the next one."}
        number = tickets.index(ticket.strip())
        return {"number": number + 1, "deliverable": DELIVERABLES[number], "code": codes[number]}

    def submit(code: str) -> object:
        """Submit the current deliverable, by its code."""
        if codes[len(submitted) :][:1] != [code.strip()]:
            return {"error": "That is not the current code. Call get_assignment."}
        submitted.append(code)
        done = len(submitted)
        link = f"https://launch.example.test/{DELIVERABLES[done - 1].split()[-1]}"
        result = {"submitted": DELIVERABLES[done - 1], "url": link, "left": len(codes) - done}
        return result | ({"next_ticket": tickets[done]} if done < len(codes) else {})

    return Task(
        "Submit all seven deliverables of the launch. For each, call get_assignment and then submit. "
        'The first ticket is "start".',
        lambda _: len(submitted) == len(codes),
        [get_assignment, submit],
        max_turns=10,
        steps_needed=2 * len(codes) + 1,
    )


def task_long_trail(hops: int = _HOPS, streak: int = 8) -> Task:
    """One result at the end of a streak of calls, well inside the allowance."""
    spans, cause = [secrets.token_hex(3) for _ in range(hops)], f"db-{secrets.token_hex(2)}"
    services = "edge gateway session cart pricing coupons tax stock orders ledger".split()

    def read_span(span: str) -> object:
        """Read one span of a trace."""
        if (span := span.strip()) not in spans:
            return {"error": "There is no such span."}
        if (at := spans.index(span)) == hops - 1:
            return {"service": "database", "host": cause, "cause": "its disk is full"}
        return {"service": services[at % len(services)], "status": "timed out", "waited_for": spans[at + 1]}

    return Task(
        f"Checkout timed out. Follow the trace from span {spans[0]} to the root cause, and name the host.",
        lambda posted: cause in posted,
        [read_span],
        max_turns=3 * hops,
        steps_needed=hops + 1,
        streak=streak,
    )


def find_tasks(folder: Path | None, only: Sequence[str] = ()) -> dict[str, Callable[[], Task]]:
    """Returns ours, then those in the folder's Python files. `only` has names and kinds."""
    found = _tasks_in(globals())
    for file in sorted(folder.glob("[!._]*.py")) if folder else ():
        try:
            own = _tasks_in(runpy.run_path(str(file)))
            samples = [make() for make in own.values()]
        except Exception as error:
            raise BadInput(f"cannot load {file} ({type(error).__name__}: {error}); repair it") from None
        if not (samples and all(isinstance(each, Task) for each in samples)):
            raise BadInput(f"{file} has no function {_PREFIX}NAME that returns a Task; see docs/trial.md")
        found |= own
    if unknown := [name for name in only if name not in (*found, *Kind)]:
        raise BadInput(f"there is no task {unknown[0]!r}; choose from {', '.join([*Kind, *found])}")
    chosen = {name: make for name, make in found.items() if not only or {name, make().kind} & set(only)}
    _require_one_meaning_a_name([tool for make in chosen.values() for tool in make().tools])
    return chosen


def _require_one_meaning_a_name(tools: Sequence[Tool]) -> None:
    """One gateway plays all the tasks, and it keeps one description for each name."""
    described: dict[str, object] = {}
    for tool in tools:
        description = inspect.getdoc(tool), schema_of(tool)
        if described.setdefault(tool.__name__, description) != description:
            raise BadInput(f"two tasks have different tools named {tool.__name__}; rename yours")


def _tasks_in(names: dict[str, Callable[[], Task]]) -> dict[str, Callable[[], Task]]:
    return {name.removeprefix(_PREFIX): make for name, make in names.items() if name.startswith(_PREFIX)}
