"""What the plugin owes a thread. A row is deleted once its post has arrived."""

import sqlite3
from typing import NamedTuple

from .writer import upsert

ANSWER = "answer:"
"""The id of a model's own answer begins with this."""


class Post(NamedTuple):
    id: str
    request_id: str
    text: str
    created_at: float
    buttons_for: str = ""
    """The nonce of a continuation, if the post has Continue and Stop buttons."""
    replaces: str = ""
    """The `ts` of a message, if the post takes its place."""
    not_before: float = 0
    tried_at: float | None = None
    """Set once an attempt may have arrived."""

    @property
    def is_answer(self) -> bool:
        return self.id.startswith(ANSWER)


def save(db: sqlite3.Connection, post: Post) -> None:
    upsert(db, "posts", post._asdict())


def delete(db: sqlite3.Connection, post_id: str) -> None:
    db.execute("DELETE FROM posts WHERE id = ?", (post_id,))


def owed_by(db: sqlite3.Connection, profile: str, before: float) -> list[Post]:
    query = f"""
        SELECT {", ".join(Post._fields)} FROM posts
        WHERE created_at < ? AND request_id IN (SELECT id FROM requests WHERE profile = ?) ORDER BY created_at
    """
    return [Post(*row) for row in db.execute(query, (before, profile))]
