"""Hides secrets in text, for the readers and the command, which have no Hermes to do it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

_HIDDEN = "***"
_PRIVATE_KEY = re.compile(
    r"-----BEGIN[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN).)*?-----END[A-Z0-9 ]{0,30}-----"
    r"|(?:(?:\s|\\[nr])++(?:[\w+/=]{16,}+|[A-Z][\w-]+: \S+))++)",
    re.S,
)
"""Up to its last line or, if that is missing, as far as it looks like a key."""
_PREFIXES = r"""
    sk[-_] rk_live_ whsec_ gh[pousr]_ github_pat_ glpat- xox[a-z]- xapp- AIza ya29\. GOCSPX- SG\. hf_ r8_ npm_
    pypi- do[opr]_v1_ pplx- fal_ fc- bb_live_ gAAAA am_ tvly- exa_ gsk_ syt_ retaindb_ hsk- mem0_ brv_ xai-
    ntn_ fw[-_] fpk_ lin_api_ shpat_ ATATT dckr_pat_ hvs\. eyJ
"""
_NAME = r"(?:(?:api|secret|access|private)[ _.-]?key|token|secret|passw(?:or)?d|passphrase|credentials?)"
# In each, the first group stays. Most ask for a digit or a capital, lest a word be taken for a secret.
_SECRETS = (
    rf"(?<![\w-])({'|'.join(_PREFIXES.split())})(?=[\w-]{{0,60}}[\dA-Z])[\w-]{{10,}}+(?:\.[\w-]{{10,}}+)*+=*",
    r"\b(A[KS]IA)[A-Z\d]{16}\b",
    r"(?<!\d)(\d{8,12}:)[\w-]{30,}",  # a Telegram bot's token
    r"(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    r"(://[^\s:/@]{0,200}:)[^\s/@]{1,300}(?=@)",
    r"(://)[^\s:/@]{16,300}(?=@)",
    r"(?i)([?&](?:[\w-]{0,30}(?:token|secret|password|signature)|api_?key|key|sig|jwt|auth)=)[^\s&#>|\"']+",
    r"(?i)(authorization[\"']?: ?[\"']?(?:[a-z]{1,20} )?|\bbearer )"
    r"(?=[\w+/=.~-]{0,60}(?-i:[\dA-Z]))[\w+/=.~-]{8,}",
    rf"(?i)({_NAME}[\"']? ?[:=] ?[\"'])(?![$<*])[^\"'\n]{{4,300}}",
    r"(?i)(passw(?:or)?d ?(?:=|: ?) ?|--password )(?![\"'$<*])[^\s&]{4,}",
    rf"(?i)({_NAME}(?: ?[:=] ?| is ))(?![$<*])(?=[^\s&]{{0,60}}\d)[^\s&\"']{{8,}}",
    r"((?:API_?KEY|TOKEN|SECRET(?:_\w{0,20}KEY)?|CREDENTIALS?|AUTH)=)(?![\"'$<*])\S{4,}",
)
_PATTERNS = tuple(map(re.compile, _SECRETS))
_SHORT_CHARACTERS = 80


def without_private_keys(text: str) -> str:
    return _PRIVATE_KEY.sub("[REDACTED PRIVATE KEY]", text)


def redacted(text: str) -> str:
    """Give it a text whole, since half a secret may not be recognised."""
    return (_remembered if len(text) <= _SHORT_CHARACTERS else _redacted)(text)


def with_texts_redacted(value: Any) -> Any:
    """Returns a copy of a JSON document."""
    if isinstance(value, str):
        return redacted(value)
    if isinstance(value, Mapping):
        return {with_texts_redacted(key): with_texts_redacted(each) for key, each in value.items()}
    if not isinstance(value, list | tuple):
        return value
    if value and all(isinstance(each, str) for each in value):
        # Earlier versions stored a private key as one item a line.
        whole = "\n".join(value)
        value = value if (safe := without_private_keys(whole)) == whole else safe.split("\n")
    return [with_texts_redacted(each) for each in value]


def _redacted(text: str) -> str:
    text = without_private_keys(text)
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\g<1>{_HIDDEN}", text)
    return text


_remembered = lru_cache(maxsize=4096)(_redacted)
"""The same names and keys come up in every row."""
