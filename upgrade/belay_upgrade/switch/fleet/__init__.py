"""The gateways of all profiles, together."""

from belay_upgrade.switch.fleet.finding import Control, find_bots
from belay_upgrade.switch.fleet.idling import wait_for_idle
from belay_upgrade.switch.fleet.restarting import start_all, still_running, stop_all
from belay_upgrade.switch.fleet.verifying import await_health, require_running_from, soak

__all__ = [
    "Control",
    "await_health",
    "find_bots",
    "require_running_from",
    "soak",
    "start_all",
    "still_running",
    "stop_all",
    "wait_for_idle",
]
