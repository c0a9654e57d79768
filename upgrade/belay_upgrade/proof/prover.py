"""Plays a commit's scenario on the builds that the table asks for, and remembers what it has found."""

import hashlib
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import belay_regression.errors
from belay_regression.gate import Cause, GatePlan, Outcome, Proof
from belay_regression.gate.bench import Bench, Selection, open_bench
from belay_regression.gate.plan import BASELINE, CANDIDATE
from belay_regression.gate.tracing import Counts
from belay_regression.gate.twin import Files
from belay_upgrade.carry import CarriedCommit, Origin
from belay_upgrade.carry.checkout import edited_paths
from belay_upgrade.carry.checks.names import removed_settings_in
from belay_upgrade.carry.clone import open_clone
from belay_upgrade.errors import BadInput
from belay_upgrade.gate_plans import staged_plan
from belay_upgrade.git import Git, encode, for_system, short
from belay_upgrade.layouts import layout_of
from belay_upgrade.programs import ProgramFailed
from belay_upgrade.progress import Progress
from belay_upgrade.proof.shortcuts import asks_for_the_release, revived_setting, shortcut_in
from belay_upgrade.proof.table import Build, Failure, Play, ProofResult, Table
from belay_upgrade.proof.without import changed_code, files_without
from belay_upgrade.records import load_record, save_record
from belay_upgrade.staging.stage import Stage
from belay_upgrade.staging.verdict import binding_of, plugin_code

_OLD = (Build.OLD_WITH, Build.OLD_WITHOUT, Build.OLD_DECOY)
_DECOYS = (Build.NEW_DECOY, Build.OLD_DECOY)
_LONGEST_OUTPUT, _LONGEST_LINE = 5000, 400
_SETTLED = (Proof.PROVEN, Proof.BROKEN, Proof.SUPERSEDED, Proof.PROVES_NOTHING)


