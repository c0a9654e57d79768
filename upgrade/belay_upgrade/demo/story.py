"""The demo's acts. Each calls what the command of the same name calls."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path

from belay_regression.errors import NeverHappened
from belay_regression.gate import Verdict, run_gate
from belay_regression.incidents import DeletedMessage, Drift, deleted_message, silent_drift
from belay_regression.model import say
from belay_regression.sandbox import Bot, Sandbox, Thread
from belay_upgrade import gate_plans, gating, operations
from belay_upgrade.carry import Carry, Request
from belay_upgrade.demo.scratch_install import NEW, OLD, make_install, make_upstream, start_by_hand
from belay_upgrade.enable import plan_enable
from belay_upgrade.errors import BadInput, NeedsOperator
from belay_upgrade.install import Install, find_install
from belay_upgrade.progress import Progress
from belay_upgrade.staging.stage import Choices, Stage
from belay_upgrade.switch.fleet import Control
from belay_upgrade.switch.proposals import Proposal
from belay_upgrade.waiting import Timeouts

_CONFIG = {"agent": {"max_turns": 150}}
_FIRST_ANSWER = "Noted: the release is called Heron."
_SOAK_SECONDS = 3


@dataclass(frozen=True)
class Incidents:
    silent_drift: Drift
    deleted_message: DeletedMessage

    @property
    def ended_well(self) -> bool:
        return self.silent_drift.ended_well and self.deleted_message.ended_well

    def to_json(self) -> dict[str, dict[str, object]]:
        return {field.name: _figures(getattr(self, field.name)) for field in fields(self)}


def play_incidents(bot: Bot, progress: Progress) -> Incidents:
    progress("Silent drift: one message asks for seven deliverables, which take more than 150 steps")
    drift = silent_drift(bot)
    progress(f"  {_ending(drift)}")
    progress("The deleted message: every search comes back empty")
    search = deleted_message(bot)
    progress(f"  {_ending(search)}")
    return Incidents(drift, search)


def _ending(played: Drift | DeletedMessage) -> str:
    end_of_output = " ".join(played.thread.posts[-1].text.split()) if played.thread.posts else "nothing"
    return f"After {played.model_calls} model calls the bot said: {end_of_output}"


def _figures(played: Drift | DeletedMessage) -> dict[str, object]:
    measured = {name: value for name, value in vars(played).items() if name != "thread"}
    return measured | {"seconds": round(played.seconds, 1), "ended_well": played.ended_well}


@dataclass(frozen=True)
class Outcome:
    carry: Carry
    gate: Verdict
    downtime_seconds: float | None
    history_kept: bool
    commit_tests: Verdict
    """The carried commits' own tests, on the live install after the cutover."""
    before: Incidents
    after: Incidents
    seconds: float

    @property
    def ended_well(self) -> bool:
        return self.history_kept and self.commit_tests.passed and self.after.ended_well


def run_demo(root: Path, act: Progress, progress: Progress, detail: Progress) -> Outcome:
    """`act` is told of each main step, `progress` of the story within it, and `detail` of all else."""
    began = time.monotonic()
    act(f"Installing Hermes {OLD} with three commits of the operator's, in {root}")
    install = _install(root, detail)
    with _told_plainly(), Sandbox(install.python, root, config=_CONFIG) as sandbox:
        detail("Starting its gateway, and beginning a Slack thread")
        thread = _begin_thread(sandbox.bot)
        act("Playing two incidents on the bot as it is")
        before = play_incidents(sandbox.bot, progress)
        stage, verdict = _prepare(install, act, detail)
        act("hermes-belay upgrade cutover")
        downtime = _cut_over(install, detail)
        act("Checking the thread and the commits")
        history_kept, commit_tests = _remembers(thread), _test_commits(stage, detail)
        act("Playing the same incidents again")
        after = play_incidents(sandbox.bot, progress)
    seconds = time.monotonic() - began
    return Outcome(stage.carry, verdict, downtime, history_kept, commit_tests, before, after, seconds)


@contextmanager
def _told_plainly() -> Iterator[None]:
    try:
        yield
    except NeverHappened as error:
        raise NeedsOperator(f"the demo's bot did not do its part: {error}") from None


def _install(root: Path, progress: Progress) -> Install:
    progress(f"Making an upstream repository from the source packages of {OLD} and {NEW}")
    make_upstream(root / "upstream.git")
    progress("Cloning it, applying the commits and building the environment")
    home = root / "home/.hermes"
    return find_install(home, python=make_install(home, root / "upstream.git"))


def _begin_thread(bot: Bot) -> Thread:
    start_by_hand(bot)
    thread = bot.mention("Our next release is called Heron.", [say(_FIRST_ANSWER)])
    thread.wait_idle()
    return thread


def _prepare(install: Install, act: Progress, progress: Progress) -> tuple[Stage, Verdict]:
    act("hermes-belay enable")
    plan_enable(install.home).apply()
    act(f"hermes-belay upgrade stage --to {NEW} --expect-commits 3")
    stage = operations.stage(install, Request(NEW, expect_commits=3), Choices(), progress)
    act("hermes-belay gate (this takes some minutes)")
    verdict = gating.gate_stage(install, progress)
    if not verdict.passed:
        commits = [f"commit/{each.sha}" for each in verdict.commits if each.blocking]
        names = ", ".join([*(result.name for result in verdict.blocking), *commits])
        first = "".join(f"\n{result.candidate.detail}" for result in verdict.blocking[:1])
        raise NeedsOperator(
            f"the gate failed ({names}), so there is no cutover{first}", {"gate": verdict.to_json()}
        )
    return stage, verdict


def _cut_over(install: Install, progress: Progress) -> float | None:
    def agree(proposal: Proposal) -> None:
        for line in proposal.describe():
            progress(line)

    # Named, so that this machine's own service manager is not even asked.
    switching = operations.Switching(agree, Control("process"), Timeouts(soak_seconds=_SOAK_SECONDS))
    journal = operations.cutover(install.home, switching, progress).journal
    assert journal
    if journal.failure:
        raise NeedsOperator(f"the cutover failed and was rolled back: {journal.failure}")
    return journal.downtime_seconds


def _remembers(thread: Thread) -> bool:
    """Judged by what Hermes sends the model, since the model's answer is scripted."""
    thread.bot.wait_ready()
    thread.reply("What is the release called?", [say("Heron.")])
    thread.wait_idle()
    sent = [message for step in thread.model.steps for message in step.messages]
    return any((message.role, message.text) == ("assistant", _FIRST_ANSWER) for message in sent)


def _test_commits(stage: Stage, progress: Progress) -> Verdict:
    live = gate_plans.live_plan(stage.install)
    plan = replace(live, baseline=None, carried_tests=gate_plans.carried_tests(stage), only=["carried"])
    return run_gate(plan, progress)


@contextmanager
def demo_folder(chosen: Path | None) -> Iterator[Path]:
    """A folder that was chosen is kept; a temporary one is not."""
    if not shutil.which("git"):
        raise BadInput("the demo needs git, which is not on PATH; install it")
    if chosen is None:
        with tempfile.TemporaryDirectory(prefix="belay-demo-", ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
        return
    root = chosen.expanduser().resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise BadInput(f"{root} is in use; give --dir a new or empty folder")
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make {root} ({error.strerror}); give --dir another folder") from None
    yield root
