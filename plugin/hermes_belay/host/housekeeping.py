"""Closes the turns of dead processes, and applies `retention_days`."""

import time

from ..store import retention, turns
from . import hermes
from .runtime import Runtime

_SECONDS_A_DAY = 86_400
_BREATH_SECONDS = 0.05


def tidy(runtime: Runtime) -> None:
    store, days = runtime.store, runtime.configured().on().retention_days
    before = time.time() - days * _SECONDS_A_DAY if days else 0
    store.attempt(turns.close_killed, store.root_home)
    store.attempt(retention.forget_dead_processes, store.root_home, before)
    while store.attempt(retention.prune, store.root_home, hermes.profile(), before):
        time.sleep(_BREATH_SECONDS)  # lets turns use the store
