"""What each profile's day has used. This process's share is in memory, so it counts when the store fails."""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ...policy.day import DayLimit, DayUse, Payer, Used, day_use
from ...settings import Price
from ...store import days
from ...store.writer import Store

_DAYS_KEPT = 3
_NOTICES_KEPT = 10_000


@dataclass(frozen=True)
class Terms:
    """What a request's own profile has set. They are stored with it, for a worker in another profile."""

    limits: tuple[DayLimit, ...] = ()
    zone: str = ""
    """Empty for the server's own."""
    prices: Mapping[str, Price] = field(default_factory=dict)

    def dumped(self) -> str:
        return json.dumps(vars(self))

    @staticmethod
    def loaded(text: str) -> "Terms":
        saved = json.loads(text)
        limits = tuple(DayLimit(*each) for each in saved.get("limits", ()))
        prices = {model: Price(*each) for model, each in saved.get("prices", {}).items()}
        return Terms(limits, saved.get("zone", ""), prices)

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time(), ZoneInfo(self.zone) if self.zone else None)


class Account(NamedTuple):
    profile: str
    payer: Payer
    terms: Terms

    @staticmethod
    @lru_cache(maxsize=64)
    def loaded(profile: str, platform: str, origin: str | None, terms: str) -> "Account":
        """The arguments are a request's columns."""
        person = json.loads(origin or "{}").get("user_id") or ""
        return Account(profile, Payer(platform, person), Terms.loaded(terms))

    @property
    def today(self) -> str:
        return self.terms.now().date().isoformat()


@dataclass
class _Day:
    own: dict[Payer, Used] = field(default_factory=dict)
    others: dict[Payer, Used] = field(default_factory=dict)


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._id = uuid.uuid4().hex
        self._lock = threading.Lock()
        """It is taken inside the store's, so never use the store while holding it."""
        self._days: dict[str, dict[str, _Day]] = {}
        """By profile, and then by date."""
        self._notices: dict[str, None] = {}

    def add(self, account: Account, used: Used) -> Callable[[sqlite3.Connection], None]:
        """It counts at once in this process. The result writes it to the store, and may be run late."""
        date, payer = account.today, account.payer
        with self._lock:
            own = self._day(account.profile, date).own
            own[payer] = _sum(own.get(payer), used)
        return lambda db: days.save(db, account.profile, date, self._id, payer, own[payer])

    def read_others(self, db: sqlite3.Connection, account: Account) -> None:
        """What was once read is kept, so replacing a damaged store does not begin the day again."""
        date = account.today
        read = days.of_others(db, account.profile, date, self._id)
        with self._lock:
            others = self._day(account.profile, date).others
            others.update({payer: max(used, others.get(payer, used)) for payer, used in read.items()})

    def day_use(self, account: Account) -> tuple[DayUse, ...]:
        if not account.terms.limits:
            return ()
        now = account.terms.now()
        with self._lock:
            day = self._day(account.profile, now.date().isoformat())
            used = day.others | {payer: _sum(day.others.get(payer), own) for payer, own in day.own.items()}
        return day_use(account.terms.limits, account.payer, used, _next_midnight(now))

    def is_first(self, *notice: object) -> bool:
        """Of all the processes that ask about one notice, one gets True. With the store down, each does."""
        name = " ".join(map(str, notice))
        with self._lock:
            if name in self._notices:
                return False
            self._notices[name] = None
            if len(self._notices) > _NOTICES_KEPT:
                del self._notices[next(iter(self._notices))]
        return self._store.attempt(days.claim, name) is not False

    def _day(self, profile: str, date: str) -> _Day:
        dates = self._days.setdefault(profile, {})
        if date not in dates and len(dates) >= _DAYS_KEPT:
            del dates[min(dates)]
        return dates.setdefault(date, _Day())


def _sum(before: Used | None, more: Used) -> Used:
    return Used(before.model_calls + more.model_calls, before.dollars + more.dollars) if before else more


def _next_midnight(now: datetime) -> str:
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    minutes = max(1, round((midnight.timestamp() - now.timestamp()) / 60))
    wait = f"{minutes} minute{'s' * (minutes > 1)}" if minutes < 90 else f"{round(minutes / 60)} hours"
    return f"at midnight ({now.tzinfo or now.astimezone().tzname()}), in about {wait}"
