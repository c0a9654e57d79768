"""A copy of a config that holds no secret."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "belay-masked"

_SECRET_NAME = re.compile(r"(keys?|token|secret|pass(word|wd|phrase)?|credentials?|auth\w*|cookie)$", re.I)
_SECRET_SECTIONS = ("env", "headers", "extra_headers", "default_headers", "extra_body", "args")
# Settings are short words. Tokens are long, and URLs, commands and prompts have other characters.
_PLAIN_WORD = re.compile(r"[A-Za-z_-]{0,24}|[\d.%]{1,12}")


def masked(value: Any, name: str = "", secret: bool = False) -> Any:
    """The same shape, with `MASK` for every value that could be a secret."""
    secret = secret or name in _SECRET_SECTIONS or bool(_SECRET_NAME.search(name))
    if isinstance(value, Mapping):
        return {str(key): masked(inner, str(key), secret) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, name, secret) for inner in value]
    if value is None or value == "" or isinstance(value, bool):
        return value
    is_plain = isinstance(value, int | float) or (isinstance(value, str) and _PLAIN_WORD.fullmatch(value))
    return value if is_plain and not secret else MASK


def holds_mask(value: object) -> bool:
    return MASK in repr(value)
