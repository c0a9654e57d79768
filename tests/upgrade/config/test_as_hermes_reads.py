"""Our reading of each file against real Hermes's own."""

from belay_upgrade.config import lookup, read_profile_config
from belay_upgrade.errors import BadInput
from belay_upgrade.install import run_snippet

KEY = "display.personality"
ENV = "export WHO = 'Жанна #1'  # why\r\nTWICE=${WHO}${WHO}\r\n"
CONFIGS = [
    "display:\r\n  personality: crlf\r\n",
    "\ufeffdisplay: {personality: bom}",
    "display: {personality: off}",
    "display: {personality: 'off'}",
    "display: {personality: 010}",
    "display: {personality: 1_000}",
    "display: {personality: 70%}",
    "display: {personality: 日本語}",
    "display: {personality: first}\ndisplay: {personality: last}",
    "base: &base {personality: merged}\ndisplay: {<<: *base}",
    "display:\n  personality: ${WHO}",
    "display:\n  personality: ${TWICE}",
    "display:\n  personality: ${NOT_SET_ANYWHERE}",
    "display:\n\tpersonality: tab",
    "display: {personality: two}\n---\nagent: {}",
]
_ASK = """
import os, pathlib
from hermes_cli.config import DEFAULT_CONFIG, load_config
from hermes_cli.env_loader import load_hermes_dotenv
result = []
for home in argument:
    os.environ["HERMES_HOME"] = home
    load_hermes_dotenv(hermes_home=pathlib.Path(home))
    value = load_config()["display"]["personality"]
    result.append("ignored" if value == DEFAULT_CONFIG["display"]["personality"] else value)
"""


def ours(home):
    try:
        return lookup(read_profile_config(home), KEY)
    except BadInput:
        return "ignored"


def test_we_read_what_hermes_reads_and_refuse_what_it_ignores(hermes, tmp_path):
    homes = [tmp_path / str(number) for number in range(len(CONFIGS))]
    for home, text in zip(homes, CONFIGS, strict=True):
        home.mkdir()
        (home / "config.yaml").write_bytes(text.encode())
        (home / ".env").write_bytes(ENV.encode())
    our_values = [ours(home) for home in homes]

    assert our_values == run_snippet(hermes.python, _ASK, [*map(str, homes)])
    assert our_values.count("ignored") == 2
