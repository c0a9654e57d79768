"""What is known of a job across its turns: the plan, the talk, and what the thread has been told."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Self

from .saved_state import Checkpoint

BOT = "bot"
PERSON = "person"

_ASKED_CHARACTERS, _SAID_CHARACTERS, _ANSWER_CHARACTERS, _EARLIER_ANSWER_CHARACTERS = 700, 600, 800, 240
_MOST_SAID = 60
_MOST_FOLDED, _FOLDED_CHARACTERS = 10, 4000


@dataclass
class Brief:
    asked: str = ""
    talk: list[tuple[str, str]] = field(default_factory=list)
    """What people and the bot have written since, oldest first, each with `PERSON` or `BOT`."""
    folded: list[str] = field(default_factory=list)
    """What Hermes put into a running turn. It leaves such a message out of later turns."""
    done: list[str] = field(default_factory=list)
    remaining: list[str] = field(default_factory=list)
    todos: list[str] = field(default_factory=list)
    """The open ones, if this job has written the list. A session's list outlives the job that made it."""
    is_unfinished: bool = False
    """A checkpoint said so, perhaps without naming what remains."""
    succeeded: dict[str, int] = field(default_factory=dict)
    failed: dict[str, int] = field(default_factory=dict)
    was_silent: bool = False
    """The model had nothing to add when it was told to go on."""
    milestones: int = 0
    posted: list[str] = field(default_factory=list)
    """The finished items and the evidence of the latest milestone's state."""
    standing: str = ""
    """Where the work stood at that milestone."""
    plugin_has_yielded: bool = False

    @classmethod
    def loaded(cls, text: str) -> Self:
        saved = json.loads(text)
        return cls(**{each.name: saved[each.name] for each in fields(cls) if each.name in saved})

    def dumped(self) -> str:
        return json.dumps(asdict(self))

    @property
    def plan(self) -> list[str]:
        return list(dict.fromkeys([*self.remaining, *self.todos]))

    @property
    def has_plan(self) -> bool:
        return self.is_unfinished or bool(self.todos)

    def hear(self, text: str, *, is_folded: bool = False) -> None:
        self.was_silent = False
        if not self.asked:
            self.asked = shortened(text, _ASKED_CHARACTERS)
        elif self.talk[-1:] != [said := (PERSON, shortened(text, _SAID_CHARACTERS))]:  # a step may be retried
            self.talk = [*self.talk, said][-_MOST_SAID:]
            if is_folded:
                self.folded = [*self.folded, shortened(text, _FOLDED_CHARACTERS)][-_MOST_FOLDED:]

    def forget_folded(self) -> None:
        self.folded = []

    def answer(self, text: str) -> None:
        """Of the bot's answers since a person last wrote, only the latest matters."""
        earlier = self.talk[:-1] if self.talk and self.talk[-1][0] == BOT else self.talk
        self.talk = [
            (who, shortened(said, _EARLIER_ANSWER_CHARACTERS) if who == BOT else said)
            for who, said in earlier
        ]
        self.talk.append((BOT, shortened(text, _ANSWER_CHARACTERS)))
        self.was_silent = False

    def count_call(self, tool: str, *, has_failed: bool) -> None:
        counts = self.failed if has_failed else self.succeeded
        counts[tool] = counts.get(tool, 0) + 1

    def follow(self, checkpoint: Checkpoint) -> None:
        self.done, self.remaining = [*checkpoint.done], [*checkpoint.remaining]
        self.todos = [item for item in self.todos if checkpoint.has_work_left and item not in checkpoint.done]
        self.is_unfinished = checkpoint.has_work_left

    def follow_todos(self, finished: list[str], still_open: list[str]) -> None:
        self.todos = still_open
        if self.remaining:
            self.remaining = [item for item in self.remaining if item not in finished]
            self.is_unfinished = bool(self.remaining)

    def count_milestone(self, checkpoint: Checkpoint) -> None:
        self.milestones += 1
        self.posted, self.standing = [*checkpoint.done, *checkpoint.evidence], checkpoint.standing
        self.plugin_has_yielded |= checkpoint.by_plugin

    def close_plan(self) -> None:
        self.remaining, self.todos, self.is_unfinished = [], [], False


def shortened(text: str, characters: int) -> str:
    """The middle goes: a promise or a change of mind usually stands at one end."""
    text, half = " ".join(text.split()), characters // 2
    return text if len(text) <= characters else f"{text[:half]} […] {text[-half:]}"
