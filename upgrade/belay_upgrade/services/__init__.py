"""Services start and stop gateways. A new service manager is one module here, and is found by itself."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from belay_upgrade.install import Install, Profile
from belay_upgrade.services.base import Manager
from belay_upgrade.services.commands import Commands
from belay_upgrade.services.process import PlainProcess
from hermes_belay.discovery import subclasses_in

_MANAGERS = sorted(subclasses_in(__name__, Manager), key=lambda manager: manager.rank)
KINDS = [manager.kind for manager in _MANAGERS if manager is not Commands]

if TYPE_CHECKING:
    Service = Manager
else:
    Service = reduce(or_, _MANAGERS)
StoredService = Annotated[Service, Field(discriminator="kind")]


def find_service(install: Install, profile: Profile, kind: str | None = None) -> Service | None:
    """Returns the service that runs the profile's gateway or is trying to, if there is one."""
    found = (manager.find(install, profile) for manager in _MANAGERS if kind in (None, manager.kind))
    return next(filter(None, found), None)


__all__ = [
    "KINDS",
    "Commands",
    "Manager",
    "PlainProcess",
    "Service",
    "StoredService",
    "find_service",
]
