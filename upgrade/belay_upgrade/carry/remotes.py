"""Which repository is upstream. `origin` is not, when it is the operator's fork."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from belay_upgrade.carry.git import Git, without_credentials

CANONICAL_URL = "https://github.com/NousResearch/hermes-agent.git"
_CANONICAL = re.compile(r"github\.com[:/]+NousResearch/hermes-agent(\.git)?/?$", re.I)
_ON_GITHUB = re.compile(r"(^|[@/.])github\.com[:/]", re.I)


@dataclass(frozen=True)
class Upstream:
    url: str
    remote: str | None = None
    """The install's remote for it."""
    certain: bool = True
    """False for an `origin` that may as well be a fork as a mirror."""


def remotes(git: Git) -> dict[str, str]:
    entries = git.answer("config", "-z", "--get-regexp", r"^remote\..*\.url$").split("\0")
    pairs = (entry.split("\n", 1) for entry in entries if "\n" in entry)
    return {
        key.removeprefix("remote.").removesuffix(".url"): _absolute(url, git.folder) for key, url in pairs
    }


def find_upstream(git: Git, chosen: str | None = None) -> Upstream:
    urls = remotes(git)
    if chosen:
        return Upstream(urls[chosen], chosen) if chosen in urls else Upstream(_absolute(chosen, Path.cwd()))
    for name, url in urls.items():
        if _CANONICAL.search(url):
            return Upstream(url, name)
    if "upstream" in urls:
        return Upstream(urls["upstream"], "upstream")
    if "origin" in urls and not _ON_GITHUB.search(urls["origin"]):
        return Upstream(urls["origin"], "origin", certain=False)
    return Upstream(CANONICAL_URL)


def is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.split("/")[0]


def credentials_environment(urls: list[str]) -> dict[str, str]:
    """Lends a token in a remote's URL to git without writing it into the staged clone."""
    secret = [url for url in urls if without_credentials(url) != url]
    taken = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(taken + len(secret))}
    for number, url in enumerate(secret, taken):
        environment[f"GIT_CONFIG_KEY_{number}"] = f"url.{url}.insteadOf"
        environment[f"GIT_CONFIG_VALUE_{number}"] = without_credentials(url)
    return environment


def _absolute(url: str, folder: Path) -> str:
    return str(folder / Path(url).expanduser()) if is_local(url) and not url.startswith("file://") else url
