"""The keys under `plugins.entries.belay.settings` in Hermes's config.yaml."""

from .parsing import Configured, is_switched_on, parse_settings, settings_in
from .prices import Price, price_of
from .schema import Continue, Judge, Limits, Mode, Settings, defaults

__all__ = [
    "Configured",
    "Continue",
    "Judge",
    "Limits",
    "Mode",
    "Price",
    "Settings",
    "defaults",
    "is_switched_on",
    "parse_settings",
    "price_of",
    "settings_in",
]
