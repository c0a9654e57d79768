"""A proxy and an environment of its own keep every sandboxed process shut in."""

import asyncio
import os
import shlex
import ssl
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import trustme
from aiohttp import web

from belay_regression.background import LOOPBACK, Background
from belay_regression.errors import BadInput
from belay_regression.guest import GUEST
from belay_regression.guest.belay_tracer import VARIABLE as TRACE
from belay_regression.slack import HOSTS, FakeSlack

WORK_FOLDER, PROGRAMS_FOLDER = "work", "bin"
# A gateway rewrites and reloads the user's service unit when it boots.
_SERVICE_MANAGERS = ("systemctl", "systemd-run", "loginctl", "journalctl", "launchctl", "sudo")
# Hermes uploads no file from these, and TMPDIR may lie in one.
_NO_UPLOADS_FROM = ("/dev", "/root", "/run", "/var/lib", "/var/log", "/var/run")
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


class Proxy:
    """The only way out of the sandbox leads Slack's hosts to the fake and refuses every other."""

    def __init__(self, background: Background, slack: FakeSlack, authority_file: Path) -> None:
        self.refused: list[str] = []
        """Every other `host:port` or URL that was asked for."""
        self.authority_file = authority_file
        self._background, self._authority = background, trustme.CA()
        self._authority.cert_pem.write_to_path(str(authority_file))
        slack_port = background.serve(slack.app(), _throw_away_tls(self._authority, *HOSTS))
        self._ports = {_place(f"https://{host}"): slack_port for host in HOSTS}
        self.url = f"http://{LOOPBACK}:{background.serve_streams(self._handle)}"

    def answer_for(self, url: str, app: web.Application) -> None:
        """From now on, `app` gets what the sandbox sends to that URL's host and port."""
        scheme, host, _ = place = _place(url)
        tls = _throw_away_tls(self._authority, host) if scheme == "https" else None
        self._ports[place] = self._background.serve(app, tls)

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = await reader.readuntil(b"\r\n\r\n")
        verb, _, rest = head.decode("latin-1").partition(" ")
        target, port = rest.partition(" ")[0], None
        with suppress(ValueError):
            port = self._ports.get(_place(f"https://{target}" if verb == "CONNECT" else target))
        if port is None:
            self.refused.append(target)
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        from_app, to_app = await asyncio.open_connection(LOOPBACK, port)
        if verb == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            to_app.write(head)
        await asyncio.gather(_pipe(reader, to_app), _pipe(from_app, writer))


def _place(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while chunk := await source.read(65536):
                sink.write(chunk)
                await sink.drain()
    finally:
        sink.close()


def _throw_away_tls(authority: trustme.CA, *hosts: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0  # Slack's SDK connects anew for each call, and never resumes a session.
    authority.issue_cert(*hosts).configure_cert(context)
    return context


def build_environment(root: Path, hermes_home: Path, python: Path, proxy: Proxy) -> dict[str, str]:
    """A sandboxed process inherits nothing from the caller."""
    folders = {
        "HOME": root / "home",
        "TMPDIR": root / "tmp",
        "HERMES_GATEWAY_LOCK_DIR": root / "home/.local/state/hermes/gateway-locks",
        "HERMES_MANAGED_DIR": root / "managed",
    }
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    routes = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"), proxy.url)
    routes["NO_PROXY"] = f"{LOOPBACK},localhost"
    is_barred = any(map(root.is_relative_to, _NO_UPLOADS_FROM))
    return {
        **{name: str(folder) for name, folder in folders.items()},
        **routes,
        **{name.lower(): value for name, value in routes.items()},
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), str(proxy.authority_file)),
        "PATH": f"{_install_stand_ins(root)}:{python.parent}:{_SYSTEM_PATH}",
        "PYTHONPATH": str(GUEST / "site"),
        "BELAY_SANDBOX_REFUSED": str(root / "refused.log"),
        "HERMES_HOME": str(hermes_home),
        "HERMES_DISABLE_LAZY_INSTALLS": "1",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUNBUFFERED": "1",
        # OpenAI's library otherwise builds its types on first use. If two threads do so at once, as a
        # title and a first step do from 0.20, it may misread every tool call until the process ends.
        "DEFER_PYDANTIC_BUILD": "false",
        **({"HERMES_MEDIA_ALLOW_DIRS": str(root / WORK_FOLDER)} if is_barred else {}),
        **({TRACE: os.environ[TRACE]} if TRACE in os.environ else {}),
    }


def direct_attempts(root: Path) -> list[str]:
    """The hosts that `guest/site/sitecustomize.py` has refused."""
    log = root / "refused.log"
    return log.read_text().splitlines() if log.exists() else []


def service_manager_calls(root: Path) -> list[str]:
    return (root / "service-manager.log").read_text().splitlines()


def _install_stand_ins(root: Path) -> Path:
    """Each stand-in notes how it was called, and fails as on a machine without that manager."""
    folder, log = root / PROGRAMS_FOLDER, root / "service-manager.log"
    folder.mkdir(exist_ok=True)
    log.touch()
    for name in _SERVICE_MANAGERS:
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> {shlex.quote(str(log))}\nexit 1\n')
        (folder / name).chmod(0o755)
        if not os.access(folder / name, os.X_OK):  # The real one would be found in its place.
            raise BadInput(f"no program can run from {root} (mounted noexec?); set TMPDIR to another folder")
    return folder
