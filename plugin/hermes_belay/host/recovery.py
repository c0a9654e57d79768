"""When a gateway starts, takes up what the one before left unfinished."""

import sys
import time

from ..settings import Mode
from ..store import continuations, requests
from ..store.continuations import State
from ..store.schema import RequestStatus
from ..wording import to_people
from . import hermes, housekeeping, phases, private
from .chat import Chat
from .runtime import Runtime

_POLL_SECONDS = 0.1
_BOOT_SECONDS = 600
_WORTH_TELLING_SECONDS = 86_400


def may_be_gateway() -> bool:
    return "gateway" in sys.argv or "gateway.run" in sys.modules or "gateway" in sys.argv[0]


def recover(runtime: Runtime) -> None:
    while not ((runner := private.gateway()) and private.is_serving(runner)):
        if private.probes.get("gateway") or (not runner and time.time() > runtime.started_at + _BOOT_SECONDS):
            return
        time.sleep(_POLL_SECONDS)
    runtime.announce()
    housekeeping.tidy(runtime)
    for intent in runtime.store.attempt(continuations.live_in, hermes.profile()) or ():
        if intent.state != State.ASKED and (ledger := runtime.ledgers.find(intent.request_id)):
            phases.pursue(runtime, ledger, intent.nonce)
    cut_off = "profile = ? AND status = ? AND origin IS NOT NULL AND started_at < ?"
    for row in (
        runtime.store.attempt(requests.where, cut_off, hermes.profile(), "running", runtime.started_at) or ()
    ):
        with runtime.guard("recovery"):
            _tell_if_abandoned(runtime, row)


def _tell_if_abandoned(runtime: Runtime, row: requests.RequestRow) -> None:
    """After a crash Hermes resumes only the threads that were written to in its last two minutes."""
    ledger, chat = runtime.ledgers.of(row), Chat.of(row)
    is_continuing = runtime.store.attempt(continuations.due_in, row.id)
    with ledger.lock:
        if (
            ledger.turns
            or ledger.row.status != RequestStatus.RUNNING
            or is_continuing
            or (chat and not chat.is_idle)
        ):
            return
        ledger.set_status(RequestStatus.INTERRUPTED)
        ledger.sync()
    is_latest = runtime.ledgers.latest(row.profile, row.session_key, row.session_id) is ledger
    is_recent = time.time() - row.updated_at < _WORTH_TELLING_SECONDS
    if chat and is_latest and is_recent and runtime.configured().on(row.platform).mode == Mode.ENFORCE:
        chat.post(to_people.RESTARTED)
