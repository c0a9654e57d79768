"""A cron job that runs when the scenario says so. Hermes's own scheduler looks only once a minute."""

import json
import subprocess
from datetime import UTC, datetime
from typing import Any

from belay_regression.model import Conversation, Script
from belay_regression.sandbox.bot import Bot
from belay_regression.slack import ALERTS_CHANNEL

_JOBS = "cron/jobs.json"


class CronJob:
    def __init__(self, bot: Bot, prompt: str, script: Script, *options: str) -> None:
        """The `options` are those of `hermes cron create`."""
        self._bot = bot
        self.model: Conversation
        self._name, self.model = bot.sandbox.cue(prompt, script)
        defaults = "--name", self._name, "--deliver", f"slack:{ALERTS_CHANNEL}"
        done = self._hermes("cron", "create", "every 12h", self._name, *defaults, *options)
        if not self.record:
            raise RuntimeError(f"Hermes made no cron job:\n{done.stdout}{done.stderr}")

    @property
    def record(self) -> dict[str, Any]:
        """What Hermes has stored about it, such as `id`, `last_status` and `last_error`."""
        return self._in(self._stored())

    def run(self) -> None:
        """Makes it due, and returns when it has run and its answer is delivered."""
        stored = self._stored()
        job = self._in(stored)
        job["next_run_at"] = datetime.now(UTC).isoformat()
        self._bot.home.write(_JOBS, json.dumps(stored))
        self._hermes("cron", "tick")
        # A gateway's scheduler may have got there first.
        self._bot.wait_until(lambda: self.record["last_run_at"] != job["last_run_at"], "the cron job to run")

    def _stored(self) -> dict[str, Any]:
        return dict(json.loads(self._bot.home.read(_JOBS) or '{"jobs": []}'))

    def _in(self, stored: dict[str, Any]) -> dict[str, Any]:
        return next((job for job in stored["jobs"] if job["name"] == self._name), {})

    def _hermes(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self._bot.sandbox.run(*arguments, env=self._bot.env)
