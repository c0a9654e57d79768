"""Waits until nothing is using the install."""

from collections.abc import Iterator

from belay_upgrade.install import Install
from belay_upgrade.progress import Progress
from belay_upgrade.switch.fleet.finding import gateway_of
from belay_upgrade.waiting import wait_out
from belay_upgrade.watch.idle import occupation
from belay_upgrade.watch.processes import other_users

_IDLE_POLL_SECONDS = 0.5


def wait_for_idle(install: Install, timeout_seconds: float, progress: Progress) -> str | None:
    """Returns what is still going on when the time is up."""
    told = set()

    def busy() -> str | None:
        found = "; ".join(_activities(install))
        if found and found not in told:
            told.add(found)
            progress(f"Waiting: {found}")
        return found or None

    return wait_out(busy, timeout_seconds, _IDLE_POLL_SECONDS)


def _activities(install: Install) -> Iterator[str]:
    for profile in install.profiles:
        if found := occupation(profile):
            yield f"{gateway_of(profile)} {found}"
    for pid in other_users(install):
        yield f"process {pid} (a worker, dashboard or chat) runs this Hermes"
