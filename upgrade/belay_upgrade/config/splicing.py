"""Changes one place in a YAML text and leaves every other character as it was."""

import re
from typing import Any

from belay_upgrade.config.outline import Node
from belay_upgrade.config.rendering import block, inline

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Splicer:
    """Each method returns the new text."""

    def __init__(self, text: str) -> None:
        self.text = text
        first_break = _LINE_BREAK.search(text)
        self._newline = first_break[0] if first_break else "\n"

    def start_document(self, root: Node | None, content: dict[str, Any]) -> str:
        """For a text that holds nothing but comments, `---`, `null` or `{}`."""
        rest = self._splice(root.start, root.end, "") if root else self.text
        if rest and not rest.endswith(("\n", "\r")):
            rest += self._newline
        return rest + "".join(line + self._newline for line in block(content))

    def add_entry(self, mapping: Node, key: Any, value: Any) -> str:
        if mapping.flow:
            return self._add_inline(mapping, inline({key: value})[1:-1])
        return self._add_lines(mapping.end, self._column(mapping.children[0].start), block({key: value}))

    def add_item(self, sequence: Node, item: Any) -> str:
        if sequence.flow:
            return self._add_inline(sequence, inline(item))
        column = self._column(self._dash_of(sequence.children[-1]))
        return self._add_lines(sequence.end, column, [f"- {inline(item)}"])

    def remove(self, parent: Node, members: list[Node]) -> str:
        """Takes out one item, or one key with its value."""
        start, end = members[0].start, members[-1].end
        if not parent.flow:
            return self._remove_lines(
                start if parent.kind == "mapping" else self._dash_of(members[0]), members
            )
        if comma := re.compile(r"\s*,[ \t]*").match(self.text, end):
            return self._splice(start, comma.end(), "")
        before = self.text[:start].rstrip(" \t")
        return self._splice(len(before) - 1 if before.endswith(",") else start, end, "")

    def replace_value(self, parent: Node, key: Node, old: Node, value: Any) -> str:
        colon = self.text.index(":", key.end) + 1
        anchor = f"&{old.anchor} " if old.anchor and old.kind != "alias" else ""
        if old.is_block:
            first = old.children[0]
            rest = self._remove_lines(first.start if old.kind == "mapping" else self._dash_of(first), [old])
            kept = old.start + len(anchor) - 1 if anchor else colon
            return f"{rest[:kept]} {inline(value)}{rest[kept:]}"
        if value and isinstance(value, dict) and not parent.flow and not anchor:
            start = max(colon, len(self.text[: old.start].rstrip(" \t")))
            emptied = Splicer(self._splice(start, max(start, old.end), ""))
            return emptied._add_lines(start, self._column(key.start) + 2, block(value))
        if old.start == old.end:
            return self._splice(colon, colon, f" {inline(value)}")
        return self.replace_text(old, anchor + inline(value))

    def replace_text(self, node: Node, text: str) -> str:
        return self._splice(node.start, node.end, text)

    def _add_inline(self, collection: Node, text: str) -> str:
        if not collection.children:
            return self._splice(collection.end - 1, collection.end - 1, text)
        return self._splice(collection.children[-1].end, collection.children[-1].end, f", {text}")

    def _add_lines(self, after: int, column: int, lines: list[str]) -> str:
        end = self._line_end(after)
        return self._splice(end, end, "".join(f"{self._newline}{' ' * column}{line}" for line in lines))

    def _remove_lines(self, start: int, nodes: list[Node]) -> str:
        """Lines that hold only a comment stay."""
        leaves = [leaf for node in nodes for leaf in node.leaves()]
        first, last = start - self._column(start), self._line_end(nodes[-1].end)
        kept, position = "", first
        for line in self.text[first:last].splitlines(keepends=True):
            if line.lstrip().startswith("#") and not any(n.start <= position < n.end for n in leaves):
                kept += line
            position += len(line)
        if line_break := _LINE_BREAK.match(self.text, last):
            return self._splice(first, line_break.end(), kept)
        return (self.text[:first] + kept).removesuffix(self._newline)

    def _dash_of(self, item: Node) -> int:
        return self.text.rindex("-", 0, item.start)

    def _column(self, position: int) -> int:
        return position - max(self.text.rfind(mark, 0, position) for mark in "\r\n") - 1

    def _line_end(self, position: int) -> int:
        line_break = _LINE_BREAK.search(self.text, position)
        return line_break.start() if line_break else len(self.text)

    def _splice(self, start: int, end: int, text: str) -> str:
        return self.text[:start] + text + self.text[end:]
