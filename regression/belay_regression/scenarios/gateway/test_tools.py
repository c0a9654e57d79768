"""The model can do real work."""

import pytest

from belay_regression.hermes import Hermes
from belay_regression.model import ApiMode, provider_config, say, together, use
from belay_regression.sandbox import Bot

_CORE_TOOLS = {"terminal", "process", "read_file", "write_file", "patch", "search_files", "execute_code"}
_AGENT_TOOLS = {"todo", "memory", "session_search", "delegate_task", "cronjob", "clarify", "skill_view"}
_DEFERRED = {"process", "todo", "session_search", "cronjob"}
"""From 0.22 the model finds these through `tool_search`."""


def test_the_model_gets_its_instructions_and_tools(bot: Bot, hermes: Hermes) -> None:
    """The operator's SOUL.md, the fact that this is Slack, and the standard tools."""
    (bot.home.path / "SOUL.md").write_text("You are the release assistant of the Example team.\n")

    thread = bot.mention("Who are you?", [say("The release assistant.")])

    thread.wait_idle()
    (call,) = thread.model.steps
    assert "release assistant of the Example team" in call.system
    assert "Slack" in call.system
    assert (_CORE_TOOLS | _AGENT_TOOLS) - set(call.tools) <= (_DEFERRED if hermes.at_least("0.22") else set())


def test_files_can_be_written_changed_read_and_run(bot: Bot) -> None:
    """The calls of a batch each get their own result, in order."""
    path = str(bot.sandbox.workdir / "greeting.txt")
    script = [
        use("write_file", path=path, content="hello world\n"),
        use("patch", mode="replace", path=path, old_string="world", new_string="team"),
        together(use("read_file", path=path), use("search_files", pattern="hello t", path=path)),
        together(use("terminal", command=f"tr a-z A-Z < {path}"), use("terminal", command="exit 3")),
        say("Done."),
    ]

    thread = bot.mention("Write a greeting.", script)

    assert thread.answer() == "Done."
    read, found = thread.model.steps[3].results
    shouted, failed = thread.model.steps[4].results
    assert "hello team" in read
    assert "greeting.txt" in found
    assert "HELLO TEAM" in shouted
    assert '"exit_code": 3' in failed


@pytest.mark.needs("mcp")
def test_an_mcp_tool_can_be_called(bot: Bot, hermes: Hermes) -> None:
    """Through a stdio server in the config."""
    name = "mcp__sandbox__find_ticket" if hermes.at_least("0.19.0") else "mcp_sandbox_find_ticket"

    thread = bot.mention("Find the ticket.", [use(name, query="outage"), say("Found it.")])

    assert thread.answer() == "Found it."
    assert "Ticket 7: outage" in thread.model.steps[1].results[0]


def test_a_script_can_call_tools(bot: Bot) -> None:
    """Through `execute_code`."""
    bot.configure({"approvals": {"mode": "off"}})
    code = "from hermes_tools import terminal\nprint(terminal('echo $((6 * 7))')['output'], 'it is')"

    thread = bot.mention("Compute.", [use("execute_code", code=code), say("Computed.")])

    assert thread.answer() == "Computed."
    assert "42 it is" in thread.model.steps[1].results[0]


def test_a_command_is_limited_in_time_and_output(bot: Bot) -> None:
    """Otherwise one command hangs the thread or fills the context."""
    script = [
        use("terminal", command="sleep 15; echo woke-$((1 + 1))", timeout=1),
        use("terminal", command="seq 200000"),
    ]

    thread = bot.mention("Run these.", [*script, say("Both ended.")])

    assert thread.answer() == "Both ended."
    (slow,), (long,) = (step.results for step in thread.model.steps[1:])
    assert "timed out" in slow
    assert "woke-2" not in slow
    assert len(long) < 200_000


def test_the_web_can_be_searched(bot: Bot) -> None:
    """Through the back end in the config."""
    thread = bot.mention("Look it up.", [use("web_search", query="tide tables"), say("Found.")])

    assert thread.answer() == "Found."
    assert "https://example.com/" in thread.model.steps[1].results[0]


def test_secrets_stay_out_of_commands_and_their_output(bot: Bot) -> None:
    """A command does not inherit the Slack token, and a key that it prints is masked."""
    command = 'echo "token: [${SLACK_BOT_TOKEN:+set}]"; echo sk-proj-$(printf "a%.0s" $(seq 40))'

    thread = bot.mention("Show the keys.", [use("terminal", command=command), say("There are none.")])

    thread.wait_idle()
    (result,) = thread.model.steps[1].results
    assert "token: []" in result
    assert "a" * 40 not in result


@pytest.mark.parametrize(
    "api",
    [
        pytest.param(ApiMode.ANTHROPIC, id="anthropic", marks=pytest.mark.needs("anthropic")),
        pytest.param(ApiMode.RESPONSES, id="responses"),
    ],
)
def test_a_tool_call_works_through_another_api(bot: Bot, api: ApiMode) -> None:
    """All other scenarios use Chat Completions."""
    bot.configure(provider_config(bot.sandbox.model_url, api))

    thread = bot.mention("Multiply.", [use("terminal", command="echo $((6 * 7))"), say("It is 42.")])

    assert thread.answer() == "It is 42."
    assert [call.api_mode for call in thread.model.steps] == [api, api]
    assert "42" in thread.model.steps[1].results[0]
