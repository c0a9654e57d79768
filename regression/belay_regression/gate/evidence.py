"""Compares what the probes counted on both builds, and gives each carried commit one finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from belay_regression.gate.plan import BASELINE, CANDIDATE, GatePlan, TracedCommit
from belay_regression.gate.tracing import Counts, Probe
from belay_regression.gate.verdict import Change, Evidence, Finding, ScenarioResult
from belay_regression.guest.belay_tracer import (
    COROUTINE,
    EMPTY,
    MAPPING,
    NUMBER,
    OBJECT,
    RAISED,
    RAN,
    SEQUENCE,
    TEXT,
    TIMED,
)

_BUGS = {"TypeError", "AttributeError", "NameError", "UnboundLocalError"}
_LIKELY_BUGS = _BUGS | {"ImportError", "ModuleNotFoundError", "KeyError", "IndexError"}
_KINDS = {
    NUMBER: "a number or True",
    TEXT: "text",
    SEQUENCE: "a sequence",
    MAPPING: "a mapping",
    OBJECT: "an object",
}
_FACTOR, _STEADY_FACTOR, _LEAST_DIFFERENCE, _LEAST_SHARE = 3, 1.8, 8, 0.2
_EVEN_SHARE = 0.6


@dataclass
class Tally:
    """The sum of the probes that stand for the same code."""

    probes: list[Probe] = field(default_factory=list)
    total: Counter[int] = field(default_factory=Counter)
    untimed: Counter[str] = field(default_factory=Counter)
    """Its runs outside any timer, by scenario."""
    entries: Counter[str] = field(default_factory=Counter)
    """How often the function around it was called, by scenario."""
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def ran(self) -> int:
        return self.total[RAN]

    @property
    def is_timed(self) -> bool:
        return 0 < self.ran == self.total[TIMED]

    @property
    def kinds(self) -> list[str]:
        return [name for kind, name in _KINDS.items() if self.total[kind]]

    @property
    def mostly_raises(self) -> bool:
        return 0 < self.ran <= 2 * self.total[RAISED]


Tallies = dict[tuple[str, ...], Tally]


def weigh(
    plan: GatePlan, results: Sequence[ScenarioResult], counts: Mapping[str, Counts]
) -> tuple[list[ScenarioResult], list[Finding]]:
    """Returns the results, in which each failure names the commits that ran in it, and the findings."""
    if not plan.commits:
        return list(results), []
    old, new = counts.get(BASELINE, Counts()), counts[CANDIDATE]
    # What the old build did on its way to a failure, or where the new one is known to fail, sets no standard.
    played = [result for result in results if result.name in new.hits]
    standard = {
        r.name
        for r in played
        if r.change != Change.FIXED and (r.candidate.passed or not r.candidate.declared)
    }
    old = replace(old, hits={name: hits for name, hits in old.hits.items() if name in standard})
    alike = [r.name for r in played if r.baseline and r.name in old.hits and r.change != Change.REGRESSED]
    findings = []
    for commit in plan.commits:
        evidence, reason, probes = _judge(commit, *_tallies(commit.sha, old, new), alike)
        if plan.only:
            reason = reason.replace("No scenario", "None of the selected scenarios")
        facts = commit.sha, commit.subject, commit.status, tuple(commit.warnings)
        findings.append(Finding(*facts, evidence, reason, _places(probes), plan.waivers.get(commit.name, "")))
    return [replace(result, commits=_suspects(result, new, findings)) for result in results], findings


def _tallies(commit: str, old: Counts, new: Counts) -> tuple[Tallies, Tallies]:
    """Code is matched by its text, since files move, and by its function too if that has kept its name."""

    def key(probe: Probe) -> tuple[str, ...]:
        return probe.kind, probe.name, probe.text, probe.function

    own = [{n: probe for n, probe in enumerate(side.probes) if probe.commit == commit} for side in (old, new)]
    moved = {each[:-1] for each in set(map(key, own[0].values())) ^ set(map(key, own[1].values()))}
    tallies: tuple[Tallies, Tallies] = {}, {}
    for side, probes, found in zip((old, new), own, tallies, strict=True):
        for number, probe in probes.items():
            tally = found.setdefault(key(probe)[:-1] if key(probe)[:-1] in moved else key(probe), Tally())
            tally.probes.append(probe)
            for scenario, hits in side.hits.items():
                if row := hits.get(number):
                    tally.total.update(dict(enumerate(row)))
                    tally.untimed[scenario] += row[RAN] - row[TIMED]
                    tally.errors |= side.errors.get(number, {}) if row[RAISED] else {}
                if probe.entry is not None and probe.entry in hits:
                    tally.entries[scenario] += hits[probe.entry][RAN]
    return tallies


def _judge(
    commit: TracedCommit, old: Tallies, new: Tallies, alike: Sequence[str]
) -> tuple[Evidence | None, str, list[Probe]]:
    if commit.candidate is None:
        return None, "The new build does not have it as a commit.", []
    if untraced := [
        p for tally in (*new.values(), *old.values()) for p in tally.probes if p.kind == "untraced"
    ]:
        return (
            Evidence.UNREACHED,
            f"{untraced[0].path} cannot be traced: it does not compile with probes.",
            untraced,
        )
    pairs = [(old.get(key, Tally()), after) for key, after in new.items()]
    pairs += [(before, Tally()) for before in _lost(old, new)] if commit.candidate else []
    signs: list[Callable[[Tally, Tally], str | None]] = [
        lambda before, after: _raises(before, after, is_new=commit.baseline is None),
        _not_awaited,
        _stopped,
        _gives_something_else,
        lambda before, after: _runs_more_or_less(before, after, alike),
    ]
    for sign in signs:
        if found := [
            (why, (after.probes or before.probes)) for before, after in pairs if (why := sign(before, after))
        ]:
            return Evidence.CHANGED, found[0][0], [probe for _, probes in found for probe in probes]
    ran_before = any(tally.ran and tally.probes[0].shows_use for tally in old.values())
    return _unchanged(commit, list(new.values()), ran_before=ran_before)


def _lost(old: Tallies, new: Tallies) -> Iterator[Tally]:
    """Code with no counterpart may be rewritten or renamed. It is lost if nothing runs in its place."""
    used = {key: tally.probes[0] for key, tally in new.items() if tally.ran and tally.probes[0].shows_use}
    renamed = any(probe.kind == "name" and key not in old for key, probe in used.items())
    for key, tally in old.items():
        if key not in new and (not renamed if tally.probes[0].kind == "name" else not used):
            yield tally


def _raises(before: Tally, after: Tally, *, is_new: bool) -> str | None:
    """A line may pass on what a scenario provokes, such as a provider's error. That is rare and no bug."""
    for kind, message in after.errors.items():
        always = after.mostly_raises
        broken = always and kind in _BUGS if is_new else always or kind in _LIKELY_BUGS
        if broken and kind not in before.errors and not before.mostly_raises:
            return f"It now raises {kind} in {after.total[RAISED]} of {_times(after.ran, 'run')}: {message}"
    return None


