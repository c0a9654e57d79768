"""Whether a result holds something, nothing, or an error. Tools have many ways to say "nothing"."""

import json
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any


class Outcome(StrEnum):
    FOUND = "found"
    EMPTY = "empty"
    ERROR = "error"


_NOTHING = re.compile(
    r"(?:error|info|warning|results?|sorry)?\W*(?:"
    r"(?:(?:there (?:are|were|is)|i found|found|(?:your |the )?(?:search|query) (?:returned|found)) )?"
    r"(?:no|0|zero) (?:(?:[\w'\"-]+ ){0,5}?(?:found|match(?:es|ed|ing)?|results?|hits|available|exists?)\b"
    r"|such \w+|\w+\W*$)"
    r"|nothing (?:was )?(?:found|match)"
    r"|(?:i )?(?:could ?n[o']t|can ?n[o']t|can't|unable to|did ?n[o']t) (?:find|locate)"
    r"|(?:[\w'\"@.-]+ ){0,6}(?:not found|did not match any|does not exist)"
    r"|(?:none|null|nil|empty|set\(\)|\w+: \[\])\W*$"
    r"|empty (?:set|dataframe|result|list)\b|(?:[^\n]*\n){1,3}\(0 rows\)$)",
    re.I,
)
_NOTHING_IN_OTHER_LANGUAGES = re.compile(
    "|".join(
        (
            "[没沒]有?(?:找|查|搜索?|匹配)到|未能?(?:找|查询?|查詢|搜索?|检索|匹配)到",
            "[找查搜]不到|[无無没沒]有?.{0,8}(?:结果|結果|匹配)",
            "見つかりません|見つからな|(?:該当|一致)(?:なし|する.{0,12}(?:ありません|なし))",
            "結果.{0,3}ありません|(?:結果|該当|ヒット)\\D{0,4}0 ?件",
            "찾을 수 없|찾지 못|(?:결과|문서|항목).{0,2} 없",
            r"\bkeine? (?:\w+ ){0,2}(?:treffer|ergebnis)|\b(?:nichts?|keine?) .{0,60}gefunden",
            r"\baucune? (?:résultat|correspondance|\w+ ne |.{0,60}(?:trouvé|ne correspond))",
            r"\bintrouvable|\brien trouvé",
            r"\bno (?:se )?(?:han? )?encontr|\b(?:sin|ningún|no hay) (?:resultado|coincidencia)",
            r"\bnão (?:foi |foram )?encontr|\bnenhuma? (?:resultado|.{0,60}encontrad)|\bsem resultado",
            r"\bnessun[ao]? (?:risultat|corrispondenz|.{0,60}trovat)|\bnon trovat",
            r"\bgeen (?:resulta|.{0,60}gevonden)|\bniets? gevonden|\binga (?:resultat|träffar)",
            r"\bnie znaleziono|\bbrak wyników|\bnenalezen|\bbulunamad|\btidak ditemukan|\bkhông tìm thấy",
            "не найден|не нашл|не знайден|нет результат|нет совпадени|совпадений нет|не дал результат",
            "لم يتم العثور|لا توجد نتائج|לא נמצא|नहीं मिल|ไม่พบ",
        )
    ),
    re.I,
)
"""Only its words tell such an answer from the receipt for a change, which also repeats what was asked."""
_FAILURE = re.compile(
    r"\W*(?:\w*(?:error|exception)\b\W*(?::|executing)|traceback \(most|fatal:|failed to |access denied"
    r"|forbidden\W*$|unauthori[sz]ed|rate.?limit|(?:[\w ]{0,30} )?timed out)",
    re.I,
)
_COMPLAINT = re.compile(r"(?:invalid|missing) |(?:\S+ ){1,6}not (?:a )?(?:valid|provided|allowed)\b", re.I)
# A missing program, key or channel means that nothing was searched.
_NOT_SEARCHED = re.compile(
    r"\b(?:command|module|tool|key|token|credentials?|provider|path|directory|channel|server)\b[^.]{0,20}"
    r"\b(?:not.found|found|available)|no such file",
    re.I,
)
_IS_AN_ITEM = re.compile(r"[-*\[{]|[1-9]\d*\b|\S+\.\w+:")  # a hit may quote such words
_LONGEST_NOTHING = 600
_LONGEST_SENTENCE = 200
_DEEPEST = 12
_LONGEST_KEY = 64
_KEYS_KEPT = 512
_PYTHON_WORDS = {"'": '"', "True": "true", "False": "false", "None": "null"}
_COUNTS = {"total", "count", "totalcount", "totalresults", "resultcount", "numresults", "numfound", "nbhits"}
_LISTS = {"results", "matches", "items", "hits", "messages", "files", "rows", "records", "documents", "web"}
_COMMENTARY = re.compile(
    r"_.*|meta|.*metadata|paging|pagination|pageinfo|suggest.*|warnings?|query|q|pattern|status|.*searched"
)
_BOOKKEEPING = re.compile(
    r"ok|success|status.*|code|type|kind|mode|object|source|provider|engine|hint|note|limit|offset|took.*"
    r"|.*(cursor|token)|(next|prev|previous|per|current|total)?page.*|.*(time|seconds|duration)|timestamp"
    r"|(elapsed|latency|.*time|duration)ms|requestid|.*(more|truncated|incomplete).*|iserror|exitcode.*"
    r"|returncode"
)
_ANSWERS_ALONE = re.compile(r"status|type|kind|mode|time|duration|timestamp")


