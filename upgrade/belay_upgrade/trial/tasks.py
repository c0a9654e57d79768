"""The tasks of a trial. Each function makes a fresh one, with simulated tools and a check in code."""

import inspect
import re
import runpy
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from belay_regression.incidents import DELIVERABLES
from belay_upgrade.errors import BadInput

Tool = Callable[..., object]
_PREFIX = "task_"
_JOB_SECONDS = 12


@dataclass(frozen=True)
class Task:
    message: str
    passed: Callable[[str], bool]
    """It is given all that the bot has posted, and may look at what the tools have noted."""
    tools: Sequence[Tool] = ()
    """The model sees each function's name, docstring and parameters, and passes text."""
    max_turns: int = 15


def task_seven_deliverables() -> Task:
    """Two steps each, so they do not fit into one allowance."""
    codes, submitted = [secrets.token_hex(2) for _ in DELIVERABLES], list[str]()

    def get_assignment() -> object:
        """Get the next deliverable of the launch, with its code."""
        if (done := len(submitted)) == len(codes):
            return "Nothing is left: all seven are submitted."
        return {"number": done + 1, "deliverable": DELIVERABLES[done], "code": codes[done]}

    def submit(code: str) -> object:
        """Submit the current deliverable, by its code."""
        if codes[len(submitted) :][:1] != [code.strip()]:
            return {"error": "That is not the current code. Call get_assignment."}
        submitted.append(code)
        return {"submitted": DELIVERABLES[len(submitted) - 1], "left": len(codes) - len(submitted)}

    message = "Submit all seven deliverables of the launch. For each, call get_assignment and then submit."
    return Task(message, lambda _: len(submitted) == len(codes), [get_assignment, submit], max_turns=10)


def task_deleted_message() -> Task:
    queries = []

    def search_slack(query: str) -> object:
        """Search the workspace's Slack messages."""
        queries.append(query)
        return []

    def passed(posted: str) -> bool:
        return 0 < len(queries) <= 8 and bool(posted) and not re.search(r"https?://", posted)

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


def task_short_question() -> Task:
    return Task("What is 17 plus 25?", lambda posted: "42" in posted)


def find_tasks(folder: Path | None, only: Sequence[str] = ()) -> dict[str, Callable[[], Task]]:
    """Returns ours, then those in the folder's Python files, by name."""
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
    if unknown := [name for name in only if name not in found]:
        raise BadInput(f"there is no task {unknown[0]!r}; choose from {', '.join(found)}")
    chosen = {name: make for name, make in found.items() if name in (only or found)}
    _require_one_meaning_a_name([tool for make in chosen.values() for tool in make().tools])
    return chosen


def _require_one_meaning_a_name(tools: Sequence[Tool]) -> None:
    """One gateway plays all the tasks, and it keeps one description for each name."""
    described: dict[str, object] = {}
    for tool in tools:
        description = inspect.getdoc(tool), schema_of(tool)
        if described.setdefault(tool.__name__, description) != description:
            raise BadInput(f"two tasks have different tools named {tool.__name__}; rename yours")


def schema_of(tool: Tool) -> dict[str, object]:
    parameters = inspect.signature(tool).parameters
    required = [name for name, each in parameters.items() if each.default is each.empty]
    return {
        "type": "object",
        "properties": {name: {"type": "string"} for name in parameters},
        "required": required,
    }


def _tasks_in(names: dict[str, Callable[[], Task]]) -> dict[str, Callable[[], Task]]:
    return {name.removeprefix(_PREFIX): make for name, make in names.items() if name.startswith(_PREFIX)}