def _not_awaited(before: Tally, after: Tally) -> str | None:
    is_new = after.total[COROUTINE] and not before.total[COROUTINE]
    if is_new and (before.ran or after.probes[0].result == "dropped"):
        return f"{after.probes[0].name}() is now a coroutine, and the call is not awaited."
    return None


def _stopped(before: Tally, after: Tally) -> str | None:
    if not before.ran or after.ran or not before.probes[0].shows_use:
        return None
    if before.is_timed and after.entries:  # The timer still goes round; this branch's time may not have come.
        return None
    probe, times = (after.probes or before.probes)[0], _times(before.ran)
    if probe.kind in ("name", "file"):
        return f"{probe.name} was read {times} on the old build, and is never read on the new."
    reason = f"It ran {times} on the old build, and never on the new"
    if not (probe.function and after.probes):
        return f"{reason}."
    if after.entries:
        return f"{reason}, though {probe.function}() is still called."
    return f"{reason}: no scenario calls {probe.function}() any more."


def _gives_something_else(before: Tally, after: Tally) -> str | None:
    if not (before.ran and after.ran):
        return None
    probe, gave = after.probes[0], before.ran - before.total[EMPTY]
    was = f"in {gave} of {_times(before.ran, 'run')}"
    if probe.kind == "call" and after.total[EMPTY] == after.ran and 2 * gave >= before.ran:
        return f"{probe.name}() gave a value {was}, and now always gives None or False."
    if probe.result == "used" and before.kinds and after.kinds and set(before.kinds).isdisjoint(after.kinds):
        return f"{probe.name}() gave {before.kinds[0]}, and now gives {after.kinds[0]}."
    if before.is_timed:  # A timer's conditions are mostly about how long something has taken.
        return None
    if probe.kind == "condition" and after.total[EMPTY] == after.ran and gave:
        return f"The condition held {was}, and now never does."
    if probe.kind == "condition" and not after.total[EMPTY] and 2 * gave < before.ran:
        return f"The condition held {was}, and now always does."
    return None


