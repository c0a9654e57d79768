"""New values as YAML text."""

from typing import Any

import yaml

_UNWRAPPED = 1 << 30


class _OneLineDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def inline(value: Any) -> str:
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": _UNWRAPPED}
    return str(yaml.dump([value], Dumper=_OneLineDumper, default_flow_style=True, **options)).strip()[1:-1]


def block(mapping: dict[Any, Any]) -> list[str]:
    lines = []
    for key, value in mapping.items():
        if value and isinstance(value, dict):
            lines += [f"{inline(key)}:", *(f"  {line}" for line in block(value))]
        else:
            lines.append(f"{inline(key)}: {inline(value)}")
    return lines
