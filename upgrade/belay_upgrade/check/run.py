"""A check stages and gates the newest release, if that is new. It asks no model, and accepts nothing."""

import hashlib
import os
import secrets
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

import belay_regression.errors
from belay_upgrade import carry as carrying
from belay_upgrade import gating, operations
from belay_upgrade.carry import Release
from belay_upgrade.carry.checkout import edited_paths
from belay_upgrade.carry.clone import FetchFailed
from belay_upgrade.check import ownership, sentences
from belay_upgrade.check.record import Result, State, last_result
from belay_upgrade.environment.inventory import versions
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.git import Git
from belay_upgrade.install import Install, belay_dir, find_install, running_gateway
from belay_upgrade.install.lock import Busy, GaveWay, changing_until_wanted, is_changing, require_owner
from belay_upgrade.layouts import require_checkout
from belay_upgrade.progress import Progress
from belay_upgrade.records import save_record
from belay_upgrade.rehearsal.profile import config_digest
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.staging.steps import continue_staging
from belay_upgrade.staging.verdict import other_plugins, plugin_code, plugin_under_test, scenarios_digest
from belay_upgrade.switch.preflight import require_fresh
from belay_upgrade.upgrades import Upgrades
from hermes_belay.store.upgrade import check_path

# Under a day, so that a daily check tries again each time: a package index or a disk may have recovered.
_RETRY_SECONDS = 20 * 3600
_LOOKUP_SECONDS, _WORK_SECONDS = 600, 6 * 3600
_NICENESS = 10
_OBSTACLES = (BadInput, NeedsOperator, belay_regression.errors.BadInput, OSError)


@dataclass(frozen=True)
class Options:
    checkout: Path | None = None
    python: Path | None = None
    upstream: str | None = None
    skip_node: bool = False
    fresh: bool = False


class _Overdue(KeyboardInterrupt):
    """It unwinds as Ctrl-C does, so that whatever was started is stopped."""


def check(home: Path, options: Options, progress: Progress) -> tuple[Result, bool] | None:
    """Returns the result and whether it is new, or None if another command has the install."""
    require_owner(home)
    belay_dir(home).mkdir(mode=0o700, exist_ok=True)
    with suppress(Timeout, Busy, GaveWay), FileLock(belay_dir(home) / "check.lock", timeout=0, mode=0o600):
        if not is_changing(home):
            Upgrades(home).require_at_rest()
            return _Check(find_install(home, options.checkout, options.python), options, progress).run()
    return None


