"""The command is SIGKILLed at every step of a cutover and of a rollback."""

import pytest
from tests.upgrade.journey.world import BRISKLY, Chat, succeeded, was_killed

from belay_regression.sandbox import Bot
from belay_upgrade.demo.upstream import NEW, OLD
from belay_upgrade.switch.steps import CUTOVER, ROLLBACK

IN_EVERY_RUN = {("switch_code", "after"), ("rekey_threads", "before"), ("restore_environment", "after")}


def moments(plan):
    """Dying before a step leaves the same files as dying after the one before. So going on `after` and
    going back `before` tries both ways out of every state."""
    points = [(step.__name__, moment) for step in plan for moment in ("before", "after")]
    return [pytest.param(*point, marks=() if point in IN_EVERY_RUN else pytest.mark.slow) for point in points]


def assert_status_tells_the_truth(world, state, step):
    result = world.look("status")
    status = result.json
    assert (result.code, status["state"], status["step"], status["under_way"]) == (1, state, step, False)
    assert status["checkout_commit"] == world.git("rev-parse", "HEAD")
    if step not in ("start", "verify"):  # in those, a gateway may be coming up at this very moment
        assert status["gateways"][0]["pid"] == world.pid
    assert "upgrade continue" in status["next"]


@pytest.mark.parametrize(("step", "moment"), moments(CUTOVER))
def test_a_killed_cutover(world, step, moment):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()

    assert was_killed(world.upgrade("cutover", *BRISKLY, killed=(step, moment)))

    assert_status_tells_the_truth(world, "cutting_over", step)
    if moment == "after":
        succeeded(world.upgrade("continue", "--yes"), "live")
        world.assert_runs(NEW)
        kept = set(config.splitlines()) - {"_config_version: 30  # Leave this."}
        assert kept <= set(world.config.read_text().splitlines())
    else:
        world.rollback()
        world.assert_runs(OLD)
        assert world.config.read_text() == config
    chat.go_on()


@pytest.mark.parametrize(("step", "moment"), moments(ROLLBACK))
def test_a_killed_rollback(world, step, moment):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()
    world.cutover()
    chat.go_on()

    assert was_killed(world.upgrade("rollback", "--yes", killed=(step, moment)))

    assert_status_tells_the_truth(world, "rolling_back", step)
    succeeded(world.upgrade("continue" if moment == "after" else "rollback", "--yes"), "rolled_back")
    world.assert_runs(OLD)
    assert world.config.read_text() == config
    chat.go_on()
