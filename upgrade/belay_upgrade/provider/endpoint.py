"""Finds the operator's model: its address, API and key, and the settings that lead Hermes to it."""

import json
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

import yaml

from belay_regression.model import ApiMode
from belay_upgrade.config import lookup, read_env, read_profile_config
from belay_upgrade.errors import BadInput
from belay_upgrade.install import run_snippet
from belay_upgrade.install.gateway import read_record

PATHS = {
    ApiMode.CHAT: "/chat/completions",
    ApiMode.ANTHROPIC: "/v1/messages",
    ApiMode.RESPONSES: "/responses",
}
MODEL_SECTIONS = (
    "model",
    "providers",
    "custom_providers",
    "provider_routing",
    "openrouter",
    "prompt_caching",
)
_AGENT_KEYS = ("reasoning_effort", "reasoning_overrides", "service_tier", "tool_use_enforcement")
_BY_HAND = "or name a model with --base-url, --model and --api-key-env"
_RESOLVE = """
import os
os.environ.update(argument)
try:
    from hermes_cli.auth import PROVIDER_REGISTRY
    from hermes_cli.runtime_provider import resolve_runtime_provider
    found = resolve_runtime_provider()
    names = ("provider", "base_url", "api_mode", "api_key", "model")
    result = {name: str(found.get(name) or "") for name in names}
    listed = PROVIDER_REGISTRY.get(result["provider"])
    result["url_variable"] = listed.base_url_env_var if listed else ""
except Exception as error:
    result = {"error": type(error).__name__}
"""
_PROVIDERS_WITH_KEYS = """
from hermes_cli.auth import PROVIDER_REGISTRY
from hermes_constants import OPENROUTER_BASE_URL
result = [[OPENROUTER_BASE_URL, "openrouter", "OPENROUTER_API_KEY"]] + [
    [each.inference_base_url, each.id, each.api_key_env_vars[0]]
    for each in PROVIDER_REGISTRY.values()
    if each.auth_type == "api_key" and each.api_key_env_vars
]
"""


class Setup(NamedTuple):
    """The parts of a Hermes home that lead to the model and shape its requests. They hold secrets."""

    config: dict[str, Any]
    variables: dict[str, str]
    logins: dict[str, Any]


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    model: str
    api_mode: ApiMode
    provider: str
    key: str = field(repr=False)
    setup: Setup = field(repr=False)

    def __post_init__(self) -> None:
        _require_usable(self.base_url, self.key)

    @property
    def is_included(self) -> bool:
        """Whether a subscription pays for its calls."""
        return self.provider == "openai-codex"

    @property
    def origin(self) -> str:
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc}"


def given_endpoint(
    python: Path, base_url: str, model: str, api_mode: str | None, key_variable: str | None
) -> Endpoint:
    """An address that Hermes knows gets that provider's settings, and any other those of a custom one."""
    if key_variable and not os.environ.get(key_variable, "").strip():
        # It is not repeated, since people give the key itself by mistake.
        raise BadInput("the variable that --api-key-env names is not set; export it, and give its name")
    key, url = os.environ[key_variable].strip() if key_variable else "", base_url.strip().rstrip("/")
    _require_usable(url, key)
    mode = _api_mode(api_mode or (ApiMode.ANTHROPIC if "anthropic" in url else ApiMode.CHAT))
    url = url.removesuffix(PATHS[mode])
    url = url.removesuffix("/v1") if mode == ApiMode.ANTHROPIC else url
    for known, provider, variable in run_snippet(python, _PROVIDERS_WITH_KEYS) if key else ():
        if known.removesuffix("/v1") == url.removesuffix("/v1"):
            section = {"default": model, "provider": provider} | ({"api_mode": str(mode)} if api_mode else {})
            setup = Setup({"model": section}, {variable: key}, {})
            if (found := _resolve(python, setup)).get("api_mode") == (api_mode or found.get("api_mode", "")):
                return _endpoint(found, model, setup)
    custom = {"base_url": url, "api_key": key or "no-key-required", "api_mode": str(mode)}
    # Hermes refuses a model whose context is short, and these conversations need little.
    section_of_custom = {"default": model, "provider": "custom:given", "context_length": 1_000_000}
    config = {"model": section_of_custom, "providers": {"given": custom}}
    return Endpoint(url, model, mode, "custom", key, Setup(config, {}, {}))


