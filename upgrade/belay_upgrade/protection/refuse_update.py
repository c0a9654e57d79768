"""Refuses `hermes update` while the checkout carries commits. `hermes-belay protect --off` removes this file.

It is copied into Hermes's venv. Slack's `!update`, the dashboard's button and the agent all run that command.
"""

import os
import re
import subprocess
import sys

_TAKE_A_VALUE = (
    "-c --continue -m --model -p --profile -r --resume -s --skills -t --toolsets -z --oneshot "
    "--in --provider --reasoning --usage-file"
).split()
_ONLY_LOOK = {"--check", "-h", "--help"}
_HERMES = re.compile(r"(^|/)hermes$|hermes_cli")


def run(checkout: str, upstream: list[str], advice: str) -> None:
    """`upstream` names to git the commits that are not the operator's."""
    program = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    # Under `installs/` it is Hermes itself that adds the venv, perhaps after it has started itself anew.
    is_hermes = "hermes_bootstrap" in sys.modules or any(map(_HERMES.search, program))
    if not (is_hermes and _is_update(sys.argv[1:])):
        return
    command = ["git", "-C", checkout, "rev-list", "--count", "--no-merges", "--ignore-missing"]
    try:
        count = int(subprocess.run([*command, "HEAD", "--not", *upstream, "--"], capture_output=True).stdout)
        what = f"{count} commit{'s' * (count != 1)} of its own, which `hermes update` would take out"
    except (OSError, ValueError):
        count, what = -1, "commits that git cannot count, and `hermes update` may take them out"
    if count:
        print(f"Not updated: this Hermes has {what}. {advice}", file=sys.stderr, flush=True)
        os._exit(1)  # Python takes SystemExit in a .pth file for a crash


def _is_update(arguments: list[str]) -> bool:
    words = iter(arguments)
    for word in words:
        if word in _TAKE_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word == "update" and not _ONLY_LOOK & set(arguments)
    return False
