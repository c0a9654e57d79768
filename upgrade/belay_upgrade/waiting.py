"""Waits for things that give no signal."""

import time
from collections.abc import Callable


def wait_out(
    obstacle: Callable[[], str | None], timeout_seconds: float, poll_seconds: float = 0.1
) -> str | None:
    """Asks until there is no obstacle. Returns the one that is left when the time is up."""
    deadline = time.monotonic() + timeout_seconds
    while (found := obstacle()) and time.monotonic() < deadline:
        time.sleep(poll_seconds)
    return found
