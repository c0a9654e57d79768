import threading

import pytest
from tests.plugin.gateway.support import PLUGIN, page

CONFIG = {
    "agent": {"max_turns": 150},
    "approvals": {"mode": "manual", "timeout": 1200},
    "display": {"show_reasoning": False},
    # From 0.22 Hermes's hard stops are on, and would end a repetition before our rules have judged it.
    "tool_loop_guardrails": {"non_interactive_hard_stop_enabled": False},
}


@pytest.fixture(scope="module")
def sandbox_options():
    return {"plugins": [PLUGIN], "config": CONFIG}


@pytest.fixture(scope="module")
def shared_sandbox(shared_sandbox):
    shared_sandbox.offer_tool("find_page", page)
    return shared_sandbox


@pytest.fixture
def expected_faults():
    return False


@pytest.fixture
def bot(bot, expected_faults):
    """The plugin swallows its own exceptions, so each test also checks that there were none."""
    logged_before = len(bot.home.read("logs/agent.log"))
    yield bot
    logged = bot.home.read("logs/agent.log")[logged_before:]
    for sign in (
        () if expected_faults else ("belay: fault", "belay: this Hermes lacks", "callback belay raised")
    ):
        assert sign not in logged, logged[logged.index(sign) :][:3000]


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def sabotage(bot):
    """Needs the saboteur among the plugins. The test fails unless each fault that it orders does fire."""
    order, ordered = bot.home.path / "sabotage", set()

    def break_part(name):
        ordered.add(name)
        (bot.home.path / f"fired-{name}").unlink(missing_ok=True)
        order.write_text(name)

    yield break_part
    order.unlink(missing_ok=True)
    assert [name for name in ordered if name and not (bot.home.path / f"fired-{name}").exists()] == []
