"""Milestones and reports. Whatever a model wrote goes through `safe` first."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..policy.cost import Cost, CostStatus
from ..policy.outcome import RequestOutcome, Standing
from ..policy.rules.dead_end import Attempt
from ..policy.saved_state import Checkpoint, Choice
from ..policy.sequel import Sequel
from ..policy.situation import Surface
from ..policy.spend import Spend
from . import outcomes
from .inert import inert

SILENCE = "NO_REPLY"
"""The gateway posts nothing for this answer."""
RESTARTED = "Hermes restarted in the middle of this work. Reply `continue` to pick it up again."
PAUSED = "Pausing for a restart. I will go on here by myself in a moment."
HELD = "I am restarting, and will answer this in a moment."
NOT_CONTINUED = "I could not start the next phase by myself. Reply `continue` to go on."
GOAL_GOES_ON = "Work remains, so I am going on toward the goal."
AS_ABOVE = "That step has now ended too."
NEXT_MESSAGE = "Turning to the next message."
CONTINUE_QUESTION = "Go on with the next phase?"
BUTTON_CONTINUED = "Going on."
BUTTON_STOPPED = "Stopped. Reply to pick the work up again."
BUTTON_IS_STALE = "This has already been settled."
HANDED_BACK = "work remains, and there is no next turn here to go on in"

_MOST_ATTEMPTS, _MOST_RESULTS = 8, 3
_LINE_CHARACTERS = 300
_TO_PICK_UP = "Reply `continue` to pick it up again."
_TO_GO_ON = {
    Surface.CHAT: "To go on, reply `continue` or say what to change; a new message gets a new budget.",
    Surface.GOAL: "The goal is paused. To go on, use `/goal resume` and send a message.",
    Surface.TERMINAL: "To go on, type `continue` or say what to change.",
    Surface.ONE_SHOT: "To go on, resume this session or ask again with what remains.",
    Surface.CRON: "The job runs again at its next time. To get further, narrow it or raise its limits.",
    Surface.SUBAGENT: "What remains has not been done; the parent may do it or report it.",
    Surface.KANBAN: "To go on, ask for what remains in a new message.",
}
_TO_GO_ON_TOMORROW = {
    Surface.CHAT: "To go on, reply `continue` then.",
    Surface.CRON: "Until then this job's runs are skipped.",
}
_AFTER_MILESTONE = {
    Sequel.ASK: "Waiting for your go-ahead: press Continue, or reply `continue`.",
    Sequel.PERSON: "Reply `continue` to go on.",
}
_MILESTONE = re.compile(r"\W{0,6}Milestone \d")
_PROMISE = re.compile(r"(?! *>)[\W_]{0,4}Going on with phase \d+[\W_]{0,4}")  # but not as a quotation


def is_silence(text: str) -> bool:
    """Whether the model chose to say nothing, as a cron job with no news does."""
    return "[SILENT]" in text.upper() or text.strip().upper() in (SILENCE, "NO REPLY", "SILENT")


def without_false_promise(answer: str) -> str | None:
    """A model may copy a milestone from its history, and no phase follows that. Other answers give None."""
    lines, has_milestone, is_code = answer.strip().split("\n"), False, False
    for number, line in enumerate(lines):
        is_code ^= line.count("```") % 2 == 1
        has_milestone |= bool(_MILESTONE.match(line))
        if has_milestone and not is_code and _PROMISE.fullmatch(line):
            return "\n".join([*lines[:number], *lines[number + 1 :], _AFTER_MILESTONE[Sequel.PERSON]])
    return None


def without_mentions(text: str) -> str:
    """A deliverable keeps its lines and its Markdown, which `inert` would not leave it."""
    text = re.sub(r"\](?=\(\s*[!@#])", "] ", re.sub(r"<(?=[!@])", "&lt;", text))
    return re.sub(r"(?<![\w/])@(?=(?:everyone|here|channel)\b)", "@\u200b", text)


def unknown_outcome(tool: str) -> str:
    return f"Hermes went down during a call of {inert(tool, '')}, and I cannot tell whether it took effect"


def halted(code: str, tool: str, count: int) -> str:
    """Hermes calls every halt "repeated non-progressing attempts", even its cap on successful searches."""
    tool = inert(tool, "")
    reasons = {
        "loop_web_search_cap": f"Hermes allows {count} web searches in one turn, and I had made them",
        "loop_subagent_cap": f"I had started {count} subagents, and Hermes allows no more in one turn",
        "idempotent_no_progress_block": f"{tool} gave the same result {count} times, and Hermes halted me",
    }
    usual = f"{tool} failed {count} times, and Hermes halted me" if "failure" in code else None
    return reasons.get(code) or usual or f"Hermes's guardrail halted me after {count} calls of {tool}"


def bare_report(limit: str) -> str:
    return (
        f"**INCOMPLETE**: I stopped because this request has used its {limit}. A new one gets a new budget."
    )


def not_started(why: str) -> str:
    return f"**Not started**: {why}. Please ask again then."


def not_started_cron(why: str, *, silently: bool) -> str:
    """Hermes saves a silent answer with the job's output, and does not deliver it."""
    return f"**Not started**: {why}. Until then this job's runs are skipped." + "\n\n[SILENT]" * silently


