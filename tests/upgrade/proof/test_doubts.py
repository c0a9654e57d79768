"""A scenario that holds does not prove a commit of which a part is in doubt."""

import pytest

from belay_regression.gate import Proof
from belay_upgrade.carry.checks.names import abandoned_idioms
from belay_upgrade.proof import Build, Play, ProofResult
from belay_upgrade.proof.doubts import in_the_light_of

OPENING = "self._conn = sqlite3.connect(self.db_path)\n"
(IDIOM,) = abandoned_idioms(OPENING * 2, "", OPENING)
DEAD = "cron/jobs.py:12: `tick` has lost its callers"


def holding(*unreached_files, proof=Proof.PROVEN):
    plays = [
        Play(Build.NEW_WITH),
        Play(Build.NEW_WITH, unreached_files=unreached_files),
        Play(Build.NEW_WITHOUT),
    ]
    return ProofResult(proof, "It holds.", plays)


@pytest.mark.parametrize(
    ("warnings", "unreached", "proof", "reason"),
    [
        ([], [], "proven", "It holds."),
        ([DEAD], [], "proven", "It holds."),
        ([DEAD], ["cli.py"], "proven", "It holds. It does not reach what the commit changes in cli.py."),
        ([], "abcde", "proven", "in a, b, c and 2 more."),
        ([DEAD], ["cron/jobs.py"], "proves nothing", "does not answer the warning about cron/jobs.py."),
        ([f"hermes_state.py: {IDIOM}"], [], "proves nothing", "the warning about hermes_state.py."),
    ],
)
def test_a_warning_stands_unless_the_scenario_answers_it(warnings, unreached, proof, reason):
    result = in_the_light_of("", warnings, holding(*unreached))
    assert (result.proof, result.reason[-len(reason) :]) == (proof, reason)


def test_no_doubt_hides_that_a_commit_is_broken():
    broken = holding("cron/jobs.py", proof=Proof.BROKEN)
    assert in_the_light_of("a test fails", [DEAD], broken) == broken
