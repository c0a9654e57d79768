"""Known faults of Hermes releases, recognised by the code that has them, so that a backport silences them."""

import re
from collections.abc import Iterator
from pathlib import Path

from belay_upgrade.carry.commits import short
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.result import Problem
from belay_upgrade.config import read_profile_config
from belay_upgrade.errors import BadInput

_SENDER_NAMES_FIX = "9cf2cbd38245574d994dbb64fdb0ca30315cc711"
KNOWN_PICKS = (_SENDER_NAMES_FIX,)
_DISCARDED_LOOKUP = re.compile(r"users_info\(.*\)\s+if not isinstance\(result, dict\)")
_SKIPPED_ISSUERS = re.compile(r'response_status == "completed" and issuer_kind not in \(([^)]*)\)')
_BACKENDS = {
    "codex_backend": ("Codex", re.compile(r"^openai-codex$|chatgpt\.com/backend-api/codex")),
    "xai_responses": ("xAI", re.compile(r"^(xai|x-ai|x\.ai|grok)(-.*)?$|//api\.x\.ai\b")),
    "github_responses": (
        "GitHub",
        re.compile(r"^(github|copilot)(-.*)?$|models\.github\.ai|githubcopilot\.com"),
    ),
}


def known_problems(git: Git, commit: str, home: Path) -> list[Problem]:
    return [*_lost_sender_names(git, commit), *_reasoning_only_turns(git, commit, home)]


def _lost_sender_names(git: Git, commit: str) -> Iterator[Problem]:
    if _DISCARDED_LOOKUP.search(git.text(commit, "plugins/platforms/slack/adapter.py") or ""):
        yield Problem(
            "slack-sender-names",
            "Slack sender and channel names reach the model as raw ids, and other bots are not recognised "
            f"as bots. Upstream fixed it after this release: add --pick {short(_SENDER_NAMES_FIX)}.",
            pick=short(_SENDER_NAMES_FIX),
        )


def _reasoning_only_turns(git: Git, commit: str, home: Path) -> Iterator[Problem]:
    found = _SKIPPED_ISSUERS.search(git.text(commit, "agent/codex_responses_adapter.py") or "")
    skipped = dict(backend for issuer, backend in _BACKENDS.items() if found and issuer in found[1])
    if not skipped:
        return
    configs = (home / "config.yaml", *sorted(home.glob("profiles/*/config.yaml")))
    providers = {config: list(_providers_in(config.parent)) for config in configs}
    used = [
        f"{name} in {config}"
        for config, values in providers.items()
        for name, pattern in skipped.items()
        if any(map(pattern.search, values))
    ]
    yield Problem(
        "reasoning-only-turns",
        "The fix for reasoning-only Responses turns that are retried as incomplete (Hermes #64434) skips "
        f"these backends: {', '.join(skipped)}. "
        + (
            f"This bot uses {'; '.join(used)}: those turns will not change."
            if used
            else "No config.yaml names one."
        ),
    )


def _providers_in(profile_home: Path) -> Iterator[str]:
    try:
        pending: list[object] = [read_profile_config(profile_home)]
    except BadInput:
        return  # a plan needs only git; staging reports a config that cannot be read
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield from (str(node[key]).strip().lower() for key in ("provider", "base_url") if key in node)
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