def _runs_more_or_less(before: Tally, after: Tally, alike: Sequence[str]) -> str | None:
    """It takes about twice or half the runs in most scenarios, or a much greater change in fewer.

    A rare branch that is taken a little more often is the commit coping with the new build, and is no sign.
    Runs on a timer do not count, since they measure the machine.
    """
    if not (before.probes and after.ran and after.probes[0].kind == "line"):
        return None
    runs = [(before.untimed[name], after.untimed[name]) for name in alike]
    shared = [(old, new) for old, new in runs if old and new]
    then, now = (sum(pair[side] for pair in runs) for side in (0, 1))
    old_calls, calls = (sum(tally.entries[name] for name in alike) for tally in (before, after))
    expected, found = (sum(pair[side] for pair in shared) for side in (0, 1))
    if old_calls and calls and not _apart(then / old_calls * calls, now, _STEADY_FACTOR):
        # Its function is called more or less often. A timer in another thread never does that so evenly.
        ratios = Counter(new / old if old else 0 for old, new in runs if old or new)
        usual = max((count for ratio, count in ratios.items() if ratio not in (0, 1)), default=0)
        is_sign = usual >= _EVEN_SHARE * ratios.total() and _apart(expected, found, _STEADY_FACTOR)
    else:
        agreeing = sum(new > old if now > then else new < old for old, new in shared)
        is_steady = 2 * agreeing > len(shared) and _apart(expected, found, _STEADY_FACTOR)
        is_great = _apart(then, now, _FACTOR) and abs(now - then) >= _LEAST_SHARE * max(old_calls, calls)
        is_sign = is_steady or is_great
    if is_sign:
        return f"It ran {_times(then)} on the old build, and {_times(now)} on the new, in the same scenarios."
    return None


def _apart(then: float, now: float, factor: float) -> bool:
    return max(then, now) >= factor * min(then, now) and abs(now - then) >= _LEAST_DIFFERENCE


def _unchanged(
    commit: TracedCommit, tallies: list[Tally], *, ran_before: bool
) -> tuple[Evidence, str, list[Probe]]:
    watched = [tally for tally in tallies if tally.probes[0].shows_use]
    ran = [probe for tally in watched if tally.ran for probe in tally.probes]
    idle = [probe for tally in watched if not tally.ran for probe in tally.probes]
    if not ran:
        if not commit.candidate:
            return (
                Evidence.UNREACHED,
                "It only removes lines or changes tests, or a later commit rewrote it.",
                [],
            )
        others = [probe for tally in tallies for probe in tally.probes]
        return (
            Evidence.UNREACHED,
            "No scenario reaches it on either build."
            if idle or others
            else "It changes only comments or docstrings.",
            idle or others,
        )
    lines, idle_lines = ({(p.path, p.line) for p in probes} for probes in (ran, idle))
    if all(probe.kind in ("name", "file") for probe in ran):
        reason = f"{', '.join(dict.fromkeys(probe.name for probe in ran))} is read"
    else:
        reason = f"{len(lines)} of {_times(len(lines | idle_lines), 'statement')} ran"
    reason += (
        " on both builds." if ran_before else " on the new build; the old one gives nothing to compare with."
    )
    if failing := next((tally for tally in tallies if tally.mostly_raises and tally.errors), None):
        reason += f" {_places(failing.probes)[0]} mostly raises {next(iter(failing.errors))}."
    return Evidence.RUNS, reason, ran


def _suspects(result: ScenarioResult, new: Counts, findings: Sequence[Finding]) -> tuple[str, ...]:
    """First comes a commit whose text is in the failed assertion, then one that runs in few scenarios."""
    if result.candidate.passed:
        return ()
    hits = new.hits.get(result.name, {})
    assertion = "\n".join(re.findall(r"^E .*", result.candidate.detail, re.MULTILINE))
    ranks = defaultdict[str, list[tuple[bool, int]]](list)
    for number in hits:
        if (probe := new.probes[number]).shows_use:
            quoted = any(text in assertion for _, text in re.findall(r"""(["'])(.{4,}?)\1""", probe.text))
            ranks[probe.commit].append((not quoted, sum(number in each for each in new.hits.values())))
    subjects = {finding.sha: finding.subject for finding in findings}
    return tuple(f"{sha} {subjects[sha]}" for sha in sorted(ranks, key=lambda sha: min(ranks[sha])))


def _places(probes: Iterable[Probe]) -> tuple[str, ...]:
    spans: list[tuple[str, int, int]] = []
    for path, line in sorted({(probe.path, probe.line) for probe in probes}):
        joins = spans and spans[-1][0] == path and spans[-1][2] + 1 == line
        spans.append((path, spans.pop()[1] if joins else line, line))
    return tuple(f"{path}:{first}" + (f"-{last}" if last > first else "") for path, first, last in spans)


def _times(count: int, noun: str = "time") -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
