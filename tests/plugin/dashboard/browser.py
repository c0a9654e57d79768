"""Real Chromium, and the real `hermes dashboard`."""

import socket
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from tests.programs import required

PATIENCE_MILLISECONDS = 30_000


@contextmanager
def chromium():
    program = required("chromium", "chromium-browser", "google-chrome")
    # Hermes's own page asks for web fonts.
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback, "--no-proxy-server"])


@contextmanager
def hermes_dashboard(sandbox, **env):
    """Gives the address of the plugin's tab."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = sandbox.root / "dashboard.log"
    with log.open("wb") as file:
        arguments = ("dashboard", "--no-open", "--port", str(port))
        process = sandbox.spawn(*arguments, stdout=file, stderr=file, env=sandbox.env | env)

    def is_listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        sandbox.bot.wait_until(is_listening, "the dashboard to listen")
        yield f"http://127.0.0.1:{port}/belay"
    finally:
        process.kill()
        process.wait()
