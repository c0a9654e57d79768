"""The end of the shared gateway. It runs after all other scenarios, which saves a boot."""

import re

import psutil

from belay_regression.sandbox import Bot
from belay_regression.sandbox.gateway import CONSOLE_LOG

# Slack echoes the gateway's own goodbye. On a busy machine, its library answers that on a closing socket.
_LATE_ACKNOWLEDGEMENT = re.compile(
    r"Traceback .*\n.* in run_message_listeners\n(?:  .*\n)+\S+ Cannot write to closing transport"
)


def test_shutdown_is_clean(bot: Bot) -> None:
    """Hermes leaves its marker, and neither its pid file nor an MCP server. SIGTERM gives status 1."""
    servers = [each for each in psutil.Process(bot.pid).children(recursive=True) if _is_mcp_server(each)]
    earlier_output = bot.home.read(CONSOLE_LOG)

    assert bot.stop() in (0, 1)

    output = bot.home.read(CONSOLE_LOG).removeprefix(earlier_output)
    assert "Traceback" not in _LATE_ACKNOWLEDGEMENT.sub("", output)
    assert (bot.home.path / ".clean_shutdown").exists()
    assert not (bot.home.path / "gateway.pid").exists()
    bot.wait_until(lambda: not any(map(_is_mcp_server, servers)), "the MCP server to end")


def _is_mcp_server(process: psutil.Process) -> bool:
    try:
        return "mcp_server.py" in " ".join(process.cmdline())
    except psutil.Error:
        return False
