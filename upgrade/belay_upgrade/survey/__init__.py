"""Asks a Hermes for every name that hermes-belay uses in it, so that a missing one is never read as "no"."""

import re
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from belay_upgrade.carry.checkout import some
from belay_upgrade.config import read_profile_config
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Install, run_snippet
from belay_upgrade.install.version import UNVERSIONED
from belay_upgrade.survey.needs import OF_THE_COMMAND, OF_THE_PLUGIN, Need
from hermes_belay.settings import is_switched_on

_GUEST = Path(__file__).with_name("guest.py")


@dataclass(frozen=True)
class Missing:
    name: str
    purpose: str


def missing_names(python: Path, *, with_plugin: bool) -> list[Missing]:
    """Code that does not say its own version has to have all that the newest known release has."""
    needs = (*OF_THE_COMMAND, *OF_THE_PLUGIN * with_plugin)
    code = _GUEST.read_text("utf-8") + "\nresult = survey(argument)"
    with tempfile.TemporaryDirectory(prefix="belay-") as home:
        Path(home, ".env").touch()
        version, answers = run_snippet(python, code, [*map(asdict, needs)], hermes_home=Path(home))
    found: dict[str, Missing] = {}
    for need, names in zip(needs, answers, strict=True):
        for name in names if _applies(need, version) else ():
            found.setdefault(name, Missing(name, need.purpose))
    return list(found.values())


def has_plugin(install: Install) -> bool:
    return any(is_switched_on(read_profile_config(profile.home)) for profile in install.profiles)


def require_names(install: Install, python: Path, version: str) -> None:
    """`python` is that of the staged Hermes, which is to take the place of `install`."""
    if missing := missing_names(python, with_plugin=has_plugin(install)):
        raise NeedsOperator(
            f"Hermes {version} lacks what hermes-belay relies on: {described(missing)}; "
            "production is untouched, so update hermes-belay and run `hermes-belay upgrade continue`, "
            "or stage an earlier release",
            {"missing_names": [asdict(each) for each in missing]},
        )


def described(missing: list[Missing], most: int = 4) -> str:
    return some([f"{each.name} (for {each.purpose})" for each in missing], most)


def _applies(need: Need, version: str) -> bool:
    return _number(need.since) <= _number(version) and not (
        need.before and _number(version) >= _number(need.before)
    )


def _number(version: str) -> tuple[float, ...]:
    known = re.match(r"\d+(\.\d+)*", version) if version != UNVERSIONED else None
    return tuple(map(int, known[0].split("."))) if known else (float("inf"),)
