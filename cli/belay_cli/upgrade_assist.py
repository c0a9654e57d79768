"""Asks for the operator's consent to `--assist`, and shows what their model hands in."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from belay_cli import output
from belay_upgrade import carry as carrying
from belay_upgrade.carry import CarriedCommit, Carry, Origin, short
from belay_upgrade.carry.resolve import Unresolved
from belay_upgrade.errors import BadInput, cause_and_way_out
from belay_upgrade.git import Git
from belay_upgrade.install import Install, changing
from belay_upgrade.staging.stage import Stage
from belay_upgrade.upgrades import Upgrades

if TYPE_CHECKING:
    from belay_upgrade.assist.assistant import Assistant, Terms
    from belay_upgrade.assist.porting import Answer


@dataclass(frozen=True)
class Assist:
    """What the command line says about the model."""

    is_asked_for: bool
    calls_a_commit: int
    yes: bool

    def __post_init__(self) -> None:
        if self.is_asked_for and not self.yes and not sys.stdin.isatty():
            output.confirm([], yes=False, because="--assist sends code to your model's provider")

    @property
    def is_on_offer(self) -> bool:
        """`--yes` by itself agrees to nothing here."""
        return not self.yes and sys.stdin.isatty()

    def go_on(self, home: Path, staging: Callable[[], Stage]) -> Stage:
        """A conflict that the operator has not finished goes to the model, if that is asked for."""
        try:
            stage = staging()
        except Unresolved:
            if not self.is_asked_for:
                raise
            return self.finish(Upgrades(home).require_pending(), was_edited=True)
        return self.finish(stage)

    def finish(self, stage: Stage, *, was_edited: bool = False) -> Stage:
        with changing(stage.install.home), ExitStack() as cleanup:
            if assistant := _agreed(lambda: stage.install, stage.carry, self, cleanup, proves=True):
                assistant.help_with(stage, was_edited=was_edited)
                _account(assistant)
        return stage


def plan(
    checkout: Path, home: Path, request: carrying.Request, assist: Assist, install: Callable[[], Install]
) -> tuple[Carry, dict[str, Any]]:
    """Also returns what the model did for each commit."""
    asked: list[Assistant | None] = []
    with ExitStack() as cleanup:

        def on_conflict(git: Git, carry: Carry, commit: CarriedCommit) -> None:
            if not asked:
                asked.append(_agreed(install, carry, assist, cleanup, proves=False))
            if asked[0]:
                asked[0].resolve_in_plan(git, carry, commit)

        planned = carrying.plan(checkout, home, request, output.progress, on_conflict)
    return planned, _account(asked[0]) if asked and asked[0] else {}


def _agreed(
    install: Callable[[], Install], carry: Carry, assist: Assist, cleanup: ExitStack, *, proves: bool
) -> "Assistant | None":
    own = sum(commit.origin in (Origin.INSTALL, Origin.EDITS) for commit in carry.commits)
    if not (
        (assist.is_asked_for and own) or (carry.conflict and (assist.is_asked_for or assist.is_on_offer))
    ):
        return None
    from belay_upgrade.assist.assistant import assisting

    try:
        terms = _terms(install(), assist)
    except BadInput as error:
        if assist.is_asked_for:
            output.progress(f"Going on without a model: {cause_and_way_out(str(error))[0]}.")
        return None
    if not assist.is_asked_for and carry.conflict:
        output.progress(f"{short(carry.conflict.sha)} conflicts. Your own model can try to port it.")
    for line in _describe(terms, proves=proves):
        output.progress(line)
    if not (assist.yes or typer.confirm("Send it?", err=True)):
        return None
    return cleanup.enter_context(assisting(terms, output.progress))


def _terms(install: Install, assist: Assist) -> "Terms":
    from belay_regression.hermes import Hermes
    from belay_upgrade.assist.assistant import Terms
    from belay_upgrade.config.reading import configured_prices
    from belay_upgrade.provider.cost import known_price, listed_price
    from belay_upgrade.provider.endpoint import home_endpoint

    def may_run(commit: CarriedCommit, code: str) -> bool:
        output.progress(f"The model's scenario for {short(commit.sha)} {commit.subject}:")
        for line in code.rstrip().split("\n"):
            output.show_code(f"  | {line}")
        return assist.yes or typer.confirm("It runs as you. Run it, and keep it if it holds?", err=True)

    endpoint = home_endpoint(install.home, install.python)
    price = known_price(endpoint, install.python, configured_prices(install.home))
    if assist.is_asked_for:  # an offer asks the provider nothing
        price = price or asyncio.run(listed_price(endpoint))
    return Terms(Hermes.at(install.python), endpoint, price, assist.calls_a_commit, _show_proposal, may_run)


def _describe(terms: "Terms", *, proves: bool) -> list[str]:
    from belay_upgrade.provider.forwarder import describe_cap

    work = "port what conflicts, and write a scenario for each commit" if proves else "port what conflicts"
    return [
        f"This sends your commits, and the parts of the staged code that it reads, to {terms.endpoint.model} "
        f"at {terms.endpoint.base_url}, to {work}.",
        f"For each commit it stops at {describe_cap(terms.endpoint, terms.price, terms.calls_a_commit)}",
        *["Its code runs as you in the stage's checks, and goes live only if you accept it."] * proves,
    ]


def _show_proposal(commit: CarriedCommit, answer: "Answer") -> None:
    output.progress(f"The model's edits for {short(commit.sha)} {commit.subject}:")
    for line in answer.reason.splitlines():
        output.progress(f"  {line}")
    for line in answer.edits.splitlines():
        output.progress(f"  | {line}")


def _account(assistant: "Assistant") -> dict[str, Any]:
    efforts = assistant.efforts.commits
    if tokens := sum(each.tokens for each in efforts.values()):
        costs = [each.cost for each in efforts.values()]
        cost = "" if None in costs else f", for ${sum(filter(None, costs)):,.2f}"
        calls = output.counted(sum(each.calls for each in efforts.values()), "call")
        output.progress(f"The model has used {calls} and {tokens:,} tokens{cost}.")
    return {sha: asdict(each) for sha, each in efforts.items()}
