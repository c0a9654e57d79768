"""Finds, stops, starts and checks the gateways of all profiles together."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from belay_upgrade.disk import is_full
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Install, Profile, running_gateway
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.progress import Progress
from belay_upgrade.services import Commands, Service, find_service
from belay_upgrade.services.base import STOP_SECONDS, announce_stop
from belay_upgrade.switch.holds import Holds
from belay_upgrade.switch.journal import ManagedGateway
from belay_upgrade.waiting import wait_out
from belay_upgrade.watch.health import connected_platforms, why_unhealthy
from belay_upgrade.watch.idle import busy_threads, why_busy
from belay_upgrade.watch.processes import other_hermes_processes

_POLL_SECONDS = 0.5
_BRISK_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Control:
    """The operator's options say how gateways are stopped and started."""

    kind: str | None = None
    commands: Commands | None = None


def find_bots(
    install: Install, control: Control, known: Sequence[ManagedGateway] = (), *, afresh: bool = False
) -> list[ManagedGateway]:
    """Returns the running gateways, and the `known` ones, which may be down and must still come back.

    With `afresh`, a known gateway that is running is expected to connect only what it has connected now.
    """
    earlier = {bot.profile.name: bot for bot in known}
    bots = []
    for profile in install.profiles:
        before, gateway = earlier.get(profile.name), running_gateway(profile.home)
        if service := _service(install, profile, control, before):
            now = connected_platforms(profile, gateway) if gateway else []
            platforms = before.platforms if before and not (afresh and gateway) else now
            bots.append(ManagedGateway(profile, service, platforms))
        elif gateway:
            raise NeedsOperator(f"{control.kind} does not run {_gateway_of(profile)}; leave out --service")
    return bots


def _gateway_of(profile: Profile) -> str:
    return f"the gateway of profile {profile.name}"


def _service(
    install: Install, profile: Profile, control: Control, before: ManagedGateway | None
) -> Service | None:
    if control.commands:
        return control.commands.for_profile(profile) if before or running_gateway(profile.home) else None
    if before and isinstance(before.service, Commands) and not control.kind:
        return before.service
    return find_service(install, profile, control.kind) or (before.service if before else None)


def wait_for_idle(
    install: Install, timeout_seconds: float, progress: Progress, holds: Holds | None = None
) -> str | None:
    """Returns what is still going on when the time is up.

    Messages are held only once nothing but those gateways is left to wait for, which may take long.
    """
    told, deadline = set(), time.monotonic() + timeout_seconds

    def busy(activities: Iterator[str]) -> str | None:
        found = "; ".join(activities)
        if found and found not in told:
            told.add(found)
            progress(f"Waiting: {found}")
        return found or None

    def busy_at_a_second_look() -> str | None:
        """A phase may have been about to start as the hold began."""
        if (found := busy(_activities(install, holds))) or not (holds and holds.profiles):
            return found
        time.sleep(_BRISK_POLL_SECONDS)
        return busy(_activities(install, holds))

    wait_out(lambda: busy(_other_processes(install)), timeout_seconds, _POLL_SECONDS)
    if holds:
        holds.place()
    poll_seconds = _BRISK_POLL_SECONDS if holds and holds.profiles else _POLL_SECONDS
    return wait_out(busy_at_a_second_look, deadline - time.monotonic(), poll_seconds)


def _activities(install: Install, holds: Holds | None) -> Iterator[str]:
    for profile in install.profiles:
        if holds and profile in holds.profiles:
            found = holds.busy_with(profile)
        elif (found := why_busy(profile)) and (threads := busy_threads(profile)):
            found += f" ({', '.join(threads)})"
        if found:
            yield f"{_gateway_of(profile)} {found}"
    yield from _other_processes(install)


def _other_processes(install: Install) -> Iterator[str]:
    for pid in other_hermes_processes(install):
        yield f"process {pid} (a worker, dashboard or chat) runs this Hermes"


def any_running(bots: Sequence[ManagedGateway]) -> bool:
    return any(running_gateway(bot.profile.home) for bot in bots)


def stop_all(bots: Sequence[ManagedGateway]) -> None:
    for bot in _one_for_each_service(bots):
        for stopped_with_it in (other for other in bots if other.service == bot.service):
            announce_stop(stopped_with_it.profile)
        try:
            bot.service.stop(bot.profile)
        except ProgramFailed as failure:
            raise NeedsOperator(f"{_gateway_of(bot.profile)} could not be stopped ({failure})") from None
    if fault := wait_out(lambda: still_running([bot.profile for bot in bots]), STOP_SECONDS):
        raise NeedsOperator(fault)


def still_running(profiles: Sequence[Profile]) -> str | None:
    running = (profile for profile in profiles if running_gateway(profile.home))
    return next(
        (f"{_gateway_of(profile)} is running although it should be stopped" for profile in running), None
    )


def start_all(bots: Sequence[ManagedGateway]) -> None:
    """A gateway that fails to start does not keep the others down."""
    failures = []
    for bot in _one_for_each_service([bot for bot in bots if not running_gateway(bot.profile.home)]):
        try:
            bot.service.start(bot.profile)
        except ProgramFailed as failure:
            failures.append(f"{_gateway_of(bot.profile)} could not be started ({failure})")
    if failures:
        raise NeedsOperator("; ".join(failures))


def _one_for_each_service(bots: Sequence[ManagedGateway]) -> list[ManagedGateway]:
    return list({bot.service: bot for bot in bots}.values())


def await_health(
    bots: Sequence[ManagedGateway], timeout_seconds: float, is_given_room: Callable[[], bool]
) -> None:
    def fault() -> str | None:
        for bot in bots:
            if found := why_unhealthy(bot.profile, bot.platforms):
                logs = bot.profile.home / "logs"
                if is_full(bot.profile.home) and not is_given_room():
                    raise NeedsOperator(f"No space left on the disk of {bot.profile.home}")
                if not bot.service.is_alive(bot.profile):
                    raise NeedsOperator(f"{_gateway_of(bot.profile)} exited; see {logs}")
                return f"{_gateway_of(bot.profile)} {found} after {timeout_seconds:g} s; see {logs}"
        return None

    if found := wait_out(fault, timeout_seconds, _BRISK_POLL_SECONDS):
        raise NeedsOperator(found)


def require_running_from(install: Install, bots: Sequence[ManagedGateway]) -> None:
    """A unit or a start command may name another Hermes than the one that was switched."""
    assert install.checkout
    checkout = install.checkout.resolve()
    for bot in bots:
        gateway = running_gateway(bot.profile.home)
        if gateway and gateway.script.is_absolute() and not gateway.script.resolve().is_relative_to(checkout):
            raise NeedsOperator(
                f"{_gateway_of(bot.profile)} runs {gateway.script}, which is not in {checkout}"
            )


def soak(bots: Sequence[ManagedGateway], seconds: float) -> None:
    """A service manager hides a crash by restarting, so it is the process that must stay the same."""
    first = {bot.profile: _pid(bot.profile) for bot in bots}
    deadline = time.monotonic() + seconds
    while bots and time.monotonic() < deadline:
        time.sleep(min(_POLL_SECONDS, seconds))
        for profile, pid in first.items():
            if pid is None or _pid(profile) != pid:
                raise NeedsOperator(
                    f"{_gateway_of(profile)} crashed soon after its start; see {profile.home / 'logs'}"
                )


def _pid(profile: Profile) -> int | None:
    return gateway.pid if (gateway := running_gateway(profile.home)) else None
