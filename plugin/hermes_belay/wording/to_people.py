"""Milestones, the status and reports. Whatever a model wrote goes through `safe` first.

A thread may be in any language, so work that goes well is shown in the model's words and plain signs.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..markers import MILESTONE_SIGN
from ..policy.cost import Cost, CostStatus
from ..policy.outcome import RequestOutcome, Standing, Why
from ..policy.rules.dead_end import Attempt
from ..policy.saved_state import Checkpoint
from ..policy.situation import Surface
from ..policy.spend import Spend
from . import outcomes
from .inert import inert

SILENCE = "NO_REPLY"
"""The gateway posts nothing for this answer."""
RESTARTED = "Hermes restarted in the middle of this work. Reply `continue` to pick it up again."
MESSAGE_LOST = "Hermes restarted before I had read the last message here. Please send it again."
BOT_REPLIES = "Only bots have been talking here, so I will stay quiet until a person writes."
PAUSED = "Pausing for a restart. I will go on here by myself in a moment."
HELD = "I am restarting, and will answer this in a moment."
NOT_CONTINUED = "I could not go on by myself. Reply `continue` to pick the work up again."
GOAL_GOES_ON = "Work remains, so I am going on toward the goal."
AS_ABOVE = "That step has now ended too."
NEXT_MESSAGE = "Turning to the next message."
BUTTON_CONTINUED = "▶️ Going on."
PRESSED_CONTINUE = "(pressed the button Continue)"
STOPPED = "⏹️ Stopped. Reply to pick the work up again."
BUTTON_IS_STALE = "This has already been settled."

_MOST_JOBS, _MOST_RESULTS, _MOST_LINES = 8, 3, 10
_DONE, _NEXT, _LATER, _ASKS, _SEARCHED = "✅", "➡️", "◻️", "❓", "🔍"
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
_TO_CONTINUE = "Reply `continue` to go on."
_SIGNS = {
    RequestOutcome.RUNNING: "⏳",
    RequestOutcome.WAITING: _ASKS,
    RequestOutcome.STOPPED: "⏹️",
    RequestOutcome.ENDED: "⚠️",
    RequestOutcome.FAILED: "❌",
    RequestOutcome.INTERRUPTED: "⚡",
}
_QUOTES = "\"'`*_\u201c\u201d\u2018\u2019\u201e\u00ab\u00bb\u300c\u300d"


def is_silence(text: str) -> bool:
    """Whether the model chose to say nothing, as a cron job with no news does."""
    return "[SILENT]" in text.upper() or text.strip().upper() in (SILENCE, "NO REPLY", "SILENT")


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


def bare_report(why: str) -> str:
    return f"**INCOMPLETE**: I stopped because {why}."


def not_started(why: str) -> str:
    return f"**Not started**: {why}. Please ask again then."


def not_started_cron(why: str, *, silently: bool) -> str:
    """Hermes saves a silent answer with the job's output, and does not deliver it."""
    return f"**Not started**: {why}. Until then this job's runs are skipped." + "\n\n[SILENT]" * silently


