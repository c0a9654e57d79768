"""Run by Hermes's interpreter: calls the plugin's hooks as a gateway would, and prints its memory.

A real gateway needs an hour for so many turns, and its own caches would hide ours.
"""

import gc
import json
import os
import sys
import time
import tracemalloc
from types import SimpleNamespace

from hermes_belay.host import hermes
from hermes_belay.host.hooks import HOOKS, MIDDLEWARE, runtime_for


def run_turn(number: int) -> None:
    runtime, thread = runtime_for(hermes.home(), "benchmark"), f"thread {number}"
    os.environ.update(HERMES_SESSION_PLATFORM="slack", HERMES_SESSION_KEY=thread)
    ids = {"turn_id": f"turn {number}", "task_id": thread, "session_id": thread}
    facts = ids | {"platform": "slack", "model": "none", "api_mode": "chat_completions"}
    HOOKS["pre_llm_call"](runtime, facts | {"user_message": "Work.", "max_iterations": 150})
    for step in range(1, 4):
        request = {"messages": [{"role": "user", "content": "Work."}]}
        call = {"request": request, "api_request_id": f"{number}:{step}", "api_call_count": step}
        MIDDLEWARE["llm_execution"](runtime, facts | call, lambda _: None)
        asked = SimpleNamespace(function=SimpleNamespace(name="search", arguments="{}"))
        message = SimpleNamespace(content="", tool_calls=[asked])
        HOOKS["post_api_request"](runtime, facts | {"assistant_message": message})
        tool = ids | {"tool_name": "search", "args": {"query": f"{number} {step}"}, "tool_call_id": step}
        HOOKS["pre_tool_call"](runtime, tool)
        HOOKS["post_tool_call"](runtime, tool | {"result": f"found {number}-{step}"})
    HOOKS["on_session_end"](runtime, ids)


def main(turns: int) -> None:
    tracemalloc.start()
    held = {}
    for number in range(1, turns + 1):
        run_turn(number)
        if number in (turns // 10, turns):
            # A turn is kept for a minute after its end, so a faster machine would seem to leak more.
            while runtime_for(hermes.home(), "benchmark").side_calls.is_watching:
                time.sleep(1)
            gc.collect()
            held[number] = tracemalloc.get_traced_memory()[0]
    print(json.dumps(held))


if __name__ == "__main__":
    main(int(sys.argv[1]))
