"""Plays a few scenarios again and again, on either build as it is or with some files replaced."""

import json
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from belay_regression.gate.batches import Batch, Job, list_batch, run_batch
from belay_regression.gate.plan import CANDIDATE, GatePlan
from belay_regression.gate.reuse import Results
from belay_regression.gate.runner import builds_of, scratch_folder
from belay_regression.gate.tracing import Trace
from belay_regression.gate.twin import Files, make_twin, replace_files, strays_in
from belay_regression.gate.verdict import Cause, Outcome, Scenario, Status
from belay_regression.guest import GUEST
from belay_regression.hermes import Hermes


@dataclass(frozen=True)
class Selection:
    root: Path
    """The folder of scenarios, which may have a conftest.py."""
    file: Path
    names: Sequence[str] = ()


class Bench:
    """Each build gets at most two twins, when they are first needed: one is traced, and one is altered.

    So a build without a commit costs only the writing of that commit's files.
    """

    def __init__(self, plan: GatePlan, scratch: Path, candidate_files: Files) -> None:
        self.scratch = scratch
        self.cancel = threading.Event()
        self._plan, self._candidate_files = plan, candidate_files
        self._builds = builds_of(plan)
        self._traced: dict[str, tuple[Hermes, Trace]] = {}
        self._alterable: dict[str, Hermes] = {}

    def scenarios_in(self, selection: Selection) -> list[Scenario]:
        """Raises `BadInput` if the file cannot be loaded."""
        job = Job.of(self._plan, self._builds, CANDIDATE)
        return list_batch(Batch(selection.root, (selection.file,)), job, self.scratch)

    def play(self, selection: Selection, side: str) -> Results:
        if side not in self._traced:
            twin = self._twin(side)
            lines = {commit.sha: getattr(commit, side) or {} for commit in self._plan.commits}
            self._traced[side] = twin, Trace.install(twin, lines)
        return self._play(selection, side, *self._traced[side])

    def play_altered(self, selection: Selection, side: str, files: Files, *, decoy: bool = False) -> Results:
        """With `decoy`, the Python files keep their text, and only Hermes's own processes run the other."""
        if side not in self._alterable:
            self._alterable[side] = self._twin(side)
        twin = self._alterable[side]
        before = {path: file.read_bytes() if (file := twin.root / path).is_file() else None for path in files}
        hidden = {path: files[path] for path in files if decoy and path.endswith(".py") and before[path]}
        try:
            replace_files(twin.root, {path: files[path] for path in files if path not in hidden})
            _set_decoy(twin, hidden)
            return self._play(selection, side, twin, None)
        finally:
            replace_files(twin.root, before)

    def _twin(self, side: str) -> Hermes:
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.scratch))
        return make_twin(self._builds[side], folder, self._candidate_files if side == CANDIDATE else None)

    def _play(self, selection: Selection, side: str, twin: Hermes, trace: Trace | None) -> Results:
        # With no commits in the plan, `reaches` fails nothing. The counts say what ran.
        plan = replace(self._plan, only=selection.names, commits=(), waivers={})
        job = replace(Job.of(plan, {**self._builds, side: twin}, side), trace=trace)
        batch = Batch(selection.root, (selection.file,))
        results = run_batch(batch, job, self.scratch, self.cancel, lambda name, outcome: None)
        trouble = "Its process ended without running this scenario."
        if strays := strays_in(twin):
            trouble, results = f"The gateway ran other code than this build's: {strays[0]}", Results({})
        lost = Outcome(Status.FAIL, detail=trouble, cause=Cause.SET_UP)
        return replace(results, outcomes={name: results.outcomes.get(name, lost) for name in selection.names})


@contextmanager
def open_bench(plan: GatePlan, candidate_files: Files) -> Iterator[Bench]:
    """The candidate has `candidate_files` in place of those in its folder."""
    with scratch_folder() as scratch:
        yield Bench(plan, scratch, candidate_files)


def _set_decoy(twin: Hermes, files: Files) -> None:
    folder = twin.root.parent / "decoy"
    replace_files(folder, {path: content or b"" for path, content in files.items()})
    sources = {str(twin.root / path): str(folder / path) for path in files}
    (site_packages,) = twin.python.parent.parent.glob("lib/*/site-packages")
    shutil.copy(GUEST / "belay_decoy.py", site_packages)
    (site_packages / "belay_decoy.json").write_text(json.dumps({"root": str(twin.root), "sources": sources}))
    (site_packages / "belay_decoy.pth").write_text("import belay_decoy; belay_decoy.start()\n")
