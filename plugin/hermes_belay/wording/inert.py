"""Makes a model's text safe to post: it pings nobody, uploads nothing and draws nothing."""

import re

_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Hermes uploads a file whose path stands outside a code span.
_PATH = re.compile(r"(?<![/:\w.])(?:~/|/|[A-Za-z]:[/\\])[\w.\-][\w.\-/\\]*(?<!\.)")
_DEFUSED = (
    (re.compile("`"), "'"),
    (re.compile(r"(MEDIA):", re.I), r"\1 :"),
    (re.compile(r"\]\("), "] ("),  # Hermes turns [text](!channel) into a mention
    (re.compile(r"\[(?=\[|SILENT\])", re.I), "[ "),  # its delivery directives
    (re.compile(r"(?<!\w)@(?=\w)"), "@\u200b"),
)


def inert(text: str, platform: str) -> str:
    text = " ".join(_INVISIBLE.sub(" ", text).split())
    for pattern, harmless in _DEFUSED:
        text = pattern.sub(harmless, text)
    text = text.replace("<", "&lt;") if platform == "slack" else re.sub(r"<(?=[\w@#!])", "< ", text)
    return _PATH.sub(r"`\g<0>`", text)
