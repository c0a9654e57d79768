"""Block Kit: the limits that make Slack answer `invalid_blocks`, and the blocks that Slack itself adds."""

import html
import re
from collections.abc import Iterator

from belay_regression.slack.directory import Json

_MAX_BLOCKS = 50
_MAX_TEXT = {"section": 3000, "header": 150, "button": 75}
_MAX_ELEMENTS = {"actions": 25, "context": 10}
_MAX_FIELD = {"block_id": 255, "action_id": 255, "value": 2000, "url": 3000}
_MAX_SECTION_FIELDS = 10
_MAX_MARKDOWN = 12_000
_MENTION = re.compile(r"<@(\w+)>")


def problems(blocks: list[Json]) -> Iterator[str]:
    if len(blocks) > _MAX_BLOCKS:
        yield f"no more than {_MAX_BLOCKS} items allowed"
    for block in blocks:
        yield from _problems_of(block)


def with_ids(blocks: list[Json]) -> list[Json]:
    """Slack gives an id to each block that came without one."""
    return [{"block_id": f"b{index}", **block} for index, block in enumerate(blocks)]


def as_typed(text: str) -> list[Json]:
    """What a person types arrives twice: as mrkdwn text, and as this rich text."""
    elements = [
        {"type": "user", "user_id": part} if index % 2 else {"type": "text", "text": html.unescape(part)}
        for index, part in enumerate(_MENTION.split(text))
        if part
    ]
    section = {"type": "rich_text_section", "elements": elements}
    return with_ids([{"type": "rich_text", "elements": [section]}]) if elements else []


def _problems_of(block: Json) -> Iterator[str]:
    kind = block.get("type", "")
    if not kind:
        yield "missing required field: type"
    if kind in _MAX_TEXT and "fields" not in block:
        length = len(block.get("text", {}).get("text", ""))
        if not 1 <= length <= _MAX_TEXT[kind]:
            yield f"{kind} text must have 1 to {_MAX_TEXT[kind]} characters"
    if len(block.get("fields", [])) > _MAX_SECTION_FIELDS:
        yield f"a section has at most {_MAX_SECTION_FIELDS} fields"
    if kind == "markdown" and len(block.get("text", "")) > _MAX_MARKDOWN:
        yield f"markdown text must have at most {_MAX_MARKDOWN} characters"
    for name, limit in _MAX_FIELD.items():
        if len(block.get(name, "")) > limit:
            yield f"{name} must have at most {limit} characters"
    if kind in _MAX_ELEMENTS:
        yield from _problems_of_elements(kind, block.get("elements", []))


def _problems_of_elements(kind: str, elements: list[Json]) -> Iterator[str]:
    if not 1 <= len(elements) <= _MAX_ELEMENTS[kind]:
        yield f"{kind} must have 1 to {_MAX_ELEMENTS[kind]} elements"
    action_ids = [element["action_id"] for element in elements if "action_id" in element]
    if len(action_ids) != len(set(action_ids)):
        yield "action_id already exists"
    for element in elements:
        yield from _problems_of(element)
