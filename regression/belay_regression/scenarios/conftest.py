"""One gateway serves all these suites. Each scenario has threads of its own."""

import threading
from collections.abc import Iterator

import pytest

from belay_regression.errors import NeverHappened
from belay_regression.gate.job import Job
from belay_regression.model import say
from belay_regression.sandbox import Bot, Sandbox
from belay_regression.slack import ALICE, BOB, BOT, OTHER_BOT

# Where versions differ in a default, the scenarios ask for the same behaviour of all.
_CONFIG = {
    "agent": {"max_turns": 150},
    "approvals": {"mode": "manual", "timeout": 600},
    "display": {"show_reasoning": False},
}


@pytest.fixture(scope="session")
def shared_sandbox(job: Job) -> Iterator[Sandbox]:
    """If the gateway cannot boot or run a turn, every scenario fails at once with that reason."""
    plugins = [job.plan.plugin] if job.plan.plugin else []
    with Sandbox(job.hermes.python, config=_CONFIG, plugins=plugins, timeout=job.plan.timeout) as sandbox:
        # With the bots on the list, it is not the list that keeps them from being answered.
        sandbox.home.set_env(SLACK_ALLOWED_USERS=",".join(user.id for user in (ALICE, BOB, BOT, OTHER_BOT)))
        spare = {
            "provider": "custom",
            "model": "spare",
            "base_url": f"{sandbox.model_url}/v1",
            "api_key": "spare",
        }
        sandbox.home.configure({"fallback_providers": [spare]})
        sandbox.offer_tool("find_ticket", lambda arguments: f"Ticket 7: {arguments['query']}", via="mcp")
        sandbox.offer_tool("find_chapter", lambda arguments: f"The text of {arguments['query']}. " * 200)
        sandbox.offer_web_search(
            lambda query: [{"title": query, "url": "https://example.com/", "content": query}]
        )
        sandbox.start().dm("Are you there?", [say("Yes.")]).wait_idle()
        yield sandbox


@pytest.fixture
def bot(bot: Bot) -> Iterator[Bot]:
    """A turn that a failed scenario left running must not disturb the next one."""
    yield bot
    try:
        if bot.running:
            bot.wait_idle(timeout=20)
    except NeverHappened:
        bot.kill()


@pytest.fixture
def release(bot: Bot) -> Iterator[threading.Event]:
    """For `reply.after(release)`. It is set when the scenario ends, if not before."""
    event = threading.Event()
    yield event
    event.set()
