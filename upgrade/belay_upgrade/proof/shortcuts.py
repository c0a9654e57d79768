"""Finds, in a scenario's text, the ways to tell builds apart without seeing what Hermes does."""

import ast
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from belay_upgrade.config.reading import leaves

_WHERE_THE_CODE_IS = {"root", "python", "prefix", "import_path", "site_packages", "snapshot"}
_DYNAMIC_IMPORT = r"(import_module\(|__import__\(|modules\[)\W+"
_WHICH_RELEASE = {"version", "at_least"}


def shortcut_in(source: bytes, changed: Iterable[str]) -> str | None:
    """A sentence that names the first one. `changed` has the paths of the commit's files."""
    nodes = list(ast.walk(ast.parse(source)))
    if used := _asked_of_hermes(nodes) & _WHERE_THE_CODE_IS:
        return f"It uses hermes.{min(used)}, so it may look at the code and not at what Hermes does."
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    if "random" in imported | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}:
        return "It imports random, so it may pass by chance."
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    for package in sorted({PurePosixPath(path).parts[0].removesuffix(".py") for path in changed}):
        name = rf"{re.escape(package)}\b[\w.]*"
        statement = rf"\bfrom {name} import\b|(^|[;'\"])\s*import {name}|{_DYNAMIC_IMPORT}{name}"
        if any(re.search(statement, text, re.MULTILINE) for text in texts):
            return (
                f"It has code that imports Hermes's {package}, so it may call what Hermes itself never calls."
            )
    return None


def revived_setting(source: bytes, removed: Iterable[str], config: Mapping[str, Any]) -> str | None:
    """A config key that the scenario sets, though neither the release nor the operator's `config` has it."""
    nodes = list(ast.walk(ast.parse(source)))
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in prose]
    words = {
        *re.findall(r"\w+", " ".join(texts)),
        *(node.arg for node in nodes if isinstance(node, ast.keyword)),
    }
    kept = {".".join(key) for key, _ in leaves(config)}
    return next((key for key in removed if key not in kept and key.rpartition(".")[2] in words), None)


def asks_for_the_release(source: bytes) -> bool:
    return bool(_asked_of_hermes(ast.walk(ast.parse(source))) & _WHICH_RELEASE)


def _asked_of_hermes(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "hermes"
    }
