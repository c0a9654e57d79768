"""Recognises a call that does nothing but overwrite one file or page with a text that it holds itself."""

import re
from typing import NamedTuple

from . import shell
from .calls import Call

_REPLACING = {"write", "update", "put", "save"}
_CONTENT_KEYS = ("content", "contents", "body", "text", "file_content")
_OPENED = re.compile(
    r"""\b(?:open|Path|write_file)\((?:path=)?["']([^"'\n]{1,300})["'](?!, ?(?:mode=)?["'][ar])"""
)
_LITERAL = re.compile(r"""(\"{3}|'{3}).*?(?:\1|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""", re.S)
_CALLED = re.compile(r"\b(\w+)\(")
_WRITING = {"write", "write_text", "write_file"}
_BESIDE_WRITING = {"open", "Path", "close", "print", "len", "strip", "dedent"}


class Draft(NamedTuple):
    path: str
    size: int


def draft_of(call: Call) -> Draft | None:
    if not call.may_mutate:
        return None
    if call.code:
        path = _of_script(call.code) or _of_command(call.code)
        return Draft(path, len(call.code)) if path else None
    text = next((each for key in _CONTENT_KEYS if isinstance(each := call.arguments.get(key), str)), None)
    if text is None or call.verb not in _REPLACING or not call.places:
        return None
    appends = "append" in call.tool or any(
        each == "append" or (key == "append" and each) for key, each in call.arguments.items()
    )
    return None if appends else Draft(" ".join(call.places), len(text))


def _of_script(code: str) -> str | None:
    if "write" not in code or not (opened := _OPENED.search(code)):
        return None
    called = set(_CALLED.findall(_LITERAL.sub("", code)))
    return opened[1] if called & _WRITING and called <= _WRITING | _BESIDE_WRITING else None


def _of_command(command: str) -> str | None:
    first, _, rest = command.partition("\n")
    is_a_document = "<<" in first
    if ">" not in command and "tee " not in first:
        return None
    words, *others = shell.programs_in(first if is_a_document else command) or [[""]]
    if is_a_document and "<<" in words[:-1] and words[0] in ("cat", "tee"):
        end = words[words.index("<<") + 1]
        others += shell.programs_in(f"\n{rest}\n".partition(f"\n{end}\n")[2])
    elif words[0] not in shell.PRINTERS:
        return None
    if any(each[0] not in shell.READERS or shell.writes(each) for each in others):
        return None
    if words[0] == "tee":
        return None if words[1].startswith(("-", "<")) else words[1]
    return words[words.index(">") + 1] if ">" in words[:-1] else None