def home_endpoint(profile_home: Path, python: Path, model: str | None = None) -> Endpoint:
    whole = read_profile_config(profile_home)
    config = {name: whole[name] for name in MODEL_SECTIONS if whole.get(name)}
    config["agent"] = {k: value for k in _AGENT_KEYS if (value := lookup(whole, f"agent.{k}")) is not None}
    if not isinstance(config.get("model"), dict):
        config["model"] = {"default": config.get("model", "")}
    variables = {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}
    variables |= read_env(profile_home / ".env")
    variables = {k: v for k, v in variables.items() if not k.upper().endswith(("_PROXY", "HOME"))}
    setup = Setup(config, variables, _without_refresh_tokens(read_record(profile_home / "auth.json") or {}))
    if "error" in (found := _resolve(python, setup)):
        raise BadInput(
            f"{profile_home} has no key or login that is valid now ({found['error']}), and this command "
            f"renews none; send the bot a message so that Hermes does, {_BY_HAND}"
        )
    if not (name := model or config["model"].get("default") or found["model"]):
        raise BadInput(f"{profile_home / 'config.yaml'} names no model; add --model")
    return _endpoint(found, str(name), setup)


def _resolve(python: Path, setup: Setup) -> dict[str, str]:
    """Hermes works it out, on a copy with no network and no refresh token, since those are single-use."""
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        scratch = Path(folder)
        (scratch / ".env").touch()
        (scratch / "config.yaml").write_text(yaml.safe_dump(setup.config))
        if setup.logins:
            (scratch / "auth.json").write_text(json.dumps(setup.logins))
        return dict(run_snippet(python, _RESOLVE, setup.variables, hermes_home=scratch))


def _endpoint(found: dict[str, str], model: str, setup: Setup) -> Endpoint:
    """Of the variables and logins, only this provider's are kept."""
    provider, url, key = found["provider"], found["base_url"], found["api_key"]
    if provider == "anthropic" and not key.startswith("sk-ant-api"):
        raise BadInput(
            f"a Claude subscription's login is only for the bot itself; use an API key, {_BY_HAND}"
        )
    variables = {k: v for k, v in setup.variables.items() if (key and v == key) or v.rstrip("/") == url}
    if found["url_variable"]:  # or Hermes may go looking for the address again
        variables[found["url_variable"]] = url
    logins = {name: value for name, value in setup.logins.items() if name in ("version", "active_provider")}
    for name in ("providers", "credential_pool"):
        if held := setup.logins.get(name):
            logins[name] = {who: each for who, each in held.items() if who.partition(":")[0] == provider}
    config = setup.config | {"model": setup.config["model"] | {"default": model}}
    return Endpoint(url, model, _api_mode(found["api_mode"]), provider, key, Setup(config, variables, logins))


def _require_usable(url: str, key: str) -> None:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or parts.username or parse_qs(parts.query, True).keys() - {"api-version"}:
        raise BadInput("the model's address must be like https://host/v1, with no key in it; fix --base-url")
    if not re.fullmatch("[ -~]*", key):
        raise BadInput("the key has characters that no header can carry; copy it again")


def _api_mode(name: str) -> ApiMode:
    try:
        return ApiMode(name)
    except ValueError:
        raise BadInput(
            f"this command cannot speak {name!r}; give --api-mode one of {', '.join(ApiMode)}"
        ) from None


def _without_refresh_tokens(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            k: "withheld" if k == "refresh_token" else _without_refresh_tokens(v) for k, v in value.items()
        }
    return [_without_refresh_tokens(each) for each in value] if isinstance(value, list) else value
