import json
import os
from functools import partial
from pathlib import Path


def _write_down(hook, **facts):
    facts.pop("conversation_history", None)
    with Path(os.environ["HERMES_HOME"], "hooks.jsonl").open("a") as log:
        log.write(json.dumps({"hook": hook, **facts}, default=str) + "\n")


def register(ctx):
    for hook in ("pre_llm_call", "on_turn_end"):
        ctx.register_hook(hook, partial(_write_down, hook))
