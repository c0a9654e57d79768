"""The plugin's state for one home in a process: the store, running turns, the fault guard and threads."""

import contextvars
import json
import logging
import os
import threading
import time
import uuid
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..settings import Configured
from ..store import turns
from ..store.held import HoldFolder
from ..store.liveness import LifeSign
from ..store.writer import Store
from . import hermes, private
from .agenda import Agenda
from .alerts import Alerts
from .live_settings import LiveSettings
from .money.ledger import Ledger
from .money.pricing import Pricing
from .money.side_calls import SideCalls
from .prompt import Prompt
from .registry import Requests
from .request import Grant, LiveRequest
from .thread.board import Board
from .thread.hold import Hold
from .thread.inbox import Inbox
from .thread.outbox import Outbox
from .turn import Turn

logger = logging.getLogger("hermes_belay")

_TRACEBACKS_PER_PLACE = 3
_DELEGATING = 32


@dataclass(slots=True)
class _Guard:
    """A step enters many, and one made by `contextmanager` costs three times as much."""

    runtime: "Runtime"
    place: str

    def __enter__(self) -> None:
        return None

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if isinstance(error, Exception):
            self.runtime.fault(self.place, error)
        return isinstance(error, Exception)


class Runtime:
    def __init__(self, version: str) -> None:
        self._context = contextvars.copy_context()
        """In a gateway with several profiles, Hermes tells by this which one a thread works for."""
        self.process_id = uuid.uuid4().hex
        self.started_at = time.time()
        self.store = Store(
            hermes.root_home(), lambda error: self.fault("the store", error), private.journal_chooser()
        )
        self.ledger = Ledger(self.store)
        self.pricing = Pricing(self.in_background)
        self.side_calls = SideCalls()
        self.requests = Requests(self.store, self.ledger)
        self.alerts = Alerts(lambda error: self.fault("alerts.target", error))
        self._settings = LiveSettings(self.alerts)
        self.agenda = Agenda()
        self.inbox = Inbox(self.store, self.agenda.wake)
        self.outbox = Outbox(self.agenda, lambda error: self.fault("posting", error))
        self.board = Board()
        self.plugin_context: Any = None
        """Its `llm` makes the judge's calls. The context of `hermes plugins validate` has none."""
        self.turns: dict[str, Turn] = {}
        self.expected_children: dict[str, tuple[Turn, Grant]] = {}
        """By the child's session id, from its announcement to its first step: its parent and its grant."""
        self.parent_ids: OrderedDict[str, str] = OrderedDict()
        """By the child's session id, also if its parent's turn had ended when it was announced."""
        self.delegating: deque[Turn] = deque(maxlen=_DELEGATING)
        """Turns that asked for subagents. One may end while its child is starting."""
        self.last_turns: OrderedDict[str, Turn] = OrderedDict()
        """By job, the turn that its verdict is charged to."""
        self.bot_runs: OrderedDict[str, Any] = OrderedDict()
        """By thread, the run of messages from another bot."""
        self.prompts: OrderedDict[str, Prompt] = OrderedDict()
        """Each recent session's latest, and each background review's by its turn id."""
        self.names: OrderedDict[str, tuple[str, float]] = OrderedDict()
        """By person or channel: what Hermes last called it, and when its stored name is to be renewed."""
        self.reachable: dict[str, bool] = {}
        self.has_work = threading.Event()
        """The background thread sleeps while this is clear."""
        folder = HoldFolder(self.store.root_home, hermes.profile())
        self.hold = Hold.shared(folder, self.running_turns, self.guard, self.announce)
        self.taking_stock = threading.Lock()
        self.has_taken_stock = False
        self._version = version
        self._faults: Counter[str] = Counter()
        self._warned: set[str] = set()
        self._profile = hermes.profile()
        self._life_sign = LifeSign(self.store.root_home, self.process_id)
        self._announcing = threading.Lock()
        self._announced: object = None

    def running_turns(self) -> list[Turn]:
        return list(self.turns.values())

    def turn_of(self, turn_id: str | None = None, task_id: str | None = None) -> Turn | None:
        """Tool handlers, and the calls that a script makes, come with a task id alone."""
        if turn_id:
            return self.turns.get(turn_id)
        return next((turn for turn in reversed(self.running_turns()) if turn.task_id == task_id), None)

    def configured(self) -> Configured:
        with self.guard("reading the settings"):
            self._settings.refresh()
        return self._settings.in_force

    def warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            logger.warning("belay: %s", warning)

    def alert(self, turn: Turn, name: str, what: str) -> None:
        """The operator is told once a turn for each name."""
        row = turn.request.row
        sentence = f"Request {row.id} ({row.profile}, {row.platform}, {turn.surface}): {what}"
        if turn.telemetry.add_alert(name, sentence):
            self.alerts.send(name, sentence, turn.settings.alerts.target, row.origin)

    def fault(self, place: str, error: Exception) -> None:
        self._faults[place] += 1
        self.has_work.set()
        count = self._faults[place]
        if count <= _TRACEBACKS_PER_PLACE or count.bit_count() == 1:
            logger.error(
                "belay: fault %d in %s: %r", count, place, error, exc_info=count <= _TRACEBACKS_PER_PLACE
            )

    def guard(self, place: str) -> _Guard:
        """A fault in the plugin must never break a turn."""
        return _Guard(self, place)

    def in_background(self, name: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            with self.guard(name):
                work()

        threading.Thread(
            target=self._context.copy().run, args=[guarded], name=f"belay-{name}", daemon=True
        ).start()

    def post(self, request: LiveRequest, text: str, **layout: str) -> None:
        self.outbox.owe(request, text, **layout)
        request.sync()

    def announce(self) -> None:
        """`doctor` and `metrics` learn from this that the process has the plugin, and how it fares."""
        with self._announcing:
            row = {
                "id": self.process_id,
                "pid": os.getpid(),
                "profile": self._profile,
                "plugin_version": self._version,
                "hermes_version": hermes.version(),
                "started_at": self.started_at,
                "probes": json.dumps(dict(private.probes)),
                "reachable": json.dumps(dict(self.reachable)),
                "faults": sum(list(self._faults.values())),
            }
            try:
                billed = {"billed_models": sorted(self.pricing.billed_models)}
                self._life_sign.show(
                    row | billed | {"store_trouble": self.store.trouble, "hold": self.hold.report}
                )
            except OSError as error:
                self.warn_once(f"doctor will not see this process: {error}")
            is_news = (row, self.store.connections) != self._announced
            if is_news and self.store.attempt(turns.write, [("processes", row)]):
                self._announced = row, self.store.connections
