"""Brings a YAML text to mean the wanted data, by the smallest splices.

A load-and-dump editor would re-indent and re-quote lines that nobody asked to change.
"""

from typing import Any

import yaml

from belay_upgrade.config.outline import Node, outline
from belay_upgrade.config.rendering import inline
from belay_upgrade.config.splicing import Splicer

_MAX_SPLICES = 200


class CannotRewrite(Exception):
    pass


def rewrite(text: str, wanted: dict[str, Any]) -> str:
    """Reads the text again after each splice, so what leaks through an anchor is undone at the alias."""
    try:
        for _ in range(_MAX_SPLICES):
            current = yaml.safe_load(text) or {}
            if same(current, wanted):
                return text
            root, splicer = outline(text), Splicer(text)
            if root is None or not current:
                text = splicer.start_document(root, wanted)
            else:
                text = _change_mapping(splicer, root, current, wanted)
    except (yaml.YAMLError, ValueError) as error:
        raise CannotRewrite from error
    raise CannotRewrite


def same(one: Any, other: Any) -> bool:
    """Stricter than `==`, for which true is 1, and kinder to NaN."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return type(one) is type(other) and (one == other or repr(one) == repr(other))


def _change_mapping(splicer: Splicer, node: Node, old: dict[Any, Any], new: dict[Any, Any]) -> str:
    name = next(
        key for key in {**new, **old} if key not in old or key not in new or not same(old[key], new[key])
    )
    entry = next((pair for pair in reversed(node.entries) if pair[0].text == str(name)), None)
    if name not in new:
        if entry is None:  # it comes from a merge key, which cannot leave one out
            raise CannotRewrite
        return splicer.remove(node, list(entry))
    if entry is None:
        return splicer.add_entry(node, name, new[name])
    key, value = entry
    return _change_within(splicer, value, old[name], new[name]) or splicer.replace_value(
        node, key, value, new[name]
    )


def _change_within(splicer: Splicer, node: Node, old: Any, new: Any) -> str | None:
    """None if the value has to be replaced as a whole."""
    if not new or type(old) is not type(new):
        return None
    if node.kind == "mapping" and old:
        return _change_mapping(splicer, node, old, new)
    if node.kind == "sequence":
        index = next((i for i, item in enumerate(old) if i >= len(new) or not same(item, new[i])), None)
        if index is None:
            return splicer.add_item(node, new[len(old)])
        return splicer.remove(node, [node.children[index]]) if len(old) > len(new) else None
    if node.kind == "alias" and isinstance(new, dict) and old.keys() <= new.keys():
        changed = {key: value for key, value in new.items() if key not in old or not same(old[key], value)}
        return splicer.replace_text(node, f"{{<<: *{node.anchor}, {inline(changed)[1:]}")
    return None