@dataclass(frozen=True)
class NotFound:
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
        return _lines(self._items(_DONE, checkpoint.done[-1:]), self._items(_NEXT, checkpoint.remaining[:1]))

    def repeating(self, checkpoint: Checkpoint) -> str:
        return f"🔁 {self.safe(', '.join(checkpoint.remaining))}"

    def with_jobs(self, text: str, commands: Sequence[str]) -> str:
        return _paragraphs(
            text, self._section("Left running in the background", _at_most([*commands], _MOST_JOBS))
        )

    def with_plan(self, text: str, plan: Sequence[str]) -> str:
        left = self._line("Remaining", plan or ["the rest of the request"])
        return _paragraphs(text, _lines("**INCOMPLETE**: the plan for this work still has items left.", left))

    def milestone(
        self,
        checkpoint: Checkpoint,
        number: int,
        posted: Collection[str] = (),
        *,
        needs_reply: bool = False,
        why: str = "",
    ) -> str:
        """It has only what is new. `why` is given when the plugin yielded and the model did not."""
        if not self.surface.has_next_turn:
            return self._state(checkpoint)
        done = [item for item in checkpoint.done if item not in posted]
        places = [
            item
            for item in checkpoint.results
            if item not in posted and "/" in item and item not in " ".join(done)
        ]
        if checkpoint.question and not (done or places):
            return f"{_ASKS} {self.safe(checkpoint.question)}"
        return _lines(
            f"{MILESTONE_SIGN} **{number}**" if self.surface == Surface.CHAT else MILESTONE_SIGN,
            self._items(_DONE, done, latest=True),
            self._items("•", places),
            self._items(_ASKS, [checkpoint.question])
            if checkpoint.question
            else self._items(_NEXT, checkpoint.remaining[:1]),
            f"I paused because {why}." * bool(why),
            _TO_CONTINUE * (needs_reply and not checkpoint.question),
        )

    def status(
        self,
        standing: Standing,
        done: Sequence[str],
        plan: Sequence[str],
        spend: Spend,
        cost: Cost | None = None,
    ) -> str:
        """The cost is given only to one who asks."""
        outcome = standing.outcome
        under_way = plan[: outcome == RequestOutcome.RUNNING]
        words = _duration(spend.seconds) if outcome.is_open else outcomes.WORDS[outcome].capitalize()
        return _lines(
            f"{_SIGNS.get(outcome, _DONE)} {words}",
            self._items(_DONE, done, latest=True),
            self._items(_NEXT, under_way),
            self._items(_LATER, plan[len(under_way) :]),
            spent(spend, cost) if cost else "",
            _TO_PICK_UP * (outcome == RequestOutcome.INTERRUPTED),
        )

    def question(self, plan: Sequence[str], why: str, platform: str) -> str:
        """Only Slack shows the buttons that go with it."""
        is_doubt = why == Why.UNFINISHED
        return _lines(
            f"{_ASKS} {'This may not be finished. ' * is_doubt}Shall I go on?",
            self._items(_LATER, plan) * is_doubt,
            _TO_CONTINUE * (platform != "slack"),
        )

    def report(self, why: str, checkpoint: Checkpoint, *, day_is_spent: bool = False, used: str = "") -> str:
        question = f"**Question**: {self.safe(checkpoint.question)}" if checkpoint.question else ""
        opening = f"**INCOMPLETE**: I stopped because {why}."
        closing = (_TO_GO_ON | _TO_GO_ON_TOMORROW if day_is_spent else _TO_GO_ON)[self.surface]
        return _lines(opening, self._state(checkpoint), question, used, closing)

    def with_attempts(self, text: str, dead_ends: Iterable[NotFound]) -> str:
        """If the text gives none of the attempts, all are added. Searches that failed are always named."""
        dead_ends = list(dead_ends)
        observed = list(dict.fromkeys(each for dead_end in dead_ends for each in dead_end.observed))
        claimed = [
            claim
            for dead_end in dead_ends
            for claim in dead_end.claimed
            if len(dead_end.claimed) > len(dead_end.observed)  # or else they only retell what was seen
            and not dead_end.has_observed(claim)
        ]
        told = [*(each.query for each in observed), *(claim for each in dead_ends for claim in each.claimed)]
        empty = [] if _gives_attempts(text, told) else [*_by_tool(observed, failed=False), *claimed]
        failed = [f"Could not search with {each}" for each in _by_tool(observed, failed=True)]
        lines = [
            *(f"{_SEARCHED} {self.safe(each)}" for each in empty),
            *(f"⚠️ {self.safe(each)}" for each in failed),
        ]
        return _paragraphs(text, _lines(*lines))

    def _items(self, sign: str, items: Sequence[str], *, latest: bool = False) -> str:
        """One a line. A link is what people wait for, so it is never left out."""
        fitting = items[-_MOST_LINES:] if latest else items[:_MOST_LINES]
        lines = [f"{sign} {self.safe(item)}" for item in items if item in fitting or _has_link(item)]
        more = [f"{sign} +{len(items) - len(lines)}"] * (len(items) > len(lines))
        return _lines(*([*more, *lines] if latest else [*lines, *more]))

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
    money = {CostStatus.UNKNOWN: "", CostStatus.INCLUDED: ""}.get(cost.status, f", {cost}")
    calls = f"{spend.model_calls:,} model call{'s' * (spend.model_calls != 1)}"
    return f"**Spent**: {calls}, {_duration(spend.seconds)}{money}"


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 60 else f"{seconds:.0f} s"


def _has_link(item: str) -> bool:
    return "://" in item


def _gives_attempts(text: str, attempts: Sequence[str]) -> bool:
    """An answer that merely uses one query's words has not told anyone that they were searched for."""
    folded = text.casefold()
    named = {each for each in map(str.casefold, attempts) if each and each in folded}
    distinct = [each for each in named if not any(each != other and each in other for other in named)]
    quoted = (rf"(?:[{_QUOTES}]|^[^\w\n]{{1,8}}){re.escape(each)}(?:[,.]?[{_QUOTES}]|$)" for each in named)
    return len(distinct) > 1 or any(re.search(each, folded, re.M) for each in quoted)


def _by_tool(attempts: Sequence[Attempt], *, failed: bool) -> list[str]:
    queries: dict[str, list[str]] = {}
    for each in attempts:
        if each.failed == failed:
            queries.setdefault(each.tool, []).append(f'"{each.query}"')
    return [f"{tool}: {', '.join(each)}" for tool, each in queries.items()]


def _at_most(items: list[str], most: int) -> list[str]:
    return [*items[:most], f"and {len(items) - most} more"] if len(items) > most + 1 else items


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
