"""What a profile, a platform and a person have used in a day, against what they may."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ..settings import Configured
from .cost import in_dollars, reaches

DAY_SECONDS = 86_400
WARNING_SHARE = 0.8
_MEASURES = ("max_cost", "max_model_calls")


class Scope(StrEnum):
    PROFILE = "profile"
    PLATFORM = "platform"
    PERSON = "person"


class Payer(NamedTuple):
    """Work is charged to where its request came from. `person` is empty if nobody sent it."""

    platform: str
    person: str = ""


class Used(NamedTuple):
    model_calls: int = 0
    dollars: float = 0


class DayLimit(NamedTuple):
    scope: str
    setting: str
    """Its whole name, such as `platforms.cron.daily.max_cost`."""
    most: float

    @property
    def is_money(self) -> bool:
        return self.setting.endswith("max_cost")

    def worded(self, amount: float) -> str:
        return in_dollars(amount) if self.is_money else f"{amount:,.0f} model call{'s' * (amount != 1)}"


@dataclass(frozen=True)
class DayUse:
    limit: DayLimit
    used: float
    payer: Payer
    resumes: str = "at midnight"

    @property
    def is_reached(self) -> bool:
        return reaches(self.used, self.limit.most)

    @property
    def is_near(self) -> bool:
        return reaches(self.used, WARNING_SHARE * self.limit.most)

    @property
    def why(self) -> str:
        """It completes "I stopped because"."""
        whose = {Scope.PLATFORM.value: f" for {self.payer.platform}", Scope.PERSON.value: " for one person"}
        limit = f"{self.limit.worded(self.limit.most)}{whose.get(self.limit.scope, '')}"
        return f"the daily limit of {limit} has been reached; work resumes {self.resumes}"


def day_limits(configured: Configured, platform: str, *, interactive: bool = False) -> tuple[DayLimit, ...]:
    """A platform's own limit holds beside the profile's. Switched off there, neither holds."""
    names = ("cli", platform.lower()) if interactive else (platform.lower(),)
    own = {
        key: (f"platforms.{name}.{key}", value)
        for name in names
        for key, value in configured.platforms.get(name, {}).items()
    }
    general = {key: (key, value) for key, value in configured.general.items()}
    limits = []
    for measure in _MEASURES:
        key, each = f"daily.{measure}", f"daily.per_user.{measure}"
        if key in general and (key not in own or own[key][1]):
            limits.append(DayLimit(Scope.PROFILE, *general[key]))
        if key in own:
            limits.append(DayLimit(Scope.PLATFORM, *own[key]))
        if given := own.get(each) or general.get(each):
            limits.append(DayLimit(Scope.PERSON, *given))
    return tuple(limit for limit in limits if limit.most)


def day_use(
    limits: Iterable[DayLimit], payer: Payer, day: Mapping[Payer, Used], resumes: str = "at midnight"
) -> tuple[DayUse, ...]:
    """`day` is all that the profile has used."""

    def used(limit: DayLimit) -> float:
        return sum(
            each.dollars if limit.is_money else each.model_calls
            for other, each in day.items()
            if limit.scope == Scope.PROFILE
            or other == payer
            or (limit.scope == Scope.PLATFORM and other.platform == payer.platform)
        )

    applying = (limit for limit in limits if payer.person or limit.scope != Scope.PERSON)
    return tuple(DayUse(limit, used(limit), payer, resumes) for limit in applying)


def first_reached(day: Iterable[DayUse]) -> DayUse | None:
    return next((each for each in day if each.is_reached), None)
