"""What the plugin changes in a turn's requests.

Providers bind caches and thinking blocks to all that came before. So each request extends the one before
it: a note stays where it was put, also in later turns if the model's reasoning is bound to it. Where the
beginning does change, no older thinking is sent.
"""

from dataclasses import dataclass
from functools import partial

from ..policy.calls import OUR_TOOLS
from ..policy.saved_state import Checkpoint
from ..wording import to_model
from .api_modes import ApiMode, Request


@dataclass(frozen=True)
class _Placed:
    text: str
    is_state: bool
    """A model wrote the saved state, so it never gets a note's authority."""
    position: int
    """How many of Hermes's messages come before it."""
    anchor: object
    """The message that it follows, by which we see that Hermes has not rewritten the transcript."""


class Prompt:
    """Only the turn's own thread uses it."""

    def __init__(
        self,
        *,
        observes: bool,
        prefix_has_changed: bool,
        shows_state: bool = False,
        after: "Prompt | None" = None,
    ) -> None:
        """`after` is the conversation's turn before. If known, it tells whether the prefix has changed."""
        self._observes = observes
        self._prefix_has_changed = prefix_has_changed
        self._earlier = after
        self._length = 0
        self._head: object = None
        self._state_is_due = shows_state
        self._rule = ""
        self._note = ""
        self._note_is_due = False
        self._placed: list[_Placed] = []
        self._was_compressed = False
        self._stale_thinking: set[str] = set()

    def for_review(self) -> "Prompt":
        """Hermes's background review repeats the conversation, and with the same edits shares its cache."""
        review = Prompt(observes=self._observes, prefix_has_changed=True, after=self)
        review._rule = self._rule
        return review

    def keep_rule(self, rule: str) -> None:
        """The first one holds for the whole turn."""
        self._rule = self._rule or rule

    def begin_step(self, note: str) -> None:
        self._note, self._note_is_due = note, bool(note)

    def compressed(self) -> None:
        self._was_compressed = self._state_is_due = self._prefix_has_changed = True

    def edit(self, mode: ApiMode, request: Request, state: Checkpoint | None = None) -> Request:
        return mode.rewrite(request, partial(self._edit, mode, state))

    def _edit(self, mode: ApiMode, state: Checkpoint | None, request: Request) -> Request:
        if self._earlier:
            self._follow(self._earlier, mode, request)
        self._earlier, self._length = None, len(request[mode.transcript_key])
        self._head = mode.head(request)
        if not self._observes:
            self._place(mode, request, state)
        if self._prefix_has_changed:
            self._stale_thinking |= mode.thinking_in(request)
            self._prefix_has_changed = False
        if self._stale_thinking:
            request = mode.without_thinking(request, self._stale_thinking)
        if self._observes:
            return mode.without_tools(request, OUR_TOOLS)
        key, start = mode.transcript_key, 0
        transcript = request[key]
        edited: list[object] = []
        for each in self._placed:
            so_far = request | {key: [*edited, *transcript[start : each.position]]}
            edited = (mode.with_data if each.is_state else mode.with_note)(so_far, each.text)[key]
            start = each.position
        if self._placed:
            request = request | {key: [*edited, *transcript[start:]]}
        return mode.with_system(request, self._rule) if self._rule else request

    def _follow(self, earlier: "Prompt", mode: ApiMode, request: Request) -> None:
        transcript = request[mode.transcript_key]
        is_alike = self._observes == earlier._observes and (self._observes or self._rule == earlier._rule)
        # Hermes builds its system prompt anew for each turn, and not always alike.
        if (
            not (is_alike and earlier._head == mode.head(request))
            or earlier._was_compressed
            or self._was_compressed
        ):
            self._prefix_has_changed = True
            return
        # One that the model never answered, as after an interrupt, has no reasoning bound to it.
        answered = [
            each
            for each in earlier._placed
            if each.position < len(transcript) and transcript[each.position].get("role") != "user"
        ]
        has_shrunk = len(transcript) < earlier._length  # by `/undo`, or a compression between the turns
        if mode.has_bound_reasoning(request) and not has_shrunk:
            self._placed = answered
        self._prefix_has_changed = has_shrunk and bool(earlier._placed)
        self._stale_thinking = set(earlier._stale_thinking)

    def _place(self, mode: ApiMode, request: Request, state: Checkpoint | None) -> None:
        """What has lost its place is dropped, unless it is still needed. What is due goes at the end."""
        for each in list(self._placed):
            if self._was_compressed or each.anchor != mode.anchor(request, each.position):
                self._placed.remove(each)
                self._prefix_has_changed = True
                self._state_is_due |= each.is_state
                self._note_is_due |= each.text is self._note
        end = len(request[mode.transcript_key])
        if self._state_is_due and state:
            self._placed.append(_Placed(to_model.reminder(state), True, end, mode.anchor(request, end)))
        if self._note_is_due:
            self._placed.append(_Placed(self._note, False, end, mode.anchor(request, end)))
        self._placed.sort(key=lambda each: (each.position, not each.is_state))
        self._was_compressed = self._state_is_due = self._note_is_due = False
