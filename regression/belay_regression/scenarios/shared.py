"""The gateway that the suites share, since booting one is the main cost."""

import random

from belay_regression.gate.batches import Job
from belay_regression.guest import GUEST
from belay_regression.sandbox import Sandbox, sandbox_for
from belay_regression.slack import ALICE, BOB, BOT, HELP_CHANNEL, OTHER_BOT, RANDOM_CHANNEL
from belay_regression.slack.directory import CONVERSATIONS

HELP_PROMPT = "In this channel you are the help desk."
SUBAGENT_STEPS = 3
_WORDS = "the a and river storm ship harbour captain letter night found lost came went before after".split()

# Where versions differ in a default, the scenarios ask for the same behaviour of all.
_CONFIG = {
    "agent": {"max_turns": 150, "restart_drain_timeout": 1},
    "approvals": {"mode": "manual", "timeout": 600},
    "delegation": {"max_iterations": SUBAGENT_STEPS},
    "display": {"show_reasoning": False},
    "session_reset": {"mode": "idle"},  # A daily reset would hit a run that crosses four in the morning.
    "slack": {
        "allowed_channels": [channel for channel in CONVERSATIONS if channel != RANDOM_CHANNEL],
        "free_response_channels": [HELP_CHANNEL],
        "channel_prompts": {HELP_CHANNEL: HELP_PROMPT},
    },
}


def chapter(title: str, words: int = 300) -> str:
    """Each title has a text of its own, so that reading on is progress to the plugin too."""
    return f"The text of {title}. " + " ".join(random.Random(title).choices(_WORDS, k=words))


def new_sandbox(job: Job) -> Sandbox:
    plugins = [*filter(None, [job.plan.plugin]), GUEST / "hook_witness"]
    return sandbox_for(job.hermes, config=_CONFIG, plugins=plugins, timeout=job.plan.timeout)


def equip(sandbox: Sandbox) -> None:
    """All that a gateway reads only when it boots."""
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
    sandbox.offer_tool("find_chapter", lambda arguments: chapter(arguments["query"]))
    sandbox.offer_web_search(
        lambda query: [{"title": query, "url": "https://example.com/", "content": query}]
    )
    skill = sandbox.home.path / "skills/release-notes/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(
        "---\nname: release-notes\ndescription: Write release notes\n---\nBegin with the fixes.\n"
    )
