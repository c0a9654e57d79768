"""A mistake in the settings, and which of them it leaves in doubt."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    fault: str
    names: tuple[str, ...] = ()
    """Dotted names of keys or whole sections. The empty name stands for all settings."""
    guessed: tuple[str, ...] = ()
    """Their values are only a guess, which gives way to a last good value."""

    def covers(self, name: str) -> bool:
        return any(not each or f"{name}.".startswith(f"{each.lower()}.") for each in self.names)

    def outcome(self, values: Mapping[str, Any]) -> str:
        """Says which of the values in force stand in for what is in doubt."""
        used = [f"{name}: {_shown(value)}" for name, value in values.items() if self.covers(name)]
        if used:
            return f"using {', '.join(used)}"
        is_a_limit = any(name.endswith(("max_cost", "max_tokens")) or "daily" in name for name in self.names)
        if is_a_limit and not any("platforms." in name for name in self.names):
            return "using the default, which is no limit" if len(self.names) == 1 else "using the defaults"
        return "using the default" if self.names else "it is ignored"


def _shown(value: object) -> str:
    return "as before" if isinstance(value, tuple) else f"{value:,}" if isinstance(value, int) else str(value)
