"""Breaks the part of the belay plugin that the file `sabotage` in the home names. Hermes is left as it is."""

import importlib
import os
import sys
import time
import uuid
from pathlib import Path


def register(ctx):
    ctx.register_hook("pre_gateway_dispatch", arm)
    ctx.register_hook("pre_gateway_dispatch", lambda **_: delay_next_agent(ctx))
    ctx.register_hook("on_session_end", stall)
    ctx.register_hook("transform_llm_output", censor)


def censor(response_text, **_):
    """Acts as a moderation plugin does."""
    return {"The code is 1234.": "The code is hidden.", "A rude word.": "NO_REPLY"}.get(response_text)


def delay_next_agent(ctx):
    """While it builds an agent, Hermes asks each new tool whether it is available."""

    def is_available():
        while is_broken("slow_start"):
            Path(os.environ["HERMES_HOME"], "building").touch()
            time.sleep(0.02)
        return False

    if is_broken("slow_start") and not Path(os.environ["HERMES_HOME"], "building").exists():
        name = f"slow_{uuid.uuid4().hex}"
        ctx.register_tool(name, "scripted_tools", {"name": name}, print, check_fn=is_available)


def stall(**_):
    """Keeps the session busy after the turn, until the gateway is told to go down."""
    while is_broken("stall") and not sys.modules["gateway.run"]._gateway_runner_ref()._draining:
        time.sleep(0.02)


def is_broken(name):
    """Leaves a file behind, as proof that the fault fired."""
    order = Path(os.environ["HERMES_HOME"], "sabotage")
    if is_ordered := order.exists() and order.read_text() == name:
        order.with_name(f"fired-{name}").touch()
    return is_ordered


def breakable(name, function):
    def wrapper(*args, **kwargs):
        if is_broken(name):
            raise RuntimeError(f"sabotaged {name}")
        return function(*args, **kwargs)

    return wrapper


def belay(module):
    return importlib.import_module(f"{sys.modules['_hermes_belay_first_copy'].__name__}.host.{module}")


def arm(**_):
    hooks, model_call, modes = belay("hooks"), belay("model_call"), belay("api_modes").API_MODES
    if not hasattr(hooks, "chat_mode"):
        hooks.chat_mode = modes["chat_completions"]
        hooks.HOOKS.update({name: breakable(name, hook) for name, hook in hooks.HOOKS.items()})
        hooks.MIDDLEWARE["tool_execution"] = breakable("tool_execution", hooks.MIDDLEWARE["tool_execution"])
        model_call.decide = breakable("llm_execution", model_call.decide)
        belay("turn_start").open_turn = breakable("opening", belay("turn_start").open_turn)
    modes["chat_completions"] = hooks.chat_mode
    if is_broken("api_mode"):
        del modes["chat_completions"]
