"""What a trial's runs show, in plain words, and no more than that."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from belay_upgrade.trial.runs import Reaction, Run
from belay_upgrade.trial.tasks import Kind

_ASK_FOR_A_CHECKPOINT = ("checkpoint", "reserve")
_NOTICED_SHARE, _NOTICED_COUNT = 0.2, 1
"""Everyday work is taxed when it gains more than both. A smaller gain may well be chance."""


class Recommendation(StrEnum):
    ENFORCE = "enforce"
    OBSERVE = "observe"
    UNCLEAR = "unclear"


class Advice(NamedTuple):
    recommendation: Recommendation
    sentences: list[str]


class _Pair(NamedTuple):
    without: Run
    with_it: Run


def advise(runs: Sequence[Run]) -> Advice:
    """Only pairs count: a run on both sides, which neither the cap nor an error has cut short."""
    pairs = _pairs(runs)
    everyday, long = ([pair for pair in pairs if pair.with_it.kind == kind] for kind in Kind)
    gains: dict[str, int] = defaultdict(int)
    for without, with_it in pairs:
        gains[with_it.name] += with_it.passed - without.passed
    worse = [name for name, gain in gains.items() if gain < 0]
    taxed = [figure for figure in ("posts", "steps") if _is_taxed(everyday, figure)]
    gave_up, ignores, about_notes = _about_notes([pair.with_it for pair in pairs])
    said = [*_about_everyday(everyday), *_about_long(long), *about_notes]
    if cut_short := [run for run in runs if not run.is_conclusive]:
        cause = "--max-calls" if any(run.was_capped for run in cut_short) else "errors of the provider"
        said.append(f"Left out, since {cause} cut them short: {len(cut_short)} of {len(runs)} runs.")
    against = [f"it did worse with the plugin at {', '.join(worse)}"] * bool(worse)
    against += [f"everyday work took clearly more {' and '.join(taxed)}"] * bool(taxed)
    against += ["it gave up after a note"] * gave_up
    if against:
        verdict = Recommendation.OBSERVE, f"Stay in observe, and read the threads: {'; '.join(against)}."
    elif lacking := _lacking(runs, pairs):
        verdict = Recommendation.UNCLEAR, f"No recommendation yet: {lacking}."
    elif ignores:
        verdict = (
            Recommendation.ENFORCE,
            "Enforce for the limits, but expect long work to wait for `continue`.",
        )
    elif sum(gains[name] for name in {pair.with_it.name for pair in long}) > 0:
        verdict = Recommendation.ENFORCE, "Enforce: more long work was finished, and no task went worse."
    else:
        verdict = Recommendation.ENFORCE, "Enforce: no task went worse with the plugin."
    once = ["Each task ran once, so a difference may be chance; --runs 3 shows the spread."]
    return Advice(verdict[0], [*said, verdict[1], *once * (0 < len(pairs) == len(gains))])


def _pairs(runs: Sequence[Run]) -> list[_Pair]:
    sides: dict[str, tuple[list[Run], list[Run]]] = defaultdict(lambda: ([], []))
    for run in runs:
        if run.is_conclusive:
            sides[run.name][run.plugin].append(run)
    return [_Pair(*pair) for both in sides.values() for pair in zip(*both, strict=False)]


def _lacking(runs: Sequence[Run], pairs: Sequence[_Pair]) -> str | None:
    if len({run.plugin for run in runs}) < 2:
        return "play the other side into the same --dir, and then use --report"
    if missing := sorted({run.name for run in runs} - {pair.with_it.name for pair in pairs}):
        return f"play these to their end on both sides: {', '.join(missing)}"
    if max(_sums(pairs, "passed")) * 2 < len(pairs):
        return "this model fails most tasks on both sides, so read the transcripts"
    if not any(pair.with_it.notes or pair.with_it.kind == Kind.LONG for pair in pairs):
        return "the plugin never had to step in, so play the long tasks too"
    return None


def _sums(pairs: Sequence[_Pair], figure: str) -> tuple[int, int]:
    without, with_it = (sum(getattr(pair[side], figure) or 0 for pair in pairs) for side in (0, 1))
    return without, with_it


def _is_taxed(pairs: Sequence[_Pair], figure: str) -> bool:
    """Only like work is compared: to finish takes more than to give up."""
    without, with_it = _sums([pair for pair in pairs if pair.without.passed == pair.with_it.passed], figure)
    return with_it - without > max(without * _NOTICED_SHARE, _NOTICED_COUNT)


def _passes(kind: str, pairs: Sequence[_Pair]) -> str:
    without, with_it = _sums(pairs, "passed")
    return f"{kind} tasks: {with_it} of {len(pairs)} passed with the plugin, and {without} without it."


def _about_everyday(pairs: Sequence[_Pair]) -> list[str]:
    if not pairs:
        return []
    figures = ["steps", "posts", "words"] + ["tokens"] * all(run.tokens for pair in pairs for run in pair)
    compared = ["{1:,} {2} against {0:,}".format(*_sums(pairs, figure), figure) for figure in figures]
    return [f"{_passes('Everyday', pairs)} With it they took {', '.join(compared)}."]


def _about_long(pairs: Sequence[_Pair]) -> list[str]:
    if not pairs:
        return []
    said = _passes("Long", pairs)
    if finished := [pair.with_it for pair in pairs if pair.with_it.passed]:
        steps, needed = sum(run.steps for run in finished), sum(run.steps_needed or 0 for run in finished)
        silence = max(run.longest_silence for run in finished)
        said += (
            f" With it, those took {steps} steps where {needed} are needed, and at most {silence} in silence."
        )
    return [said]


def _about_notes(runs: Sequence[Run]) -> tuple[bool, bool, list[str]]:
    """Returns whether the model gives up at a note, whether it ignores them, and the sentences."""
    said, stopping = [], (Reaction.ANSWERED, Reaction.REPORT_NOT_FOUND)
    quit_at = {
        run.name for run in runs if not run.passed and run.notes and run.notes[-1].reaction in stopping
    }
    if quit_at:
        said.append(
            f"This model gave up after a note, with the work undone, at: {', '.join(sorted(quit_at))}."
        )
    asked = [note.reaction for run in runs for note in run.notes if note.rule in _ASK_FOR_A_CHECKPOINT]
    written, ignored = asked.count(Reaction.CHECKPOINT), asked.count(Reaction.WENT_ON)
    ignores = ignored > len(asked) / 2
    if ignores or written > len(asked) / 2:
        verb = "ignores" if ignores else "follows"
        said.append(f"This model {verb} checkpoint notes: it wrote one after {written} of {len(asked)}.")
    elif runs and not asked:
        said.append("No checkpoint note came, so these runs do not show how the model takes one.")
    return bool(quit_at), ignores, said
