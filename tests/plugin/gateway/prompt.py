"""Hermes's interactive CLI, on a pseudo-terminal."""

import os
import pty
import termios
import threading
import time
from contextlib import suppress


class Prompt:
    def __init__(self, bot):
        self._bot = bot
        self._seen = b""

    def __enter__(self):
        # Hermes 0.22 would first ask whether it may collect metrics.
        self._bot.configure({"telemetry": {"shared_metrics": {"enabled": True, "send": False}}})
        self._keyboard, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (50, 200))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        env = self._bot.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self._process = self._bot.sandbox.spawn("chat", env=env, start_new_session=True, **streams)
        os.close(terminal)
        threading.Thread(target=self._read, daemon=True).start()
        self._wait_for("\u276f")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._keyboard)

    def type(self, text, until):
        self._seen = b""
        os.write(self._keyboard, text.encode())
        self._wait_for(text[-5:].strip()[-1])
        time.sleep(0.3)  # Hermes 0.22 takes an Enter that follows at once for a part of a paste
        os.write(self._keyboard, b"\r")
        self._wait_for(until)

    def _wait_for(self, text):
        try:
            self._bot.wait_until(lambda: text.encode() in self._seen, f"{text!r} in the terminal")
        except AssertionError as error:
            error.add_note(self._seen[-3000:].decode(errors="replace"))
            raise

    def _read(self):
        with suppress(OSError):
            while chunk := os.read(self._keyboard, 65536):
                self._seen += chunk