@dataclass(frozen=True)
class NotFound:
    looking_for: str
    claimed: Sequence[str]
    """The attempts as the model put them."""
    observed: Sequence[Attempt]

    def covers(self, claim: str) -> bool:
        return claim in self.claimed or self.has_observed(claim)

    def has_observed(self, claim: str) -> bool:
        return any(each.query and each.query.casefold() in claim.casefold() for each in self.observed)


@dataclass(frozen=True)
class Voice:
    safe: Callable[[str], str]
    surface: Surface

    def progress(self, checkpoint: Checkpoint) -> str:
        latest = f"Done: {self.safe(checkpoint.done[-1])}. " if checkpoint.done else ""
        upcoming = checkpoint.next_step or "".join(checkpoint.remaining[:1]) or "the answer"
        return f"Still working. {latest}Next: {self.safe(upcoming)}"

    def repeating(self, checkpoint: Checkpoint) -> str:
        return f"I am repeating a step on purpose. Still to do: {self.safe(', '.join(checkpoint.remaining))}"

    def with_jobs(self, text: str, commands: Sequence[str]) -> str:
        return _paragraphs(text, self._section("Left running in the background", _at_most([*commands])))

    def milestone(self, checkpoint: Checkpoint, sequel: Sequel, phase: int, why: str = "") -> str:
        """`why` is given when the plugin yielded and the model did not."""
        closing = _AFTER_MILESTONE.get(sequel, "")
        if checkpoint.question:
            closing = f"**Question**: {self.safe(checkpoint.question)}"
        elif sequel == Sequel.NEXT_PHASE:
            closing = f"Going on with phase {phase + 1}."
        title = f"**Milestone {phase}**" if self.surface == Surface.CHAT else "**Milestone**"
        pause = f"I paused because {why}." if why else ""
        return _lines(title, pause, self._state(checkpoint), closing)

    def status(self, standing: Standing, checkpoint: Checkpoint | None, spend: Spend, cost: Cost) -> str:
        outcome = standing.outcome
        phase = f", in phase {spend.phases}" if outcome.is_open else ""
        state = checkpoint if checkpoint and outcome.is_open else Checkpoint(Choice.FINISH)
        return _lines(
            f"**{outcomes.WORDS[outcome].capitalize()}**{phase}. {outcomes.reason(standing)}".strip(),
            self._line("Done", state.done, latest=True),
            self._line("Remaining", state.remaining),
            spent(spend, cost),
            _TO_PICK_UP * (outcome == RequestOutcome.INTERRUPTED),
        )

    def set_aside(self, checkpoint: Checkpoint) -> str:
        return _lines(
            "That message came while I was working, and the work may not be finished.",
            self._line("Remaining", checkpoint.remaining),
            "Reply `continue` if it should go on.",
        )

    def report(self, why: str, checkpoint: Checkpoint, *, day_is_spent: bool = False, used: str = "") -> str:
        question = f"**Question**: {self.safe(checkpoint.question)}" if checkpoint.question else ""
        opening = f"**INCOMPLETE**: I stopped because {why}."
        closing = (_TO_GO_ON | _TO_GO_ON_TOMORROW if day_is_spent else _TO_GO_ON)[self.surface]
        return _lines(opening, self._state(checkpoint), question, used, closing)

    def with_attempts(self, text: str, dead_ends: Iterable[NotFound]) -> str:
        """Adds the attempts that the text does not already name."""
        sections: dict[str, list[str]] = {}
        for dead_end in dead_ends:
            for title, items in self._attempts(dead_end, text).items():
                sections.setdefault(title, []).extend(items)
        return _paragraphs(text, *(self._section(title, _at_most(each)) for title, each in sections.items()))

    def _attempts(self, dead_end: NotFound, told: str) -> dict[str, list[str]]:
        empty = [_named(each) for each in dead_end.observed if not (each.failed or _quotes(told, each.query))]
        empty += [
            claim
            for claim in dead_end.claimed
            if len(dead_end.claimed) > len(dead_end.observed)  # or else they only retell what was seen
            if not _quotes(told, claim) and not dead_end.has_observed(claim)
        ]
        failed = [_named(attempt) for attempt in dead_end.observed if attempt.failed]
        subject = f" for {self.safe(dead_end.looking_for)}" if dead_end.looking_for else ""
        return {f"Searched{subject}, and found nothing": empty, "Could not search": failed}

    def _state(self, checkpoint: Checkpoint) -> str:
        """A person gets a few lines, and `requests show` has the rest. A parent model gets it all."""
        unnamed = ("nothing that was written down",) * checkpoint.by_plugin
        remaining = checkpoint.remaining or ("the rest of the request",) * checkpoint.by_plugin
        if self.surface.is_delegated:
            parts = {"Done": checkpoint.done, "Evidence": checkpoint.evidence, "Remaining": remaining}
            return _lines(*(self._section(title, items) for title, items in parts.items()))
        results = sorted(checkpoint.results, key=lambda item: not _has_link(item))
        most = max(_MOST_RESULTS, sum(map(_has_link, results)))
        return _lines(
            self._line("Done", checkpoint.done or unnamed, latest=True),
            self._section("Results", _at_most(results, most)),
            self._line("Remaining", remaining),
        )

    def _line(self, title: str, items: Sequence[str], *, latest: bool = False) -> str:
        lengths = accumulate(map(len, reversed(items) if latest else items))
        count = max(1, sum(length <= _LINE_CHARACTERS for length in lengths))
        fitting = items[-count:] if latest else items[:count]
        shown = [item for item in items if item in fitting or _has_link(item)]
        extra = len(items) - len(shown)
        text = "; ".join(self.safe(item).removesuffix(".") for item in shown)
        return f"**{title}**: {text}{f'; and {extra} more' * (extra > 0)}" if items else ""

    def _section(self, title: str, items: Sequence[str]) -> str:
        return "\n".join([f"**{title}**", *(f"• {self.safe(item)}" for item in items)]) if items else ""


def spent(spend: Spend, cost: Cost) -> str:
    time = f"{spend.seconds / 60:.0f} min" if spend.seconds >= 60 else f"{spend.seconds:.0f} s"
    named = {CostStatus.UNKNOWN: "cost unknown", CostStatus.INCLUDED: "included in a subscription"}
    calls = f"{spend.model_calls:,} model call{'s' * (spend.model_calls != 1)}"
    return f"**Spent**: {calls}, {time}, {named.get(cost.status, cost)}"


def _has_link(item: str) -> bool:
    """A link is what people wait for, so it is never left out."""
    return "://" in item


def _quotes(text: str, words: str) -> bool:
    """An answer that merely uses the words has not told anyone that they were searched for."""
    return bool(
        re.search(
            rf"(?:[\"'`\u201c\u2018]|^[^\w\n]{{1,8}}){re.escape(words)}(?:[\"'`\u201d\u2019]|$)",
            text,
            re.I | re.M,
        )
    )


def _named(attempt: Attempt) -> str:
    return f'"{attempt.query}" with {attempt.tool}'


def _at_most(items: list[str], most: int = _MOST_ATTEMPTS) -> list[str]:
    return [*items[:most], f"and {len(items) - most} more"] if len(items) > most + 1 else items


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
