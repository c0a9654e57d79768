"""The command is SIGKILLed at every step of a cutover and of a rollback."""

import pytest
from tests.in_process import belay
from tests.upgrade.journey.world import BRISKLY, Chat, assert_killed, succeeded

from belay_regression.sandbox import Bot
from belay_upgrade.demo.scratch_install import NEW, OLD
from belay_upgrade.switch.steps import CUTOVER, ROLLBACK

CUTOVER_STEPS, ROLLBACK_STEPS = ([*map(str, plan)] for plan in (CUTOVER, ROLLBACK))


def kill(world, arguments, state, step, moment):
    """And checks that `status` then tells the truth."""
    assert_killed(world.upgrade(*arguments, killed=(step, moment)))
    result = world.look("status")
    status = result.json
    assert (result.code, status["state"], status["step"], status["under_way"]) == (1, state, step, False)
    assert status["checkout_commit"] == world.git("rev-parse", "HEAD")
    if step not in ("start", "verify"):  # in those, a gateway may be coming up at this very moment
        assert status["gateways"][0]["pid"] == world.pid
    assert "upgrade continue" in status["next"]


def blank_the_branch(world):
    """As a power cut does on ext4. `status` must still show the way on."""
    (world.checkout / ".git" / world.git("symbolic-ref", "HEAD")).write_bytes(b"")
    shown = belay("upgrade", "status", "--home", world.home).out
    assert "git cannot read it" in shown
    assert "upgrade continue" in shown


def test_a_cutover_and_a_rollback_that_are_killed_again_at_each_step_still_end_well(world):
    """Each step is done, not recorded, and so done again by the next command."""
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()

    kill(world, ["cutover", *BRISKLY], "cutting_over", CUTOVER_STEPS[0], "before")
    for step in CUTOVER_STEPS:
        kill(world, ["continue", "--yes"], "cutting_over", step, "after")
        if step == "switch_code":
            blank_the_branch(world)
    for verb in (["enable"], ["patches", "apply"]):
        assert "was cut short" in belay(*verb, "--home", world.home, "--yes").err
    succeeded(world.upgrade("continue", "--yes"), "live")

    world.assert_runs(NEW)
    kept = set(config.splitlines()) - {"_config_version: 30  # Leave this."}
    assert kept <= set(world.config.read_text().splitlines())
    chat.go_on()

    kill(world, ["rollback", "--yes"], "rolling_back", ROLLBACK_STEPS[0], "before")
    for step in ROLLBACK_STEPS:
        kill(world, ["continue", "--yes"], "rolling_back", step, "after")
        if step == "restore_code":
            blank_the_branch(world)
    succeeded(world.upgrade("continue", "--yes"), "rolled_back")

    world.assert_runs(OLD)
    assert world.config.read_text() == config
    chat.go_on()


@pytest.mark.slow
@pytest.mark.parametrize("step", CUTOVER_STEPS)
def test_a_killed_cutover_can_be_rolled_back(world, step):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()
    kill(world, ["cutover", *BRISKLY], "cutting_over", step, "after")

    world.rollback()

    world.assert_runs(OLD)
    assert world.config.read_text() == config
    chat.go_on()


@pytest.mark.slow
def test_a_killed_rollback_can_be_begun_again(world):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()
    world.cutover()
    chat.go_on()

    for step in ROLLBACK_STEPS:
        kill(world, ["rollback", "--yes"], "rolling_back", step, "after")
    world.rollback()

    world.assert_runs(OLD)
    assert world.config.read_text() == config
    chat.go_on()


def boot_after_a_cut(world, verb, step, moment):
    """The gateway is started as a service manager would, and no command is run."""
    assert_killed(world.upgrade(verb, "--yes", killed=(step, moment)))
    world.start_by_hand()
    world.assert_runs(OLD)
    assert world.status["state"] == "rolled_back"
    assert not [*world.checkout.rglob("_hermes_belay_repair*")]


@pytest.mark.parametrize(
    ("verb", "step"),
    [
        pytest.param(verb, step, marks=[] if step == "switch_code" else pytest.mark.slow)
        for verb, steps in (("cutover", CUTOVER_STEPS[5:9]), ("rollback", ROLLBACK_STEPS[2:8]))
        for step in steps
    ],
)
def test_the_next_start_after_a_cut_brings_up_the_old_release(world, verb, step):
    chat, config = Chat(world.bot, Bot.mention), world.config.read_text()
    if verb == "rollback":
        world.cutover()
        chat.go_on()

    boot_after_a_cut(world, verb, step, "after")

    assert world.config.read_text() == config
    chat.go_on()
