"""How a cron job's run failed, so that runs can be compared."""

import re

from .calls import digest
from .emptiness import Outcome
from .outcome import ExitReason
from .results import Result

RUNS_TO_ALERT = 3
_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_VARYING = re.compile(r"\d{4}-\d\d-\d\d|\d+:\d\d[\d:.]*|[\d.]+ ?m?s\b|[\da-f-]{8,}|\d{4,}")
_COMPARED_CHARACTERS = 2000


def job_of(session_id: str) -> str:
    """The result is empty unless the session is a run of a cron job."""
    return found[1] if (found := _SESSION.fullmatch(session_id)) else ""


class Failures:
    """Hermes calls a run successful whenever the model answers, even if only to say that a tool failed."""

    def __init__(self) -> None:
        self._unmended: dict[tuple[str, bool], str] = {}

    def note(self, tool: str, may_mutate: bool, result: Result) -> None:
        """A later success of the same kind mends a failure. Merely looking around does not mend a change."""
        if result.outcome != Outcome.ERROR:
            self._unmended.pop((tool, may_mutate), None)
        elif (tool, may_mutate) not in self._unmended:
            error = (
                digest(_VARYING.sub("", result.text[-_COMPARED_CHARACTERS:]))
                if result.text
                else result.digest
            )
            self._unmended[tool, may_mutate] = f"{error} {tool}"

    def of_run(self, exit_reason: str) -> str:
        """The result is empty if the run went well, and equal for runs that failed alike."""
        first = next(iter(self._unmended.values()), "")
        return first or ("" if exit_reason == ExitReason.ANSWERED else exit_reason)


def failure_text(failure: str) -> str:
    tool = failure.partition(" ")[2]
    return f"the same error from {tool}" if tool else f"the same end, {failure}"


def pause_command(job: str, profile: str) -> str:
    return cron_command(f"pause {job}", profile)


def cron_command(arguments: str, profile: str) -> str:
    return f"hermes {f'-p {profile} ' * (profile not in ('default', 'custom'))}cron {arguments}"
