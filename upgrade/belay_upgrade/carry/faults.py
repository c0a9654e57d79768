"""The known faults of some releases, and upstream's later commits that fix them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.model import Carry, Problem
from belay_upgrade.config import read_profile_config
from belay_upgrade.errors import BadInput
from belay_upgrade.git import Git, short


@dataclass(frozen=True)
class FixableFault:
    id: str
    effect: str
    path: str
    sign: re.Pattern[str]
    """The faulty code. A version would miss the commits between releases."""
    fix: str
    subject: str
    """The fix's, by which it is known once it has been carried and has another id."""

    def is_in(self, git: Git, commit: str) -> bool:
        return bool(self.sign.search(git.text(commit, self.path) or ""))

    def is_mended_between(self, git: Git, before: str, after: str) -> bool:
        return self.is_in(git, before) and not self.is_in(git, after)


FIXABLE_FAULTS = [
    FixableFault(
        "slack-sender-names",
        "Slack's sender and channel names reach the model as raw ids, and other bots are taken for people",
        "plugins/platforms/slack/adapter.py",
        re.compile(r"users_info\(.*\)\s+if not isinstance\(result, dict\)"),
        "9cf2cbd38245574d994dbb64fdb0ca30315cc711",
        "fix(slack): read real SDK responses instead of gating on isinstance dict",
    )
]
_SKIPPED_ISSUERS = re.compile(r'response_status == "completed" and issuer_kind not in \(([^)]*)\)')
_BACKENDS = {
    "codex_backend": ("Codex", re.compile(r"^openai-codex$|chatgpt\.com/backend-api/codex")),
    "xai_responses": ("xAI", re.compile(r"^(xai|x-ai|x\.ai|grok)(-.*)?$|//api\.x\.ai\b")),
    "github_responses": (
        "GitHub",
        re.compile(r"^(github|copilot)(-.*)?$|models\.github\.ai|githubcopilot\.com"),
    ),
}


def known_problems(git: Git, carry: Carry) -> list[Problem]:
    """Those that are left after all that was carried."""
    unfixed = (_unfixed(fault, carry) for fault in FIXABLE_FAULTS if fault.is_in(git, carry.head))
    return [*unfixed, *_reasoning_only_turns(git, carry.head, carry.home)]


def _unfixed(fault: FixableFault, carry: Carry) -> Problem:
    fix = short(fault.fix)
    if cause := next((each.unavailable for each in carry.fixes if each.sha == fault.fix), ""):
        state = (
            f"could not be fetched {cause}. Fetch {fault.fix} into {carry.checkout} "
            f"from a clone that has it, then add --pick {fix}"
        )
    else:
        state = f"is left out; add --pick {fix} to carry it"
    return Problem(fault.id, f"{fault.effect}. Upstream's fix {state}.", pick=fix)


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
            else "No profile of yours names one of them."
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
