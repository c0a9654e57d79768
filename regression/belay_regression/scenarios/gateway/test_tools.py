"""The model can do real work."""

import pytest

from belay_regression.hermes import Hermes
from belay_regression.model import ApiMode, provider_config, say, together, use
from belay_regression.sandbox import Bot

_CORE_TOOLS = {"terminal", "process", "read_file", "write_file", "patch", "search_files", "execute_code"}
_AGENT_TOOLS = {"todo", "memory", "session_search", "delegate_task", "cronjob", "clarify", "skill_view"}


def test_the_model_gets_its_instructions_and_tools(bot: Bot) -> None:
    """The operator's SOUL.md, the fact that this is Slack, and the standard tools."""
    (bot.home.path / "SOUL.md").write_text("You are the release assistant of the Example team.\n")

    thread = bot.mention("Who are you?", [say("The release assistant.")])

    thread.wait_idle()
    (call,) = thread.model.steps
    assert "release assistant of the Example team" in call.system
    assert "Slack" in call.system
    assert (_CORE_TOOLS | _AGENT_TOOLS) - set(call.tools) == set()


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


def test_an_mcp_tool_can_be_called(bot: Bot, hermes: Hermes) -> None:
    """Through a stdio server in the config."""
    name = "mcp__sandbox__find_ticket" if hermes.at_least("0.19.0") else "mcp_sandbox_find_ticket"

    thread = bot.mention("Find the ticket.", [use(name, query="outage"), say("Found it.")])

    assert thread.answer() == "Found it."
    assert "Ticket 7: outage" in thread.model.steps[1].results[0]


def test_what_is_saved_to_memory_reaches_a_new_thread(bot: Bot) -> None:
    """It is part of the next session's instructions."""
    fact = "Releases go out on Thursdays."
    bot.dm(
        "Note this.", [use("memory", action="add", target="memory", content=fact), say("Noted.")]
    ).wait_idle()

    later = bot.mention("When do we release?", [say("On Thursdays.")])

    later.wait_idle()
    assert fact in later.model.steps[0].system


def test_a_subagents_result_comes_back_to_the_thread(bot: Bot) -> None:
    """The child works without posting, and the parent gets what it found."""
    child = bot.sandbox.model.script("Count the open tickets", [say("There are 17 of them.")], opening=True)
    thread = bot.mention(
        "Have someone count.",
        lambda call: (
            use("delegate_task", goal="Count the open tickets.")
            if call.number == 1
            else say("It is seventeen." if "There are 17 of them." in call.text else "I have asked.")
        ),
    )

    thread.wait_for("It is seventeen.")

    assert len(child.steps) == 1


def test_secrets_stay_out_of_commands_and_their_output(bot: Bot) -> None:
    """A command does not inherit the Slack token, and a key that it prints is masked."""
    command = 'echo "token: [${SLACK_BOT_TOKEN:+set}]"; echo sk-proj-$(printf "a%.0s" $(seq 40))'

    thread = bot.mention("Show the keys.", [use("terminal", command=command), say("There are none.")])

    thread.wait_idle()
    (result,) = thread.model.steps[1].results
    assert "token: []" in result
    assert "a" * 40 not in result


@pytest.mark.parametrize("api", [ApiMode.ANTHROPIC, ApiMode.RESPONSES], ids=["anthropic", "responses"])
def test_a_tool_call_works_through_another_api(bot: Bot, api: ApiMode) -> None:
    """All other scenarios use Chat Completions."""
    bot.configure(provider_config(bot.sandbox.model_url, api))

    thread = bot.mention("Multiply.", [use("terminal", command="echo $((6 * 7))"), say("It is 42.")])

    assert thread.answer() == "It is 42."
    assert [call.api_mode for call in thread.model.steps] == [api, api]
    assert "42" in thread.model.steps[1].results[0]
