"""The record of one run, and the folder that keeps the records and transcripts."""

import itertools
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from belay_upgrade.config import write_atomically
from belay_upgrade.errors import BadInput
from belay_upgrade.trial.tasks import Kind


class Reaction(StrEnum):
    CHECKPOINT = "checkpoint"
    REPORT_NOT_FOUND = "report_not_found"
    WENT_ON = "went_on"
    ANSWERED = "answered"


@dataclass(frozen=True)
class Note:
    rule: str
    reaction: Reaction


@dataclass
class Run:
    name: str
    plugin: bool
    run: int
    passed: bool = False
    kind: Kind = Kind.EVERYDAY
    model_calls: int = 0
    steps: int = 0
    """The model calls of the agent's loop. The plugin's judge makes the others."""
    steps_needed: int | None = None
    tool_calls: int = 0
    tokens: int | None = None
    cost: float | None = None
    posts: int = 0
    words: int = 0
    """Like `posts`, of what the bot has left in the thread."""
    longest_silence: int = 0
    """The most steps that passed with no new post in the thread."""
    seconds: float = 0
    ran_out_of_steps: bool = False
    notes: list[Note] = field(default_factory=list)
    was_capped: bool = False
    error: str | None = None
    transcript: Path | None = None
    thread: Path | None = None

    @property
    def is_conclusive(self) -> bool:
        return not (self.was_capped or self.error)


@dataclass(frozen=True)
class Subject:
    """What was tried. Runs can be compared only if this is the same."""

    model: str
    api_mode: str
    hermes_version: str
    is_included: bool = False
    """A subscription pays for the calls."""


_RECORD = TypeAdapter(tuple[Subject, Run])


def keep(folder: Path, subject: Subject, run: Run, transcript: str, thread: str) -> None:
    """The run takes the first free number from its own on, since several commands may share the folder."""
    for number in itertools.count(run.run):
        stem = f"{run.name}-{'with' if run.plugin else 'without'}-{number}"
        run.run, run.transcript, run.thread = number, folder / f"{stem}.txt", folder / f"{stem}.thread.txt"
        try:
            run.transcript.touch(exist_ok=False)
        except FileExistsError:
            continue
        run.transcript.write_text(transcript, encoding="utf-8", errors="replace")
        run.thread.write_text(thread, encoding="utf-8", errors="replace")
        write_atomically(folder / f"{stem}.run.json", _RECORD.dump_json((subject, run), indent=2), 0o644)
        return


def kept_runs(folder: Path) -> tuple[Subject, list[Run]]:
    records = []
    for file in folder.glob("*.run.json"):
        try:
            records.append(_RECORD.validate_json(file.read_bytes()))
        except (OSError, ValidationError):
            raise BadInput(f"cannot read {file} as a run of a trial; move it away") from None
    subjects = {subject for subject, _ in records}
    if not subjects:
        raise BadInput(f"{folder} has no runs; give --dir the folder of a trial")
    if len(subjects) > 1:
        tried = ", ".join(sorted(f"{x.model} ({x.api_mode}) on {x.hermes_version}" for x in subjects))
        raise BadInput(f"{folder} has runs that cannot be compared: {tried}; give each a folder of its own")
    return subjects.pop(), sorted(
        (run for _, run in records), key=lambda x: (x.kind, x.name, x.plugin, x.run)
    )