def outcome_of(value: Any, echoes: Collection[str] = (), depth: int = 0) -> Outcome:
    """`echoes` are the call's own arguments, which an empty result often repeats."""
    if depth > _DEEPEST:
        return Outcome.FOUND
    if isinstance(value, str):
        return _of_text(value.strip(), echoes, depth)
    if isinstance(value, Mapping):
        return _of_mapping(value, echoes, depth)
    if isinstance(value, list):
        # An item that repeats the query is a match.
        holds_something = any(outcome_of(item, (), depth + 1) != Outcome.EMPTY for item in value)
        return Outcome.FOUND if holds_something else Outcome.EMPTY
    return Outcome.FOUND if value else Outcome.EMPTY


def decoded(text: str) -> Any:
    """The JSON document in a text, or else the text."""
    if text[:1] in '[{"':
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def declares_nothing(value: Any, depth: int = 0) -> bool:
    """Whether an empty result says so, as `[]` does. Silence and `{"ok": true}` may follow a change."""
    if isinstance(value, str):
        inner = _printed(text := value.strip())
        if inner is text:
            return _says_nothing_found(text) and text.lower() not in ("none", "null")
        value = inner
    if isinstance(value, Mapping) and depth < _DEEPEST:
        return any(
            key in _COUNTS
            or (key != "errors" and not _is_envelope(key, each) and declares_nothing(each, depth + 1))
            for key, each in _fields(value).items()
        )
    return isinstance(value, list)


def _printed(text: str) -> Any:
    """As `decoded`, but a short value may also be as Python prints it."""
    if (value := decoded(text)) is not text or len(text) > _LONGEST_NOTHING or text[:1] not in ("[", "{"):
        return value
    as_json = re.sub("|".join(_PYTHON_WORDS), lambda word: _PYTHON_WORDS[word[0]], text)
    return text if (value := decoded(as_json)) is as_json else value


def _of_text(text: str, echoes: Collection[str], depth: int) -> Outcome:
    if (inner := _printed(text)) is not text:
        return outcome_of(inner, echoes, depth + 1)
    if not text or _says_nothing_found(text):
        return Outcome.EMPTY
    complains = depth == 0 and "\n" not in text and _COMPLAINT.match(text[:200])
    return Outcome.ERROR if complains or _FAILURE.match(text[:200]) else Outcome.FOUND


def _says_nothing_found(text: str) -> bool:
    brief = len(text) <= _LONGEST_NOTHING and text.count("\n") <= 6
    if brief and _NOTHING.match(text):
        return not _NOT_SEARCHED.search(text[:100])
    is_a_sentence = len(text) <= _LONGEST_SENTENCE and text.count("\n") <= 1 and not _IS_AN_ITEM.match(text)
    return is_a_sentence and bool(_NOTHING_IN_OTHER_LANGUAGES.search(text.partition("\n")[0]))


def _fields(value: Mapping[Any, Any]) -> dict[str, Any]:
    return {_plain(str(key)[:_LONGEST_KEY]): each for key, each in value.items()}


@lru_cache(maxsize=_KEYS_KEPT)
def _plain(key: str) -> str:
    return re.sub(r"(?<=.)[_ -]", "", key).lower()


def _of_mapping(value: Mapping[Any, Any], echoes: Collection[str], depth: int) -> Outcome:
    fields = _fields(value)
    if failure := _failure(fields):
        return Outcome.EMPTY if _says_nothing_found(failure) else Outcome.ERROR
    content = {
        key: each
        for key, each in fields.items()
        if not _is_envelope(key, each) and not (isinstance(each, str) and each in echoes)
    }
    if not content:  # a status or a time is an answer when there is nothing for it to be about
        content = {key: each for key, each in fields.items() if _ANSWERS_ALONE.fullmatch(key)}
    outcomes = {key: outcome_of(each, echoes, depth + 1) for key, each in content.items()}
    declared_empty = any(outcomes[key] == Outcome.EMPTY for key in outcomes.keys() & (_COUNTS | _LISTS))
    if declared_empty:  # then prose beside the empty list is commentary
        beside = (key for key in outcomes.keys() - _COUNTS if isinstance(content[key], list | dict))
        outcomes = {key: outcomes[key] for key in beside}
    if Outcome.FOUND in outcomes.values():
        return Outcome.FOUND
    return Outcome.ERROR if Outcome.ERROR in outcomes.values() else Outcome.EMPTY


def _is_envelope(key: str, value: object) -> bool:
    """`pages` is bookkeeping as a number, and the result itself as a list."""
    return _is_envelope_key(key, isinstance(value, list | dict))


@lru_cache(maxsize=_KEYS_KEPT)
def _is_envelope_key(key: str, holds_more: bool) -> bool:
    return bool(_COMMENTARY.fullmatch(key) or (_BOOKKEEPING.fullmatch(key) and not holds_more))


def _failure(fields: Mapping[str, Any]) -> str:
    if reason := fields.get("error") or fields.get("errors") or fields.get("errormessages"):
        return str(reason.get("message", reason) if isinstance(reason, Mapping) else reason)
    if fields.get("success") is False or fields.get("ok") is False or fields.get("iserror") is True:
        return str(fields.get("message") or "failed")
    return ""