class Prover:
    """It serves the stage as it was when it was opened. Its copies of the builds serve every commit."""

    def __init__(self, stage: Stage, plan: GatePlan, progress: Progress, cleanup: ExitStack) -> None:
        self._stage, self._plan, self._progress, self._cleanup = stage, plan, progress, cleanup
        self._carry = stage.carry
        self._git = open_clone(Git(self._carry.checkout), stage.clone)

    def prove(self, commit: CarriedCommit, scenario: Path) -> ProofResult:
        """Plays the tests that are marked `reaches` with the commit's subject.

        A draft may have no others, since they would be required of every gate once it is kept.
        """
        if not self._stage.python.exists():
            return ProofResult(Proof.NOT_PLAYED, "The stage has no environment yet.")
        commit = next(each for each in self._carry.commits if each.sha == commit.sha)
        try:
            bench = self._bench
        except belay_regression.errors.BadInput as error:
            return _unplayable(error)
        selection = self._among_the_operators_own(scenario.absolute())
        try:
            tests = bench.scenarios_in(selection)
        except belay_regression.errors.BadInput as error:
            cause = str(error).rpartition(";")[0].replace(f"{selection.root}/", "")
            return ProofResult(
                Proof.SCENARIO_WRONG, f"The gate {cause}." if "load" in cause else "It has no test."
            )
        marked = [test.name for test in tests if commit.subject in test.reaches]
        unmarked = [test.name for test in tests if test.name not in marked]
        if unmarked and (not marked or selection.file != scenario.absolute()):
            mark = f"@pytest.mark.reaches({commit.subject!r})"
            return ProofResult(Proof.SCENARIO_WRONG, f"{_test(unmarked[0], selection)} lacks {mark}.")
        return self.judge(commit, replace(selection, names=marked), {})

    def judge(
        self, commit: CarriedCommit, selection: Selection, played: Mapping[Build, Mapping[str, Outcome]]
    ) -> ProofResult:
        """What was `played` already stands for the first play on that build."""
        known = {build: _as_play(build, outcomes, selection) for build, outcomes in played.items()}
        record = self._record(commit, selection)
        if (earlier := None if self._plan.fresh else _remembered(record)) and _agrees(earlier, known):
            return earlier
        try:
            result = self._decide(commit, selection, known)
        except belay_regression.errors.BadInput as error:
            return _unplayable(error)
        if result.proof in _SETTLED:
            record.parent.mkdir(exist_ok=True)
            save_record(record, result)
        return result

    def _decide(self, commit: CarriedCommit, selection: Selection, known: dict[Build, Play]) -> ProofResult:
        @cache
        def without(side: str) -> Files:
            if side == BASELINE:
                return files_without(self._git, commit.source, self._carry.edits or self._carry.old_head)
            return files_without(self._git, commit.new_sha, self._carry.head) if commit.new_sha else {}

        def play(build: Build) -> Play:
            if build in known:
                return known.pop(build)
            side = BASELINE if build in _OLD else CANDIDATE
            if build in (Build.OLD_WITH, Build.NEW_WITH):
                results = self._bench.play(selection, side)
            else:
                results = self._bench.play_altered(selection, side, without(side), decoy=build in _DECOYS)
            return _traced(_as_play(build, results.outcomes, selection), results.counts, commit, selection)

        def play_all(builds: Sequence[Build]) -> list[Play]:
            if new := [build for build in builds if build not in known]:
                where = f"on {new[0]}" if len(builds) == 1 else "again, to check that result"
                self._progress(f"Playing the scenario of {short(commit.sha)} {where}")
                bench = self._bench
            with ThreadPoolExecutor(self._plan.jobs) as pool:
                try:
                    return list(pool.map(play, builds))
                except KeyboardInterrupt:
                    if new:
                        bench.cancel.set()
                    raise

        source = selection.file.read_bytes()
        if shortcut := shortcut_in(source, changed_code(self._git, commit.new_sha or commit.source)):
            return ProofResult(Proof.PROVES_NOTHING, shortcut)
        on_old = commit.origin in (Origin.INSTALL, Origin.EDITS)
        result = Table(play_all, on_old=on_old, on_new=bool(commit.new_sha)).decide()
        objection = self._objection(commit, source, result.proof)
        return replace(result, proof=Proof.PROVES_NOTHING, reason=objection) if objection else result

    def _objection(self, commit: CarriedCommit, source: bytes, proof: Proof) -> str | None:
        if proof == Proof.SUPERSEDED and asks_for_the_release(source):
            return (
                "It passes without the commit, but it asks for Hermes's version, so it may check less there."
            )
        removed = removed_settings_in(commit.warnings) if proof == Proof.PROVEN else []
        if key := revived_setting(source, removed, self._plan.config or {}):
            return f"It sets {key}, which the new release has removed and your config lacks. Leave it unset."
        return None

    @cached_property
    def _bench(self) -> Bench:
        """While a conflict is open, the new build is what has been carried so far."""
        unfinished = edited_paths(self._git) if self._carry.conflict else []
        texts = {for_system(path): self._git.text(self._carry.head, path) for path in unfinished}
        files = {path: None if text is None else encode(text) for path, text in texts.items()}
        return self._cleanup.enter_context(open_bench(self._plan, files))

    def _among_the_operators_own(self, scenario: Path) -> Selection:
        """A draft is played as it will be once it is kept: with their conftest.py."""
        own = self._plan.scenario_dir
        if own and scenario.is_relative_to(own.absolute()):
            return Selection(own.absolute(), scenario)
        root = Path(tempfile.mkdtemp(prefix="", dir=self._bench.scratch))
        if own:
            skipped = shutil.ignore_patterns("test_*.py", "__pycache__")
            shutil.copytree(own, root, symlinks=True, ignore=skipped, dirs_exist_ok=True)
        return Selection(root, shutil.copyfile(scenario, root / "test_scenario.py"))

    def _record(self, commit: CarriedCommit, selection: Selection) -> Path:
        helpers = [each for each in plugin_code(selection.root) if not Path(each[0]).name.startswith("test_")]
        tests = sorted(_test(name, selection) for name in selection.names)
        facts = self._builds, commit.sha, selection.file.read_bytes(), tests, helpers
        return self._stage.folder / "proofs" / f"{hashlib.sha256(ascii(facts).encode()).hexdigest()}.json"

    @cached_property
    def _builds(self) -> object:
        return binding_of(self._stage), self._plan.config, self._plan.baseline_config, self._plan.plugin


