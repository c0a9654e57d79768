"""Keeps a key that the operator wrote into a commit from the model, and puts it back into the model's edits.

Redacting the source as a whole would spoil ordinary code, such as `token = tokens[0]`.
"""

import re
from collections.abc import Iterable

from belay_upgrade.git import Git
from hermes_belay.redaction import redacted

_WORD = re.compile(r"[\w+/.~-]{6,}")
_QUOTED = re.compile(r"""(["'])(?P<text>[^"'\s]{4,})\1""")
_LIKE_A_NAME = re.compile(r"[A-Za-z.]*_[A-Za-z_.]*|[a-z]+[A-Z][A-Za-z]*")


class Secrets:
    def __init__(self, git: Git, commits: Iterable[str]) -> None:
        found = {
            each for sha in commits for each in _secrets_in(git("show", "--format=%B", "-U0", sha, "--"))
        }
        longest_first = sorted(found, key=lambda secret: (-len(secret), secret))
        self._stand_ins = {secret: f"HIDDEN_SECRET_{n}_" for n, secret in enumerate(longest_first, 1)}

    def hide(self, text: str) -> str:
        for secret, stand_in in self._stand_ins.items():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", stand_in, text)
        return text

    def restore(self, text: str) -> str:
        for secret, stand_in in self._stand_ins.items():
            text = text.replace(stand_in, secret)
        return text


def _secrets_in(patch: str) -> set[str]:
    text = re.sub(r"(?m)^[+-]", "", patch)
    safe = redacted(text)
    words = {word for word in _WORD.findall(text) if re.search(r"\d", word)}
    quoted = {found["text"] for found in _QUOTED.finditer(text) if not _LIKE_A_NAME.fullmatch(found["text"])}
    return {each for each in words | quoted if safe.count(each) < text.count(each)}
