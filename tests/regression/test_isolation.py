"""The parts that shut a Hermes in, each by itself."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from belay_regression.gate.twin import make_twin
from belay_regression.guest import GUEST
from belay_regression.hermes import Hermes
from belay_regression.sandbox import Sandbox

# The real functions are replaced before the guard wraps them, so nothing is sent even if it fails.
TRY_TO_LEAVE = """
import runpy, socket, sys
socket.getaddrinfo = lambda host, port: print("looked up", host)
socket.socket.connect = lambda self, address: print("connected to", address[0])
runpy.run_path(sys.argv[1])
for host in ("elsewhere.invalid", "192.0.2.1", "127.0.0.1"):
    for attempt in (lambda: socket.getaddrinfo(host, 1), lambda: socket.socket().connect((host, 1))):
        try:
            attempt()
        except OSError:
            pass
"""


def output_of(*command, env):
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def empty_sandbox():
    with Sandbox(sys.executable) as sandbox:
        yield sandbox


def test_the_proxy_refuses_and_records_any_host_but_slacks(empty_sandbox):
    proxy = urlsplit(empty_sandbox.proxy.url)
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.create_connection((proxy.hostname, proxy.port)) as client,
    ):
        target = f"127.0.0.1:{other.getsockname()[1]}"

        client.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())

        assert client.recv(100).startswith(b"HTTP/1.1 403")
    assert empty_sandbox.refused_hosts == [target]


def test_python_that_ignores_the_proxy_stays_on_loopback(empty_sandbox):
    guard = GUEST / "site/sitecustomize.py"

    passed = output_of(sys.executable, "-I", "-c", TRY_TO_LEAVE, guard, env=empty_sandbox.env)

    assert passed.splitlines() == ["looked up 127.0.0.1", "connected to 127.0.0.1"]
    assert empty_sandbox.refused_hosts == ["192.0.2.1", "elsewhere.invalid"]


def test_the_guard_is_on_in_the_sandbox_and_the_service_managers_are_stand_ins(empty_sandbox):
    code = "import socket; print(socket.getaddrinfo.__name__)"
    look_up = "for name in systemctl launchctl sudo; do command -v $name; done"

    assert output_of(sys.executable, "-c", code, env=empty_sandbox.env) == "guarded\n"
    found = output_of("sh", "-c", look_up, env=empty_sandbox.env).split()
    assert found == [str(empty_sandbox.root / "bin" / name) for name in ("systemctl", "launchctl", "sudo")]


def test_a_twin_has_the_builds_overrides_but_not_its_secrets(any_hermes, empty_sandbox, tmp_path):
    build = make_twin(any_hermes, tmp_path / "build")
    (site_packages,) = build.python.parent.parent.glob("lib/*/site-packages")
    (tmp_path / "overlay").mkdir()
    (tmp_path / "overlay/run_agent.py").write_text("print('overlay')")
    (site_packages / "a-overlay.pth").write_text(f"{tmp_path / 'overlay'}\n")
    (build.root / ".env").write_text("SLACK_BOT_TOKEN=xoxb-production")
    (site_packages / "sitecustomize.py").write_text("import os; os.environ['CUSTOMISED'] = 'by a package'")
    (tmp_path / "sitecustomize.py").write_text("import os; os.environ['CUSTOMISED'] = 'yes'")
    env = empty_sandbox.env | {"PYTHONPATH": f"{empty_sandbox.env['PYTHONPATH']}:{tmp_path}"}

    twin = make_twin(Hermes.at(build.python), tmp_path / "twin")

    code = (
        "import os, run_agent, hermes_constants; print(os.environ['CUSTOMISED'], hermes_constants.__file__)"
    )
    printed = output_of(twin.python, "-c", code, env=env).split()
    assert printed == ["overlay", "yes", str(twin.root / "hermes_constants.py")]
    assert not (twin.root / ".env").exists()
    # Debian's Python has a sitecustomize of its own, which hides the one in site-packages from both.
    code = "import os; print(os.environ.get('CUSTOMISED'))"
    assert output_of(twin.python, "-c", code, env=empty_sandbox.env) == output_of(
        build.python, "-c", code, env={}
    )
