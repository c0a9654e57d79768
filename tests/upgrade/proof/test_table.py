"""Which builds are played, and what is concluded, for each way that the plays can go."""

import itertools

import pytest

from belay_regression.gate import Cause
from belay_upgrade.proof import Build, Play
from belay_upgrade.proof.table import CannotPlay, Failure, Table

FAILURES = {
    "F": Failure(Cause.ASSERTION, "test_a.py:7: in test_a\nE assert 'refused'"),
    "G": Failure(Cause.ASSERTION, "test_a.py:5: in test_a\nE assert 'Done.'"),
    "W": Failure(Cause.WAIT, "waited 120 s"),
    "E": Failure(Cause.ERROR, "OSError"),
    "B": Failure(Cause.SET_UP, "the gateway exited with 1"),
}


def decide(old, new, without, old_without, *, on_old=True, on_new=True):
    """Each letter is one play, and the last repeats. `P`, `U` (unreached) and `L` (only loaded) pass."""
    old, new, without, old_without = (
        itertools.chain(each, itertools.cycle(each[-1:])) for each in (old, new, without, old_without)
    )
    courses = dict(zip(Build, (old, new, without, old_without, without, old_without), strict=True))

    def play(build):
        if (letter := next(courses[build])) == "X":
            raise CannotPlay("A later commit builds on it.")
        failures = {"test_a": FAILURES[letter]} if letter in FAILURES else {}
        return Play(build, failures, ("test_a",) * (letter == "U"), ("test_a",) * (letter == "L"))

    return Table(lambda builds: [play(each) for each in builds], on_old=on_old, on_new=on_new).decide()


@pytest.mark.parametrize(
    ("courses", "proof", "plays", "reason"),
    [
        ("P,P,F,", "proven", 7, "on both builds"),
        ("P,F,,", "broken", 3, "fails on the new one"),
        ("P,W,,", "broken", 3, "fails on the new one"),
        ("P,B,F,", "broken", 4, "does not start with it"),
        ("P,P,P,F", "superseded", 10, "passes it without"),
        ("P,U,P,F", "superseded", 10, "passes it without"),
        ("P,P,P,P", "proves nothing", 4, "on both builds"),
        ("F,,,", "scenario wrong", 1, "fails on the old build"),
        ("U,,,", "scenario wrong", 1, "runs no line"),
        ("P,U,F,", "proves nothing", 3, "runs no line"),
        ("P,L,F,", "proves nothing", 5, "none of its functions"),
        ("P,P,W,", "proves nothing", 3, "a wait ran out"),
        ("P,P,E,", "proves nothing", 3, "an error"),
        ("P,P,P,W", "proves nothing", 4, "a wait ran out"),
        ("P,P,FP,", "proves nothing", 5, "source text"),
        ("P,P,P,FP", "proves nothing", 7, "source text"),
        ("P,P,FFP,", "scenario wrong", 7, "flaky"),
        ("P,P,FG,", "scenario wrong", 5, "flaky"),
        ("P,P,FFW,", "scenario wrong", 7, "flaky"),
        ("P,PPF,F,", "scenario wrong", 7, "flaky"),
        ("P,FP,,", "scenario wrong", 3, "flaky"),
        ("P,P,PF,F", "scenario wrong", 7, "flaky"),
        ("B,,,", "could not be played", 1, "on the old build"),
        ("P,B,B,", "could not be played", 3, "no gateway started"),
        ("P,BP,F,", "could not be played", 4, "no gateway started"),
        ("P,P,B,", "could not be played", 3, "no gateway started"),
        ("P,P,FFB,", "could not be played", 7, "no gateway started"),
        ("P,P,X,", "could not be played", 2, "builds on it"),
    ],
)
def test_a_commit_that_both_builds_have(courses, proof, plays, reason):
    result = decide(*courses.split(","))

    assert (result.proof, len(result.plays)) == (proof, plays)
    assert reason in result.reason


@pytest.mark.parametrize(
    ("courses", "proof"),
    [
        ("P,,P,F", "superseded"),
        ("P,,F,", "broken"),
        ("P,,P,P", "proves nothing"),
        ("P,,B,", "could not be played"),
    ],
)
def test_a_commit_that_the_stage_leaves_out(courses, proof):
    assert decide(*courses.split(","), on_new=False).proof == proof


@pytest.mark.parametrize(
    ("courses", "proof"), [(",P,F,", "proven"), (",F,,", "scenario wrong"), (",P,P,", "proves nothing")]
)
def test_a_commit_that_the_old_build_lacks(courses, proof):
    assert decide(*courses.split(","), on_old=False).proof == proof


def test_the_feedback_has_each_play_and_each_failure_once():
    feedback = decide("P", "F", "", "").feedback

    assert feedback.count("On the new build: failed.") == 2
    assert feedback.count("E assert 'refused'") == 1
