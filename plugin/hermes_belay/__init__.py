"""The belay plugin for Hermes Agent. Importing it does not import Hermes."""

import sys
from typing import Any

__version__ = "0.3.0"


def register(ctx: Any) -> None:
    """Hermes's entry. It may load a second copy of this package, or reload it; the first copy serves all."""
    first = sys.modules.setdefault("_hermes_belay_first_copy", sys.modules[__name__])
    if first.register is not register:
        first.register(ctx)
        return
    from .host.hooks import attach

    attach(ctx, __version__)
