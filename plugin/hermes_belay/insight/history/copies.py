"""Drops the rows that compression wrote a second time.

A compression stores the opening messages again, then a summary, then the latest messages again: in a child
session on 0.17.0, and after the old rows of the same session from 0.19.0, where a later summary may be
missing. Copies are looked for only there, because some providers use one tool call id over and over, and
people repeat themselves.
"""

from collections.abc import Hashable
from dataclasses import replace

from ... import markers
from .entries import Entry

_COMPARED_ARGUMENT_CHARS = 60  # compression shortens long arguments, and spaces them differently
_ONE_WRITE_SECONDS = 5e-5  # Hermes stamps the rows of one bulk write a microsecond apart


def without_copies(sessions: list[list[Entry]]) -> list[Entry]:
    """Joins the sessions into one conversation, with one `summary` entry for each compression."""
    if len(sessions) == 1 and all(entry.role != "summary" for entry in sessions[0]):
        return sessions[0]
    originals = _Originals()
    for number, entries in enumerate(sessions):
        if number and entries:
            originals.compressed_at(entries[0])
        for position, entry in enumerate(entries):
            originals.add_unless_copy(entry, entries[max(position - 1, 0) : position + 2])
    return originals.entries


def without_inherited(entries: list[Entry], parent: list[Entry]) -> list[Entry]:
    """Returns the entries that a branch added to the conversation that it was copied from."""
    waiting = (_identity(entry) for entry in parent)
    for position, entry in enumerate(entries):
        if entry.role != "summary" and _identity(entry) not in waiting:
            return entries[position:]
    return []


class _Originals:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._first_places: dict[Hashable, int] = {}
        self._latest_request: Hashable = None
        self._last_copy: Hashable = None
        """While copies are expected, this is the entry that they end with."""

    def add_unless_copy(self, entry: Entry, neighbours: list[Entry]) -> None:
        if entry.role == "summary":
            if self._last_copy is None:
                self._drop_copied_opening(may_be_request=False)
                self.compressed_at(entry)
            return
        identity = _identity(entry)
        is_repeated_step = entry.calls and self._last_copy is None and identity in self._first_places
        if is_repeated_step and _is_written_in_bulk(entry, neighbours):
            self._drop_copied_opening(may_be_request=True)
            if self.entries[-1].role == "user" and _is_written_in_bulk(entry, self.entries[-1:]):
                self.entries.pop()
            self.compressed_at(entry)
        if not self._is_copy(entry, identity):
            self._first_places.setdefault(identity, len(self.entries))
            self.entries.append(entry)
            if entry.role == "user" and not _is_nudge(entry):
                self._latest_request = identity

    def compressed_at(self, entry: Entry) -> None:
        spoken = (each for each in reversed(self.entries) if each.role != "summary" and not _is_nudge(each))
        self._last_copy = next(map(_identity, spoken), None)
        self.entries.append(replace(entry, role="summary", text="", calls=[], result_rows=[]))

    def _is_copy(self, entry: Entry, identity: Hashable) -> bool:
        if self._last_copy is None:
            # Hermes puts the request back at the end if the summary has swallowed it.
            just_compressed = len(self.entries) > 1 and self.entries[-1].role == "summary"
            return just_compressed and identity == self._latest_request and bool(self.entries[-2].calls)
        is_known = identity in self._first_places
        while is_known and self.entries[-1].role == "user":  # between copies, so a reworded copy
            self.entries.pop()
        if identity == self._last_copy or (entry.role == "assistant" and not is_known):
            self._last_copy = None
        return is_known

    def _drop_copied_opening(self, *, may_be_request: bool) -> None:
        """Removes the copied opening messages. They begin at the first message or at the request."""
        later_place = length = len(self.entries)
        for position in reversed(range(length)):
            place = self._first_places.get(_identity(self.entries[position]), position)
            if place >= min(position, later_place):
                return
            if place == 0 or (may_be_request and self.entries[position].role == "user"):
                del self.entries[position:]
            later_place = place


def _is_nudge(entry: Entry) -> bool:
    return entry.role == "user" and entry.text.startswith(markers.NUDGES)


def _is_written_in_bulk(entry: Entry, neighbours: list[Entry]) -> bool:
    return any(0 < abs(other.at - entry.at) < _ONE_WRITE_SECONDS for other in neighbours)


def _identity(entry: Entry) -> Hashable:
    if entry.calls:
        return tuple((call.id, call.name, _start_of(call.arguments)) for call in entry.calls)
    return entry.role, entry.text.partition(markers.TASK_LIST)[0].strip()


def _start_of(arguments: str) -> str:
    start = arguments[: 2 * _COMPARED_ARGUMENT_CHARS].replace(" ", "")[:_COMPARED_ARGUMENT_CHARS]
    return start.encode("ascii", "backslashreplace").decode().partition("\\")[0]
