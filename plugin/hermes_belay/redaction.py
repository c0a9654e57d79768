"""Hides secrets in text, without Hermes."""

import re

_PRIVATE_KEY = re.compile(
    r"-----BEGIN[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN).)*?-----END[A-Z0-9 ]{0,30}-----"
    r"|(?:(?:\s|\\[nr])++(?:[\w+/=]{16,}+|[A-Z][\w-]+: \S+))++)",
    re.S,
)
"""Up to its last line or, if that is missing, as far as it looks like a key."""


def without_private_keys(text: str) -> str:
    return _PRIVATE_KEY.sub("[REDACTED PRIVATE KEY]", text)