class _Check:
    def __init__(self, install: Install, options: Options, progress: Progress) -> None:
        self._install, self._options, self._progress = install, options, progress
        self._home, self._checkout = install.home, require_checkout(install)
        self._last = last_result(install.home)

    def run(self) -> tuple[Result, bool]:
        last = self._last
        try:
            release = self._newest()
            with changing_until_wanted(self._home):
                Upgrades(self._home).require_at_rest()
                result = replace(self._result_for(release), heard_at=time.time())
        except FetchFailed as failure:
            result = self._unreachable(failure)
        save_record(check_path(self._home), result)
        is_news = result.news not in (None, last and last.news)
        return result, is_news or bool(result.unreachable and not (last and last.unreachable))

    def _newest(self) -> Release:
        known = self._last.release if self._last and not self._options.fresh else None
        try:
            with _at_most(_LOOKUP_SECONDS):
                return carrying.newest_release(self._checkout, self._options.upstream, known)
        except _Overdue:
            raise FetchFailed("upstream", f"no answer in {_LOOKUP_SECONDS // 60} minutes") from None

    def _unreachable(self, failure: FetchFailed) -> Result:
        """A network that is down for an hour is no news, and does not make a ready stage less ready."""
        last, now = self._last, time.time()
        since = (last and last.unreachable_since) or now
        is_lasting = now - since >= _RETRY_SECONDS
        if last and last.state is not State.UNREACHABLE and (last.staged_from or not is_lasting):
            return replace(last, unreachable=str(failure), unreachable_since=since)
        news = (last and last.state is State.UNREACHABLE and last.news) or secrets.token_hex(8)
        sentence = f"Nothing is known of new releases of Hermes: {failure}."
        result = Result(State.UNREACHABLE, sentence, now, news=news if is_lasting else None)
        return replace(
            result, unreachable=str(failure), unreachable_since=since, heard_at=last.heard_at if last else 0
        )

    def _result_for(self, release: Release) -> Result:
        ownership.drop_if_stale(self._home)
        if (own := ownership.checks_stage(self._home)) and own.carry.target != release.commit:
            own.remove()
            own = None
        if not carrying.is_ahead(release, self._checkout, self._options.upstream):
            sentence = f"Hermes is up to date: the newest release is {release.name}."
            return Result(State.CURRENT, sentence, time.time(), release)
        if not own and (theirs := Upgrades(self._home).pending):
            return self._beside(theirs, release)
        if kept := None if self._options.fresh else self._still_true(release, own):
            return replace(
                kept, checked_at=time.time(), release=release, unreachable=None, unreachable_since=None
            )
        return self._prepared(release, own)

    def _beside(self, theirs: Stage, release: Release) -> Result:
        carry = carrying.load(theirs.folder)
        if carry and carry.target == release.commit:
            sentence = f"You have a stage for Hermes {release.name}, the newest release."
            return Result(State.WAITING, sentence, time.time(), release, staged_from=carry.old_head)
        sentence = (
            f"Hermes {release.name} is out, but a stage of your own is in the way; "
            "finish that upgrade, or drop it with `hermes-belay upgrade abort`."
        )
        return self._news(State.WAITING, sentence, release)

    def _still_true(self, release: Release, own: Stage | None) -> Result | None:
        last = self._last
        if not (last and last.release and last.release.commit == release.commit):
            return None
        if not own and last.staged_from == carrying.head_of(self._checkout):
            sentence = (
                f"The stage for Hermes {release.name} was dropped; "
                "`hermes-belay upgrade check --fresh` prepares it again."
            )
            return Result(State.DROPPED, sentence, time.time(), release, staged_from=last.staged_from)
        is_due = last.state is State.BLOCKED and time.time() - last.reached_at >= _RETRY_SECONDS
        is_same = last.carry == (own and own.carry.id) and last.inputs == self._inputs(release)
        return last if is_same and not is_due else None

    def _prepared(self, release: Release, own: Stage | None) -> Result:
        _settle_in_the_background(self._install)
        inputs = self._inputs(release)
        with ownership.staging_for_a_check(self._home):
            try:
                with _at_most(_WORK_SECONDS):
                    state, sentence = self._stage_and_gate(release, own)
            except FetchFailed:
                raise
            except (*_OBSTACLES, _Overdue) as obstacle:
                why = str(obstacle) or f"it took over {_WORK_SECONDS // 3600} hours; try `upgrade run`"
                state, sentence = State.BLOCKED, f"Hermes {release.name} is out, but {why.rstrip('.')}."
        stage = Upgrades(self._home).pending
        carry = carrying.load(stage.folder) if stage else None
        return replace(
            self._news(state, sentence, release, inputs),
            carry=carry.id if carry else None,
            staged_from=carry.old_head if carry else None,
        )

    def _stage_and_gate(self, release: Release, own: Stage | None) -> tuple[State, str]:
        choices = Choices(skip_node=self._options.skip_node)
        if own:
            stage = own if own.carry.conflict else continue_staging(own, (), choices, self._progress)
        else:
            request = carrying.Request(release.tag, upstream=self._options.upstream)
            stage = operations.stage(self._install, request, choices, self._progress, for_a_check=True)
        if stage.carry.conflict:
            return State.CONFLICT, sentences.conflict(stage.carry)
        verdict = gating.gate_stage(self._install, self._progress, reuse_pass=True)
        if not verdict.passed:
            return State.GATE_FAILED, sentences.gate_failed(stage.carry, verdict)
        stage = Upgrades(self._home).require_pending()
        if stage.unaccepted_losses:
            return State.BLOCKED, sentences.loss(stage)
        require_fresh(stage)
        return State.READY, sentences.ready(stage.carry)

    def _news(self, state: State, sentence: str, release: Release, inputs: str = "") -> Result:
        """A second try that ends as the first did is no news, even if its error is worded otherwise."""
        last, now = self._last, time.time()
        is_told = last and (
            last.sentence == sentence or (inputs and (last.state, last.inputs) == (state, inputs))
        )
        news = last.news if last and is_told else secrets.token_hex(8)
        return Result(state, sentence, now, release, news=news, reached_at=now, inputs=inputs)

    def _inputs(self, release: Release) -> str:
        production = Git(self._checkout)
        plugins = [plugin_under_test(self._install), *chain(*map(other_plugins, self._install.profiles))]
        facts = [
            release.commit,
            version("hermes-belay"),
            replace(self._options, fresh=False),
            production("rev-parse", "HEAD"),
            edited_paths(production),
            production("ls-files", "--others", "--exclude-standard", "--directory"),
            versions(self._install.python.parent.parent),
            [config_digest(profile) for profile in self._install.profiles],
            [plugin_code(folder) for folder in plugins],
            scenarios_digest(self._install.belay_dir / "scenarios"),
        ]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _settle_in_the_background(install: Install) -> None:
    """The bot comes first, for the disk too. Cron's PATH lacks the programs that the bot has, such as npm."""
    os.nice(max(0, _NICENESS - os.nice(0)))
    paths = [os.environ.get("PATH") or os.defpath]
    for profile in install.profiles:
        if gateway := running_gateway(profile.home):
            with suppress(psutil.Error, KeyError):
                paths.append(psutil.Process(gateway.pid).environ()["PATH"])
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(paths))


@contextmanager
def _at_most(seconds: int) -> Iterator[None]:
    """A check that hangs would keep every later one out."""

    def overdue(*_: object) -> None:
        raise _Overdue

    earlier = signal.signal(signal.SIGALRM, overdue)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier)
