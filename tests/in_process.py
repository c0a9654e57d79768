"""Runs `hermes-belay` inside the test's process, with no terminal."""

import io
import json
import signal
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from belay_cli.main import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line that bad input gets."""
        assert self.code == 2, self
        assert len(self.err.splitlines()) == 1, self
        return self.err


def belay(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with (
        mock.patch("sys.argv", ["hermes-belay", *map(str, arguments)]),
        mock.patch("sys.stdin", io.StringIO()),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    signal.signal(signal.SIGTERM, on_sigterm)
    return Result(code, out.getvalue(), err.getvalue())
