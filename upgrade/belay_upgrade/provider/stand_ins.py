"""The sandbox gets a stand-in for each secret, and the forwarder puts the secret back into the headers."""

import re
import secrets
from typing import Any

_HOLDS_A_SECRET = re.compile(r"(^|[_-]|api)(key|token|secret|password)$", re.IGNORECASE)
_KIND = re.compile(r"eyJ[\w-]*\.[\w-]+\.|sk-(ant-api|kimi-|or-)?|gh[ou]_|github_pat_|")
"""Hermes reads this much of a key: a login's claims, without their signature, or a prefix."""
_SHORTEST_TO_HIDE = 8


class StandIns:
    def __init__(self, key: str) -> None:
        self._key = key
        self._for: dict[str, str] = {}

    def hide(self, value: Any, *, is_secret: bool = False) -> Any:
        """Returns a copy of some settings, with stand-ins."""
        if isinstance(value, dict):
            return {k: self.hide(v, is_secret=is_secret or _is_secret(str(k), v)) for k, v in value.items()}
        if isinstance(value, list):
            return [self.hide(each, is_secret=is_secret) for each in value]
        if not (value and isinstance(value, str) and (is_secret or value == self._key)):
            return value
        kind = _KIND.match(value)
        return self._for.setdefault(value, f"{kind[0] if kind else ''}{secrets.token_hex(16)}")

    def restore(self, header: str) -> str:
        for secret, stand_in in self._for.items():
            header = header.replace(stand_in, secret)
        return header

    def redact(self, content: bytes, *, is_error: bool) -> bytes:
        """Providers quote a key that they refuse. In an answer, a short one may be a word."""
        for secret in filter(None, (self._key, *self._for)):
            if len(secret) >= _SHORTEST_TO_HIDE or (is_error and secret == self._key):
                content = content.replace(secret.encode(), b"[key]")
        return content


def _is_secret(name: str, value: object) -> bool:
    return name.endswith("headers") or (isinstance(value, str) and bool(_HOLDS_A_SECRET.search(name)))
