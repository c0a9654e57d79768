"""The only way out of the sandbox: it leads Slack's hosts to the fake and refuses every other."""

import asyncio
import ssl
from contextlib import suppress
from pathlib import Path

import trustme

from belay_regression.background import LOOPBACK, Background
from belay_regression.slack import HOSTS, FakeSlack


class Proxy:
    def __init__(self, background: Background, slack: FakeSlack, authority_file: Path) -> None:
        self.refused: list[str] = []
        """Every other `host:port` or URL that was asked for."""
        self.authority_file = authority_file
        self._slack_port = background.serve(slack.app(), _throw_away_tls(authority_file))
        self.url = f"http://{LOOPBACK}:{background.serve_streams(self._handle)}"

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        verb, _, rest = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition(" ")
        target = rest.partition(" ")[0]
        if verb != "CONNECT" or target.removesuffix(":443") not in HOSTS:
            self.refused.append(target)
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        from_slack, to_slack = await asyncio.open_connection(LOOPBACK, self._slack_port)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(_pipe(reader, to_slack), _pipe(from_slack, writer))


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while chunk := await source.read(65536):
                sink.write(chunk)
                await sink.drain()
    finally:
        sink.close()


def _throw_away_tls(authority_file: Path) -> ssl.SSLContext:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(str(authority_file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*HOSTS).configure_cert(context)
    return context
