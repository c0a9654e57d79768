"""Shows what the policy would have done."""

from collections.abc import Sequence

from belay_cli import output
from belay_cli.output import counted
from hermes_belay.insight.what_if import ReplayedRun, refusal_rates
from hermes_belay.policy.ladder import Action
from hermes_belay.policy.rules import IN_ORDER_OF_PRIORITY

_LISTED = 20


def show_replay(runs: Sequence[ReplayedRun], noun: str) -> None:
    affected = [run for run in runs if run.interventions]
    output.say(f"The policy would have stepped into {len(affected):,} of {counted(len(runs), noun)}.")
    if affected:
        _show_rules(affected, noun)
        _show_runs(affected, noun)
    for label, rate in refusal_rates(runs).items():
        share = f"{rate['refused']:,} of {counted(rate['runs'], f'{label} run')}"
        output.say(
            f"dead_end or no_progress refused a call in {share} ({rate['refused'] / rate['runs']:.2%})."
        )
    output.say("A replay has no judge, which allows repetition that people asked for in any language.")
    output.say("Next: try other values with --set KEY=VALUE; --json has every step.")


def _show_rules(runs: Sequence[ReplayedRun], noun: str) -> None:
    names = [rule.name for rule in IN_ORDER_OF_PRIORITY]
    rows = [[name, *(sum(run.had([name], [action]) for run in runs) for action in Action)] for name in names]
    output.print_table(
        ["Rule", "Advised", "Refused", "Ended"],
        [row for row in rows if any(row[1:])],
        f"{noun.title()}s by rule",
    )


def _show_runs(runs: Sequence[ReplayedRun], noun: str) -> None:
    def severity(run: ReplayedRun) -> tuple[int, int]:
        return max(list(Action).index(each.action) for each in run.interventions), run.steps

    worst = sorted(runs, key=severity, reverse=True)[:_LISTED]
    rows = [[run.id, run.steps, _first_of_each_kind(run)] for run in worst]
    title = f"The {len(worst)} most affected" if len(runs) > _LISTED else f"{noun.title()}s affected"
    output.print_table([noun.title(), "Steps", "First at step"], rows, title)


def _first_of_each_kind(run: ReplayedRun) -> str:
    first: dict[str, int] = {}
    for each in run.interventions:
        first.setdefault(f"{each.rule} {each.action}", each.step)
    return ", ".join(f"{step} {kind}" for kind, step in first.items())
