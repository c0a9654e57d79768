"""What starts and stops a gateway. A new service manager is one module here, named in `Service`."""

from typing import Annotated, get_args

from pydantic import Field

from belay_upgrade.install import Install, Profile
from belay_upgrade.services.commands import Commands
from belay_upgrade.services.launchd import Launchd
from belay_upgrade.services.process import PlainProcess
from belay_upgrade.services.systemd import Systemd

# In the order in which they are asked whether a gateway is theirs.
Service = Systemd | Launchd | PlainProcess | Commands
StoredService = Annotated[Service, Field(discriminator="kind")]
KINDS = [manager.kind for manager in get_args(Service) if manager is not Commands]


def find_service(install: Install, profile: Profile, kind: str | None = None) -> Service | None:
    """What runs the profile's gateway or is trying to. None if nothing does."""
    for manager in get_args(Service):
        service: Service | None = manager.find(install, profile) if kind in (None, manager.kind) else None
        if service:
            return service
    return None


__all__ = ["KINDS", "Commands", "Service", "StoredService", "find_service"]
