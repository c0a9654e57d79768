"""Calls Slack's Web API as a profile's bot."""

import json
import ssl
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import urlencode

import psutil

from belay_upgrade.config import read_env
from belay_upgrade.install.gateway import read_record, serving_gateway
from belay_upgrade.install.home import Profile
from hermes_belay.slack_history import Json, Refused

_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")
_TIMEOUT_SECONDS = 10


def variables_of(profile: Profile) -> dict[str, str]:
    """We reach Slack only in the way that the gateway does, so without its variables we do not try."""
    with suppress(psutil.Error):
        gateway = serving_gateway(profile)
        if gateway and "PATH" in (variables := psutil.Process(gateway.pid).environ()):
            return variables | read_env(profile.home / ".env")
    return {}


def tokens_of(profile: Profile, env: Mapping[str, str]) -> list[str]:
    saved = read_record(profile.home / "slack_tokens.json").values() if env else ()
    named = [
        *env.get("SLACK_BOT_TOKEN", "").split(","),
        *(e.get("token", "") for e in saved if isinstance(e, dict)),
    ]
    return list(dict.fromkeys(token.strip() for token in named if token.strip()))


def call(env: Mapping[str, str], token: str, method: str, arguments: Json) -> Json:
    """The answer also has the token's `scopes`, which Slack sends in a header."""
    proxy = next((env[name] for name in _PROXIES if env.get(name)), None)
    request = urllib.request.Request(
        f"https://slack.com/api/{method}", urlencode(arguments).encode(), {"Authorization": f"Bearer {token}"}
    )
    try:
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({"https": proxy} if proxy else {}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=env.get("SSL_CERT_FILE"))),
        )
        with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
            answer: Json = json.load(response)
            answer["scopes"] = response.headers.get("x-oauth-scopes", "").replace(",", " ").split()
    except (HTTPException, OSError, ValueError) as error:  # their text may quote the token or the proxy
        raise Refused(
            f"HTTP {code}" if (code := getattr(error, "code", None)) else type(error).__name__
        ) from None
    if not answer.get("ok"):
        raise Refused(answer.get("error"))
    return answer
