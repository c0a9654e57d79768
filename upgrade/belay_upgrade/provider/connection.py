"""Gives a sandbox the operator's settings for the model, and leads the model's address to the forwarder."""

import json
from typing import Any
from urllib.parse import urlsplit

from belay_regression.background import LOOPBACK
from belay_regression.sandbox import Sandbox
from belay_regression.sandbox.home import merged
from belay_upgrade.provider.endpoint import MODEL_SECTIONS, Endpoint, Setup
from belay_upgrade.provider.forwarder import Forwarder

_GEMINI = "https://generativelanguage.googleapis.com/v1beta"
_OWN_TRUST = ("ssl_ca_cert", "ssl_verify")
"""With these, Hermes would not trust the sandbox's certificate."""


def connect(sandbox: Sandbox, endpoint: Endpoint, forwarder: Forwarder) -> None:
    """Call it before Hermes starts. Hermes shapes a request by its address, so it sees the real one."""
    old = new = endpoint.origin
    if urlsplit(old).hostname in (LOOPBACK, "localhost"):  # these do not go through the proxy
        new = f"http://{LOOPBACK}:{sandbox.background.serve(forwarder.app())}"
    else:
        sandbox.proxy.answer_for(old, forwarder.app())
    if endpoint.base_url == _GEMINI:  # the forwarder cannot read Google's own API
        old, new = _GEMINI, f"{_GEMINI}/openai"
    setup = Setup(*(_adapted(forwarder.stand_ins.hide(part), old, new) for part in endpoint.setup))
    others = {name: value for name, value in sandbox.home.config.items() if name not in MODEL_SECTIONS}
    sandbox.home.replace_config(merged(others, setup.config))
    sandbox.home.set_env(**setup.variables)
    if setup.logins:
        sandbox.home.write("auth.json", json.dumps(setup.logins))


def _adapted(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {name: _adapted(each, old, new) for name, each in value.items() if name not in _OWN_TRUST}
    if isinstance(value, list):
        return [_adapted(each, old, new) for each in value]
    is_there = isinstance(value, str) and f"{value}/".startswith(f"{old}/")
    return new + value.removeprefix(old) if is_there else value