@contextmanager
def proving(stage: Stage, progress: Progress, plan: GatePlan | None = None) -> Iterator[Prover]:
    """Staging builds no environment while a conflict is open, so this does, for the time being."""
    if stage.carry.conflict and not stage.python.exists():
        try:
            layout_of(stage).build(progress)
        except (ProgramFailed, tomllib.TOMLDecodeError) as failure:
            progress(f"The environment does not build while the conflict is open ({failure})")
            shutil.rmtree(stage.venv, ignore_errors=True)
    with ExitStack() as cleanup:
        yield Prover(stage, plan or staged_plan(stage), progress, cleanup)


def prove(stage: Stage, commit: CarriedCommit, scenario: Path, progress: Progress) -> ProofResult:
    with proving(stage, progress) as prover:
        return prover.prove(commit, scenario)


def _unplayable(error: Exception) -> ProofResult:
    return ProofResult(Proof.NOT_PLAYED, f"The sandbox refused: {error}.")


def _remembered(record: Path) -> ProofResult | None:
    with suppress(BadInput):  # A damaged one only costs the time to play again.
        return load_record(record, ProofResult)
    return None


def _agrees(earlier: ProofResult, known: Mapping[Build, Play]) -> bool:
    def course(play: Play) -> tuple[str, ...] | None:
        return play.unreached if play.passed else None

    return all(course(play) == course(known[play.build]) for play in earlier.plays if play.build in known)


def _as_play(build: Build, outcomes: Mapping[str, Outcome], selection: Selection) -> Play:
    by_test = {_test(name, selection): outcome for name, outcome in outcomes.items()}
    unreached = tuple(test for test, outcome in by_test.items() if outcome.cause == Cause.UNREACHED)
    failures = {
        test: Failure(
            outcome.cause or Cause.SET_UP, _trimmed(outcome.detail, _LONGEST_OUTPUT // len(by_test))
        )
        for test, outcome in by_test.items()
        if not outcome.passed and test not in unreached
    }
    return Play(build, failures, unreached)


def _traced(play: Play, counts: Counts, commit: CarriedCommit, selection: Selection) -> Play:
    kinds = {n: p.kind for n, p in enumerate(counts.probes) if p.commit == short(commit.sha) and p.shows_use}
    ran = {
        _test(name, selection): {kinds[n] for n in hits if n in kinds} for name, hits in counts.hits.items()
    }
    lines = {n: counts.probes[n].path for n, kind in kinds.items() if kind == "line"}
    reached = {lines[n] for hits in counts.hits.values() for n in hits if n in lines}
    return replace(
        play,
        unreached_files=tuple(sorted(set(lines.values()) - reached)),
        unreached=tuple(test for test in ran if kinds and not ran[test]),
        only_loaded=tuple(test for test in ran if "line" in kinds.values() and ran[test] <= {"start-up"}),
    )


def _test(name: str, selection: Selection) -> str:
    """The name of the function, from that of the scenario."""
    return "test_" + name.split("/", len(selection.file.relative_to(selection.root).parts) + 1)[-1]


def _trimmed(output: str, longest: int) -> str:
    """The assertion comes first, and the log's last lines at the end."""
    text = "\n".join(line[:_LONGEST_LINE] for line in output.splitlines())
    return text if len(text) <= longest else f"{text[: longest * 2 // 3]}\n[...]\n{text[-longest // 3 :]}"
