"""A fault as a small edit of Hermes's source."""

import ast
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    caught_by: str
    """One scenario that must block. Others may as well."""
    files: tuple[str, ...]
    """Where the code lives in different releases. The first that exists is edited."""
    function: str
    old: str = ""
    """Text in the function, which `new` replaces. With none, `new` becomes its first statement."""
    new: str = ""
    since: str = "0.17.0"

    def applied_to(self, source):
        (function,) = (node for node in ast.walk(ast.parse(source)) if _defines(node, self.function))
        lines = source.split("\n")
        start, end = function.body[0].lineno - 1, function.end_lineno
        body = "\n".join(lines[start:end])
        if self.old not in body:
            raise LookupError(f"{self.name}: {self.function} has no {self.old!r} in this release")
        first = f"{' ' * function.body[0].col_offset}{self.new}\n"
        body = body.replace(self.old, self.new) if self.old else first + body
        return "\n".join([*lines[:start], body, *lines[end:]])

    @contextmanager
    def seeded(self, root):
        file = next(root / name for name in self.files if (root / name).is_file())
        sound = file.read_text(encoding="utf-8")
        faulty = self.applied_to(sound)
        compile(faulty, file, "exec")
        file.write_text(faulty, encoding="utf-8")
        try:
            yield
        finally:
            file.write_text(sound, encoding="utf-8")


def _defines(node, name):
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name
