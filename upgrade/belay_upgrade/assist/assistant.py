"""Decides what the model is asked about which commit, and what becomes of its answers."""

import ast
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from belay_regression.gate.twin import make_twin
from belay_regression.hermes import Hermes
from belay_upgrade.assist.efforts import Effort, Efforts, load_efforts, save_efforts
from belay_upgrade.assist.model import Model, OverCap, Unavailable
from belay_upgrade.assist.porting import Answer, Porting
from belay_upgrade.assist.proving import CONCLUSIVE, Proving
from belay_upgrade.assist.secrets import Secrets
from belay_upgrade.assist.tree import Tree, quoted
from belay_upgrade.carry.checkout import edited_paths, working_tree
from belay_upgrade.carry.clone import open_clone
from belay_upgrade.carry.memory import Kind, file_of, remember
from belay_upgrade.carry.model import CarriedCommit, Carry, Origin, Status, save
from belay_upgrade.carry.replay import replay
from belay_upgrade.carry.resolve import reopen, save_unfinished
from belay_upgrade.carry.run import advance
from belay_upgrade.carry.source import parse
from belay_upgrade.git import Git, decode, short
from belay_upgrade.progress import Progress
from belay_upgrade.proof import Proof, ProofResult, keep_scenario, prove
from belay_upgrade.proof.doubts import in_the_light_of, run_own_tests, standing_warnings
from belay_upgrade.proof.without import changed_code
from belay_upgrade.provider.cost import dollars
from belay_upgrade.provider.endpoint import Endpoint
from belay_upgrade.provider.forwarder import Forwarder
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.steps import DoesNotImport, finish_staging
from hermes_belay.redaction import redacted
from hermes_belay.settings import Price

MOST_PROPOSALS = 3
_NOT_SHOWN = "You held that the new release has this effect already, but no scenario shows that. Port it."
_IN_DOUBT = "The commit has merged. Mend what the check warns of. If that is harmless, give up and say why."


@dataclass(frozen=True)
class Terms:
    """What the operator has agreed to."""

    hermes: Hermes
    endpoint: Endpoint
    price: Price | None
    calls_a_commit: int
    show_proposal: Callable[[CarriedCommit, Answer], None]
    may_run: Callable[[CarriedCommit, str], bool]
    """Shows a scenario's code, and asks."""


