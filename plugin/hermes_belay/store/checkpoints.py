"""Saved states."""

import json
import sqlite3
import uuid
from collections.abc import Sequence
from typing import NamedTuple

from ..policy.saved_state import Checkpoint, Choice
from .writer import upsert


class Place(NamedTuple):
    request_id: str
    turn_id: str
    session_id: str
    step: int
    at: float


def save(db: sqlite3.Connection, checkpoint: Checkpoint, place: Place, checkpoint_id: str = "") -> str:
    close_open(db, [place.session_id])
    row = {
        "id": checkpoint_id or uuid.uuid4().hex,
        **place._asdict(),
        "author": "plugin" if checkpoint.by_plugin else "model",
        "decision": checkpoint.decision,
        "done": json.dumps(checkpoint.done),
        "remaining": json.dumps(checkpoint.remaining),
        "evidence": json.dumps(checkpoint.evidence),
        "next_step": checkpoint.next_step,
        "question": checkpoint.question,
        "open": checkpoint.has_work_left,
    }
    upsert(db, "checkpoints", row)
    return str(row["id"])


def close_open(db: sqlite3.Connection, session_ids: Sequence[str]) -> None:
    update = "UPDATE checkpoints SET open = 0 WHERE open AND session_id = ?"
    db.executemany(update, [(each,) for each in session_ids])


def open_in(db: sqlite3.Connection, lineage: Sequence[str]) -> Checkpoint | None:
    """`lineage` is a session's id, then those that it had before compressions. The newest adopts the rest."""
    for earlier in lineage[1:]:
        db.execute(
            "UPDATE checkpoints SET session_id = ? WHERE open AND session_id = ?", (lineage[0], earlier)
        )
    return next(reversed(_where(db, "open AND session_id = ?", lineage[0])), None)


def of_request(db: sqlite3.Connection, request_id: str) -> list[Checkpoint]:
    return _where(db, "request_id = ?", request_id)


def _where(db: sqlite3.Connection, condition: str, value: str) -> list[Checkpoint]:
    return [
        Checkpoint(
            Choice(row["decision"]),
            tuple(json.loads(row["done"])),
            tuple(json.loads(row["remaining"])),
            tuple(json.loads(row["evidence"])),
            row["next_step"],
            row["question"],
            by_plugin=row["author"] == "plugin",
        )
        for row in db.execute(f"SELECT * FROM checkpoints WHERE {condition} ORDER BY rowid", (value,))
    ]
