"""One stop and one start, looked at from several sides."""

from dataclasses import dataclass
from datetime import UTC, datetime
from subprocess import CompletedProcess

import pytest

from belay_regression.model import Conversation, say, use
from belay_regression.sandbox import Bot, Sandbox, Thread
from belay_regression.sandbox.gateway import CONSOLE_LOG
from belay_regression.scenarios.seen import own_answers
from belay_regression.slack import ALERTS_CHANNEL


@dataclass
class Restart:
    threads: list[Thread]
    exit_status: int
    shutdown_output: str
    files_when_stopped: set[str]
    cron_created: CompletedProcess[str]
    cron_model: Conversation


@pytest.fixture(scope="module")
def restart(shared_sandbox: Sandbox) -> Restart:
    bot = shared_sandbox.bot if shared_sandbox.bot.running else shared_sandbox.start()
    script = [use("terminal", command="echo $((6 * 7))"), say("Noted before the restart.")]
    threads = [bot.mention("Note this.", script), bot.dm("Note this.", script)]
    bot.wait_idle()
    earlier_output = bot.home.read(CONSOLE_LOG)
    status = bot.stop()
    output = bot.home.read(CONSOLE_LOG).removeprefix(earlier_output)
    files = {path.name for path in bot.home.path.iterdir()}
    # The scheduler looks once at the start and then only every minute, so the job is made due for the start.
    prompt, cron_model = shared_sandbox.cue("Write the morning report.", [say("The morning is quiet.")])
    now = datetime.now(UTC).isoformat(timespec="seconds")
    created = shared_sandbox.run("cron", "create", now, prompt, "--deliver", f"slack:{ALERTS_CHANNEL}")
    bot.start()
    return Restart(threads, status, output, files, created, cron_model)


def test_shutdown_is_clean(restart: Restart) -> None:
    """Hermes leaves its marker and removes its pid file. It reports a bare SIGTERM as status 1."""
    assert restart.exit_status in (0, 1)
    assert "Traceback" not in restart.shutdown_output
    assert ".clean_shutdown" in restart.files_when_stopped
    assert "gateway.pid" not in restart.files_when_stopped


def test_history_survives_a_restart(restart: Restart, bot: Bot) -> None:
    """In a channel thread, still with no mention, and in a direct message. Nothing is answered twice."""
    for thread in restart.threads:
        thread.wait_idle()
        assert [post.text for post in thread.posts] == ["Noted before the restart."]

        thread.reply("Do you remember?", [say("I do.")])

        assert thread.answer() == "I do."
        assert own_answers(thread.model.steps[0]) == ["Noted before the restart."]
        assert any(
            "42" in message.text for message in thread.model.steps[0].messages if message.role == "tool"
        )


def test_a_cron_job_delivers_to_its_channel(restart: Restart, bot: Bot) -> None:
    """Once, at the top of the channel."""
    assert restart.cron_created.returncode == 0, restart.cron_created.stdout + restart.cron_created.stderr

    def reports() -> list[str | None]:
        return [p.thread_ts for p in bot.slack.posts(ALERTS_CHANNEL) if "The morning is quiet." in p.text]

    assert bot.wait_until(reports, "the job's report") == [None]
    assert len(restart.cron_model.steps) == 1