class Assistant:
    """It serves one command, inside `assisting`."""

    def __init__(self, terms: Terms, progress: Progress, cleanup: ExitStack) -> None:
        self.efforts = Efforts()
        self._terms, self._progress, self._cleanup = terms, progress, cleanup
        self._models: dict[str, Model] = {}
        self._proposals = Counter[str]()
        self._failures: dict[str, str] = {}
        """By commit: what the model has to be told when it is next asked to port it."""
        self._is_down = False

    def resolve_in_plan(self, git: Git, carry: Carry, commit: CarriedCommit) -> None:
        answer = self._port(git, carry, commit, may_be_superseded=True)
        if answer.commit:
            replay(git, carry, commit)
        elif answer.is_superseded:
            self._say(commit, "`upgrade stage --assist` checks that with a scenario.")

    def help_with(self, stage: Stage, *, was_edited: bool) -> None:
        """`was_edited` says that the operator may have begun to resolve the stage's conflict."""
        self.efforts = load_efforts(stage.folder)
        self._cleanup.callback(save_efforts, stage.folder, self.efforts)
        self._stage, self._git = stage, open_clone(Git(stage.checkout), stage.clone)
        self._unfinished = working_tree(self._git, edited_paths(self._git)) if was_edited else None
        seen = set[str]()
        while self._carry_to_the_end() and (commit := self._next_to_prove(seen)):
            seen.add(commit.sha)
            if self._check(commit):
                seen.remove(commit.sha)
        # A model's word drops nothing. Whatever the scenario has shown, the operator decides.
        if set_aside := stage.carry.set_aside:
            self._replay_from(set_aside[0].sha)

    def _carry_to_the_end(self) -> bool:
        """Returns whether the stage is built."""
        while commit := (carry := self._stage.carry).conflict:
            if commit.sha in self.efforts.superseded:
                return False
            answer = self._port(self._git, carry, commit, may_be_superseded=commit.sha not in self._failures)
            if not (answer.commit or answer.is_superseded):
                return False
            if self._unfinished:
                save_unfinished(self._git, carry, self._unfinished, "--assist")
                self._unfinished = None
            commit.status, commit.collisions = Status.PROPOSED, []
            save(self._stage.folder, carry)
            if answer.commit:
                self._replay_from(commit.sha)
            else:
                advance(self._git, carry, self._stage.folder, self._progress)
        try:
            finish_staging(self._stage, self._progress)
        except DoesNotImport as failure:
            if not (suspects := _suspects_for(failure.cause, carry)):
                raise
            self._take_back(suspects[-1], quoted("With your last answer, Hermes failed", failure.cause, 20))
            return self._carry_to_the_end()
        return True

    def _next_to_prove(self, seen: set[str]) -> CarriedCommit | None:
        carry = self._stage.carry
        own = (each for each in carry.commits if each.origin in (Origin.INSTALL, Origin.EDITS))
        carried = (each for each in own if each.new_sha and changed_code(self._git, each.new_sha))
        return next((each for each in (*carry.set_aside, *carried) if each.sha not in seen), None)

    def _check(self, commit: CarriedCommit) -> bool:
        """Returns whether the commit has changed, and has to be checked again."""
        failing_tests = run_own_tests(self._stage, commit) if commit.tests else ""
        if failing_tests and commit.status is Status.PROPOSED:
            self._say(commit, "Its own tests fail with the proposal.")
            told = quoted("The commit's own tests fail", redacted(failing_tests), 200)
            if self._port_again(commit, told):
                return True
        result, failure = self._prove(commit, failing_tests), ""
        if result and result.proof == Proof.BROKEN:
            scenario = decode(Path(self._effort(commit).scenario).read_bytes())
            failure = "\n\n".join(
                [
                    quoted("This scenario passes on the old release, and fails on the new", scenario, 200),
                    quoted("How it went", redacted(result.feedback), 200),
                ]
            )
        if not commit.new_sha and not (result and result.proof == Proof.SUPERSEDED):
            self._take_back(commit, failure or _NOT_SHOWN)
            return True
        # A proposal has been through its warnings already.
        is_unproven = result and result.proof == Proof.PROVES_NOTHING and commit.status is not Status.PROPOSED
        if result and is_unproven and standing_warnings(commit.warnings, result):
            return self._port_again(commit, _IN_DOUBT)
        if not failure:
            return False
        if self._port_again(commit, failure):
            return True
        if commit.status is Status.PROPOSED:
            self._proposals[commit.sha] = MOST_PROPOSALS
            self._take_back(commit, failure)
        return False

    def _port_again(self, commit: CarriedCommit, failure: str) -> bool:
        """Returns whether a new proposal has taken the commit's place."""
        self._failures[commit.sha] = failure
        if answer := self._port(self._git, self._stage.carry, commit, may_be_superseded=False).commit:
            self._replay_from(commit.sha)
        return bool(answer)

    def _take_back(self, commit: CarriedCommit, failure: str) -> None:
        self._failures[commit.sha] = failure
        if commit.new_sha:
            self._say(commit, "The proposal failed, and is withdrawn.")
            file_of(self._git, self._stage.carry, commit.source, Kind.PROPOSAL).unlink(missing_ok=True)
        self._replay_from(commit.sha)

    def _replay_from(self, sha: str) -> None:
        carry = self._stage.carry
        reopen(carry, next(each for each in carry.commits if each.sha == sha))
        save(self._stage.folder, carry)
        advance(self._git, carry, self._stage.folder, lambda _: None)

    def _port(self, git: Git, carry: Carry, commit: CarriedCommit, *, may_be_superseded: bool) -> Answer:
        """A proposal that passes the guards is remembered, so that the next replay of the commit takes it."""
        effort, answer = self._effort(commit), Answer(f"none of its {MOST_PROPOSALS} proposals held")
        if (tries := MOST_PROPOSALS - self._proposals[commit.sha]) > 0 and not self._is_down:
            self._say(commit, f"Asking {self._terms.endpoint.model} to port it.")
            porting = Porting(git, carry, commit, tries, may_be_superseded=may_be_superseded)
            with self._asking(git, carry, commit) as model:
                porting.ask(model, self._failures.get(commit.sha, ""))
            answer = porting.answer
            effort.proposals += tries - porting.tries
            self._proposals[commit.sha] = MOST_PROPOSALS - porting.tries * (not porting.has_given_up)
        effort.no_proposal = ""
        if answer.commit:
            remember(git, carry, commit.source, answer.commit, Kind.PROPOSAL, answer.reason)
            self._terms.show_proposal(commit, answer)
        elif answer.is_superseded:
            self._say(commit, f"The model holds that upstream does this now: {answer.reason}")
        elif not self._is_down:
            effort.no_proposal = answer.reason
            self._say(commit, f"The model did not port it: {answer.reason.rstrip('.')}.")
        return answer

    def _prove(self, commit: CarriedCommit, failing_tests: str) -> ProofResult | None:
        """Returns None unless a scenario was conclusive. One that is there already needs no model."""
        effort, stage = self._effort(commit), self._stage
        with self._timing(effort):
            kept = _scenarios_for(commit, stage.install.belay_dir / "scenarios")
            results = [(prove(stage, commit, file, self._progress), file) for file in kept]
        for result, file in results:
            if result.proof not in CONCLUSIVE:
                self._say(commit, f"{file.name} gives no proof. {result.reason}")
        conclusive = [each for each in results if each[0].proof in CONCLUSIVE]
        found = min(conclusive, key=lambda each: each[0].proof != Proof.BROKEN, default=None)
        if not (found or effort.no_proof or effort.scenario or self._is_down):
            found = self._ask_for_a_scenario(commit)
        effort.proof = ""
        if not found:
            return None
        result, file = in_the_light_of(failing_tests, commit.warnings, found[0]), found[1]
        effort.proof, effort.scenario = result.proof, str(file)
        effort.proof_reason, effort.proof_head = result.reason, stage.carry.head
        self._say(commit, f"{result.proof.capitalize()}. {result.reason} The scenario is {file}.")
        return result

    def _ask_for_a_scenario(self, commit: CarriedCommit) -> tuple[ProofResult, Path] | None:
        stage, carry = self._stage, self._stage.carry

        def play(file: Path) -> ProofResult | None:
            if not self._terms.may_run(commit, file.read_text("utf-8")):
                return None
            result = prove(stage, commit, file, self._progress)
            if result.proof not in CONCLUSIVE:
                self._say(commit, result.reason)
            return result

        self._say(commit, f"Asking {self._terms.endpoint.model} for a scenario.")
        draft = self._scratch / "test_draft.py"
        proving = Proving(Tree(self._git, carry.head), carry, commit, draft, play)
        with self._asking(self._git, carry, commit) as model:
            proving.ask(model)
        if proving.result and proving.result.proof in CONCLUSIVE:
            return proving.result, keep_scenario(stage.install, commit.subject, draft)
        self._effort(commit).no_proof = proving.why_not
        self._say(commit, f"There is no proof. {proving.why_not}".strip())
        return None

    @contextmanager
    def _asking(self, git: Git, carry: Carry, commit: CarriedCommit) -> Iterator[Model]:
        """A model that fails ends the block, and nothing else."""
        terms, effort = self._terms, self._effort(commit)
        if commit.sha not in self._models:
            secrets = Secrets(git, (each.source for each in carry.commits))
            forwarder = Forwarder(terms.endpoint, terms.calls_a_commit)
            self._models[commit.sha] = Model(self._twin, terms.endpoint, forwarder, secrets)
        model = self._models[commit.sha]
        try:
            with self._timing(effort):
                yield model
        except OverCap:
            self._say(commit, "The model has reached its cap for this commit.")
        except Unavailable as cause:
            self._is_down = True
            self._progress(f"Going on without the model: {cause}")
        finally:
            calls, model.calls = model.calls, []
            effort.calls, effort.tokens = effort.calls + len(calls), effort.tokens + sum(map(sum, calls))
            cost = dollars(calls, terms.price) if any(map(any, calls)) else 0
            effort.cost = None if cost is None or effort.cost is None else effort.cost + cost

    @contextmanager
    def _timing(self, effort: Effort) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            effort.seconds = round(effort.seconds + time.monotonic() - began, 1)

    def _effort(self, commit: CarriedCommit) -> Effort:
        return self.efforts.commits.setdefault(commit.sha, Effort())

    def _say(self, commit: CarriedCommit, message: str) -> None:
        self._progress(f"{short(commit.sha)}: {message}")

    @cached_property
    def _scratch(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="belay-")))

    @cached_property
    def _twin(self) -> Hermes:
        return make_twin(self._terms.hermes, self._scratch)


@contextmanager
def assisting(terms: Terms, progress: Progress) -> Iterator[Assistant]:
    with ExitStack() as cleanup:
        yield Assistant(terms, progress, cleanup)


def _suspects_for(cause: str, carry: Carry) -> list[CarriedCommit]:
    """Python quotes the name that it misses. A proposal that lacks that name is not to blame."""
    names = re.findall(r"'([\w.]+)'", cause)[:1]
    return carry.set_aside or [each for each in carry.proposed if all(name in each.diff for name in names)]


def _scenarios_for(commit: CarriedCommit, folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("test_*.py")):
        nodes = ast.walk(parse(decode(file.read_bytes())) or ast.Module([], []))
        if any(isinstance(node, ast.Constant) and node.value == commit.subject for node in nodes):
            yield file
