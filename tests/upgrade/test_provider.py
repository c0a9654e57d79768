"""A sandboxed Hermes builds each provider's requests itself. A server on loopback stands for the provider."""

import base64
import json
import time
from dataclasses import replace

import pytest
from aiohttp import web

from belay_regression.model import ApiMode, Conversation, ModelServer, Purpose, say, use
from belay_regression.model.wire import WIRES
from belay_regression.sandbox.sandbox import sandbox_for
from belay_upgrade.errors import BadInput
from belay_upgrade.provider.connection import connect
from belay_upgrade.provider.endpoint import given_endpoint, home_endpoint
from belay_upgrade.provider.forwarder import Exchange, Forwarder
from belay_upgrade.provider.stand_ins import StandIns

KEY = "sk-ant-api03-0123456789abcdef"
OTHER_KEY = "sk-of-another-provider"
pytestmark = pytest.mark.one_hermes


def ask(hermes, endpoint, secret=KEY):
    """Returns the request that followed a tool's result, and its body."""
    model, seen = ModelServer(), []
    first = replace(use("search_slack", query="x"), reasoning="I should search.")
    model.unscripted = Conversation("", lambda call: say("Nothing there.") if call.results else first)

    async def answer(request):
        wire = next(each for each in WIRES if request.path.endswith(each.path.removeprefix("/v1")))
        seen.append(request)
        return await model._handle(wire, request)

    app = web.Application()
    app.router.add_post("/{path:.*(completions|messages|responses)}", answer)
    with sandbox_for(hermes, config={"tools": {"tool_search": {"enabled": "off"}}}) as sandbox:
        forwarder = Forwarder(
            replace(endpoint, base_url=f"http://127.0.0.1:{sandbox.background.serve(app)}"), 9
        )
        forwarder.exchange = Exchange(9, {"search_slack"}, {"checkpoint"})
        connect(sandbox, endpoint, forwarder)
        done = sandbox.run("chat", "-t", "scripted_tools", "-q", "Search.")
        assert "Nothing there." in done.stdout, done
        files = b"".join(file.read_bytes() for file in sandbox.root.rglob("*") if file.is_file())
        assert (secret.encode() in files, OTHER_KEY.encode() in files) == (False, False)
    return [(r, c.body) for r, c in zip(seen, model.calls, strict=True) if c.purpose == Purpose.STEP][-1]


def from_home(hermes, home, variable, **model):
    (home / "config.yaml").write_text(json.dumps({"model": model}))
    (home / ".env").write_text(f"{variable}={KEY}\nDEEPSEEK_API_KEY={OTHER_KEY}\n")
    return home_endpoint(home, hermes.python)


def test_an_address_that_hermes_knows_gets_that_providers_requests(hermes, monkeypatch):
    monkeypatch.setenv("OUR_KEY", KEY)
    request, body = ask(
        hermes, given_endpoint(hermes.python, "https://api.openai.com/v1", "gpt-4.1", None, "OUR_KEY")
    )
    assert request.headers["Authorization"] == f"Bearer {KEY}"
    assert (
        max(body.get(name) or 0 for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"))
        <= 32_768
    )


def test_anthropic_gets_its_own_name_for_the_model(hermes, tmp_path):
    found = from_home(
        hermes, tmp_path, "ANTHROPIC_API_KEY", provider="anthropic", default="anthropic/claude-opus-4.6"
    )
    request, body = ask(hermes, found)
    assert (request.path, request.headers["x-api-key"], body["model"]) == (
        "/v1/messages",
        KEY,
        "claude-opus-4-6",
    )


def test_kimi_gets_its_reasoning_back(hermes, tmp_path):
    _, body = ask(
        hermes, from_home(hermes, tmp_path, "KIMI_API_KEY", provider="kimi-coding", default="kimi-k2.5")
    )
    assert body["messages"][-2]["reasoning_content"] == "I should search."


_AZURE = {"base_url": "https://ours.services.ai.azure.com/anthropic", "api_mode": "anthropic_messages"}


@pytest.mark.parametrize(
    ("variable", "model", "path"),
    [
        ("MINIMAX_API_KEY", {"provider": "minimax", "default": "MiniMax-M2.7"}, "/anthropic/v1/messages"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                (
                    "AZURE_FOUNDRY_API_KEY",
                    {"provider": "azure-foundry", "default": "claude-opus-4-6", **_AZURE},
                    "/anthropic/v1/messages?api-version=",
                ),
                (
                    "OPENROUTER_API_KEY",
                    {"provider": "openrouter", "default": "a/b"},
                    "/api/v1/chat/completions",
                ),
                (
                    "GOOGLE_API_KEY",
                    {"provider": "gemini", "default": "gemini-2.5-pro"},
                    "/v1beta/openai/chat/",
                ),
                ("LM_API_KEY", {"provider": "lmstudio", "default": "qwen"}, "/v1/chat/completions"),
                (
                    "UNUSED",
                    {
                        "provider": "custom",
                        "default": "m",
                        "base_url": "http://gpu.test:8000/v1",
                        "api_key": KEY,
                    },
                    "/v1/chat/completions",
                ),
            ]
        ),
    ],
)
def test_the_key_goes_in_the_header_that_hermes_chooses(hermes, tmp_path, variable, model, path):
    request, _ = ask(hermes, from_home(hermes, tmp_path, variable, **model))
    assert (request.headers["Authorization"], request.headers.get("x-api-key")) == (f"Bearer {KEY}", None)
    assert request.path_qs.startswith(path)


@pytest.mark.one_hermes(False)
@pytest.mark.parametrize("expires_in", [86_400, -60])
def test_a_login_is_used_while_it_is_valid_and_never_renewed(hermes, tmp_path, expires_in):
    claims = {"exp": time.time() + expires_in, "https://api.openai.com/auth": {"chatgpt_account_id": "acct"}}
    token = f"eyJ9.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.its-signature"
    tokens = {"access_token": token, "refresh_token": OTHER_KEY}
    (tmp_path / "auth.json").write_text(
        logins := json.dumps({"providers": {"openai-codex": {"tokens": tokens}}})
    )
    (tmp_path / "config.yaml").write_text("model: {provider: openai-codex, default: gpt-5.5}")

    if expires_in > 0:
        found = home_endpoint(tmp_path, hermes.python)
        request, body = ask(hermes, found, "its-signature")
        assert (found.api_mode, "max_output_tokens" in body) == (ApiMode.RESPONSES, False)
        assert (request.headers["Authorization"], request.headers["ChatGPT-Account-ID"]) == (
            f"Bearer {token}",
            "acct",
        )
    else:
        with pytest.raises(BadInput, match="renews none"):
            home_endpoint(tmp_path, hermes.python)
    assert (tmp_path / "auth.json").read_text() == logins


def test_a_secret_header_is_hidden_and_put_back():
    stand_ins = StandIns(KEY)
    hidden = stand_ins.hide({"key_env": "OURS", "max_tokens": 9, "extra_headers": {"CF-Access": OTHER_KEY}})
    header = hidden.pop("extra_headers")["CF-Access"]
    assert hidden == {"key_env": "OURS", "max_tokens": 9}
    assert (OTHER_KEY in header, stand_ins.restore(header)) == (False, OTHER_KEY)
