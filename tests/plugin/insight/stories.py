"""Turns with every kind of exit, played on a real gateway. Each returns what the scripted model saw of it."""

import signal
import threading
from collections import Counter
from dataclasses import replace

from belay_regression.model import Purpose, fail, say, together, use

ALLOWANCE = 24
CONFIG = {
    "agent": {"max_turns": ALLOWANCE, "api_max_retries": 1},
    "model": {"context_length": 100_000},
    "compression": {"protect_last_n": 4},
    "tool_loop_guardrails": {"hard_stop_enabled": True},
}
_OVER_THE_THRESHOLD = 95_000


def offer_tools(sandbox):
    sandbox.offer_tool("read_page", lambda arguments: {"text": f"{arguments['query']} is long. " * 600})
    sandbox.offer_tool("deploy", {"error": "the registry is down"})


def reading(count, topic):
    return [use("read_page", query=f"{topic} {page}") for page in range(count)]


def _play(bot, script):
    thread = bot.mention("Please do this.", script)
    thread.wait_idle()
    return thread.model


def answered(bot):
    return _play(bot, [together(*reading(3, "menu")), use("search_slack", query="lunch"), say("Done.")])


def exhausted(bot):
    return _play(bot, lambda call: use("search_slack", query=f"deployment URL {'x' * call.number}"))


def compressed_twice(bot):
    todos = use("todo", todos=[{"id": "1", "content": "Read", "status": "in_progress"}])
    todos = replace(todos, tools=tuple(map(bot.sandbox.model.adapt_tool, todos.tools)))  # 0.22 renames it
    script = [todos, *reading(19, "report"), say("Read it all.")]
    for step in (9, 17):
        script[step] = script[step].costing(_OVER_THE_THRESHOLD)
    return _play(bot, script)


def compressed_after_an_earlier_turn(bot):
    thread = bot.mention("First this.", [*reading(10, "first"), say("Done.")])
    thread.wait_idle()
    script = [*reading(9, "second"), say("Done.")]
    script[6] = script[6].costing(_OVER_THE_THRESHOLD)
    thread.reply("Now this.", script)
    thread.wait_idle()
    return thread.model


def halted(bot):
    return _play(bot, lambda call: use("deploy", query="production"))


def provider_error(bot):
    return _play(bot, [*reading(2, "notes"), fail(400)])


def _held(bot):
    thread = bot.mention("Please do this.", [*reading(2, "plan"), say("Late.").after(threading.Event())])
    thread.wait_for_step(3)
    return thread


def interrupted(bot):
    thread = _held(bot)
    thread.reply("!stop")
    thread.wait_idle()
    return thread.model


def killed(bot):
    thread = _held(bot)
    bot.stop(signal.SIGKILL)
    return thread.model


def was_answered(step):
    return step.reply.status == 200 and step.reply.release is None


def figures_seen_by(model, steps):
    batches = [step.reply.tools for step in steps if step.reply.tools]
    return {
        "steps": len(steps),
        "max_streak": len(batches),
        "tool_calls": sum(map(len, batches)),
        "calls_by_tool": Counter(call.name for batch in batches for call in batch),
        "single_call_batches": sum(len(batch) == 1 for batch in batches),
        "compressions": len(model.calls_for(Purpose.COMPRESSION)),
    }
