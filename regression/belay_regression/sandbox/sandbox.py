"""Puts the fakes, the scratch homes and the environment together."""

import itertools
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from belay_regression.background import LOOPBACK, Background
from belay_regression.guest import GUEST
from belay_regression.hermes import Hermes
from belay_regression.model import ApiMode, Conversation, ModelServer, Script, ToolUse, provider_config
from belay_regression.reaper import Reaper
from belay_regression.sandbox import transcript
from belay_regression.sandbox.bot import Bot
from belay_regression.sandbox.cron import CronJob
from belay_regression.sandbox.gateway import Probes, hermes_command
from belay_regression.sandbox.home import QUIET, Config, Home, merged
from belay_regression.sandbox.isolation import (
    PROGRAMS_FOLDER,
    WORK_FOLDER,
    Proxy,
    build_environment,
    direct_attempts,
    service_manager_calls,
)
from belay_regression.sandbox.tools import Arguments, Result, Route, ScriptedTool, ToolServer
from belay_regression.slack import ALICE, BOB, HOME_CHANNEL, HOSTS, FakeSlack

_RENAMED_IN_0_22 = {"todo": "todo_list", "process": "process_manage", "cronjob": "cronjob_manage"}
_UNSENT = re.compile(r"Hermes never sent an answer \(of ([\d.]+)\)")
_TAKES_A_QUERY = {"type": "object", "properties": {"query": {"type": "string"}}}


class Sandbox:
    """Use it in a `with` block. Leaving the block kills every process that has the sandbox's HOME.

    `root` is kept afterwards; without one, a temporary folder is used and removed. `plugins` are enabled;
    `installed_plugins` are only copied in, and `config` says which of them are on.
    """

    def __init__(
        self,
        python: Path | str,
        root: Path | None = None,
        *,
        api_mode: ApiMode = ApiMode.CHAT,
        config: Config | None = None,
        plugins: Iterable[Path] = (),
        installed_plugins: Iterable[Path] = (),
        env: Mapping[str, str] | None = None,
        hermes_home: Path | None = None,
        timeout: float = 180,
    ) -> None:
        self.python = Path(python).absolute()
        self.root = (root or Path(tempfile.mkdtemp(prefix="belay-"))).resolve()
        self.workdir = self.root / WORK_FOLDER
        """Where Hermes starts and its tools run."""
        self.timeout = timeout
        self.bots: list[Bot] = []
        self.failed_waits = 0
        """Since the last `mark`, also those that a scenario has caught."""
        self._api_mode = api_mode
        self._faults_taken_at = 0.0
        self._cues = itertools.count(1)
        self.workdir.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            self._start_fakes(cleanup)
            cleanup.callback(Reaper(self.root / "home", self.root if root is None else None).reap)
            home = self.root / (hermes_home or "home/.hermes")
            self.env = self._environment(home) | dict(env or {})
            for folder in installed_plugins:
                Home(home).copy_plugin(folder, folder.name)
            self.bot = self._add_bot(home, None, config or {}, plugins)
            self.home = self.bot.home
            self.offer_tool("search_slack", [], description="Search the workspace's Slack messages.")
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        for bot in self.bots:
            bot.kill()
        self._cleanup.close()

    def start(self) -> Bot:
        return self.bot.start()

    def ensure_started(self) -> Bot:
        return self.bot if self.bot.running else self.start()

    def add_profile(self, name: str, config: Config | None = None, plugins: Iterable[Path] = ()) -> Bot:
        """A profile with a workspace and tokens of its own. Its gateway is not started."""
        return self._add_bot(self.home.path / "profiles" / name, name, config or {}, plugins)

    def offer_tool(
        self,
        name: str,
        returns: Result | Callable[[Arguments], Result],
        *,
        via: Route = "plugin",
        description: str = "A tool for tests.",
        parameters: Mapping[str, Any] = _TAKES_A_QUERY,
    ) -> ScriptedTool:
        """Call it before `start`. Hermes renames an MCP tool: find it in `ModelCall.tools` by its ending."""
        self.tools[name] = ScriptedTool(name, returns, via, description, dict(parameters))
        if via == "mcp":
            server = {
                "command": sys.executable,
                "args": ["-I", str(GUEST / "mcp_server.py"), self._tools_url],
            }
            self.home.configure({"mcp_servers": {"sandbox": server}})
        return self.tools[name]

    def offer_web_search(self, results: Callable[[str], list[dict[str, str]]]) -> list[str]:
        """Gives Hermes's own `web_search` a back end. A result has `title`, `url` and `content`.

        Call it before `start`. Returns the list in which the queries will gather.
        """
        self._tool_server.web_results = results
        self.home.set_env(SEARXNG_URL=f"{self._tools_url}/searxng")
        self.home.configure({"web": {"search_backend": "searxng"}})
        return self._tool_server.web_searches

    def offer_program(self, name: str, script: str) -> None:
        """Puts a shell script first on the `PATH`, in place of a program that must not really run."""
        program = self.root / PROGRAMS_FOLDER / name
        program.write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        program.chmod(0o755)
        # Hermes's terminal is a login shell, whose profile may set another PATH.
        first = f"export PATH={shlex.quote(str(program.parent))}:$PATH\n"
        Path(self.env["HOME"], ".profile").write_text(first, encoding="utf-8")

    def add_cron_job(self, prompt: str, script: Script = (), *options: str) -> CronJob:
        return CronJob(self.bot, prompt, script, *options)

    def cue(self, text: str, script: Script) -> tuple[str, Conversation]:
        """Marks `text`, so that the model answers from `script` wherever the text is sent."""
        cue = f"(ref {next(self._cues)})"
        return f"{text} {cue}", self.model.script(cue, script)

    def command(self, *arguments: str) -> list[str]:
        """`hermes ARGUMENTS`, to be run with `env`."""
        return hermes_command(self.python, *arguments)

    def spawn(self, *arguments: str, **options: Any) -> "subprocess.Popen[Any]":
        """Starts `hermes ARGUMENTS`; the options are Popen's."""
        defaults: dict[str, Any] = {"env": self.env, "cwd": self.workdir, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(self.command(*arguments), **(defaults | options))

    def run(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs `hermes ARGUMENTS` to its end and captures the output."""
        defaults: dict[str, Any] = {
            "env": self.env,
            "cwd": self.workdir,
            "timeout": self.timeout,
            "input": "",
        }
        return subprocess.run(
            self.command(*arguments), capture_output=True, text=True, **(defaults | options)
        )

    @property
    def refused_hosts(self) -> list[str]:
        """Every outside host that was asked for, through the proxy or past it."""
        asked = [*self.proxy.refused, *direct_attempts(self.root)]
        return sorted(set(asked) - set(HOSTS))

    @property
    def service_manager_calls(self) -> list[str]:
        return service_manager_calls(self.root)

    def take_faults(self) -> list[str]:
        """What the fakes could not accept since the last call: the fixtures fail a test on any."""
        faults = [*self.model.faults, *self._tool_server.faults]
        self.model.faults.clear()
        self._tool_server.faults.clear()
        # The plugin's late delivery would otherwise hide a Hermes that cannot post. An earlier scenario's
        # answer may come during this one, which is not to blame for it.
        since, self._faults_taken_at = self._faults_taken_at, time.time()
        given_at = (at for bot in self.bots for at in _UNSENT.findall(bot.home.read("logs/errors.log")))
        if any(float(at) > since for at in given_at):
            faults.append("Hermes never sent an answer, and the plugin posted it.")
        return faults

    def mark(self) -> None:
        """Leaves what has happened so far out of later transcripts."""
        self.failed_waits = 0
        self._recorder.mark()

    def transcript(self) -> str:
        return self._recorder.text()

    def _start_fakes(self, cleanup: ExitStack) -> None:
        self.background = Background()
        cleanup.callback(self.background.close)
        self._slack, self.model, self._tool_server = FakeSlack(), ModelServer(), ToolServer()
        self.tools, self.web_searches = self._tool_server.offered, self._tool_server.web_searches
        self.proxy = Proxy(self.background, self._slack, self.root / "authority.pem")
        self.probes = Probes(self.background)
        self.model_url = f"http://{LOOPBACK}:{self.background.serve(self.model.app())}"
        self._tools_url = f"http://{LOOPBACK}:{self.background.serve(self._tool_server.app())}"
        self._recorder = transcript.Recorder(self.model)

    def _environment(self, home: Path) -> dict[str, str]:
        guests = {"BELAY_SANDBOX_TOOLS": self._tools_url, "BELAY_SANDBOX_PROBE_PORT": str(self.probes.port)}
        return build_environment(self.root, home, self.python, self.proxy) | guests

    def _add_bot(self, path: Path, profile: str | None, config: Config, plugins: Iterable[Path]) -> Bot:
        home, slack = Home(path), self._slack.add_workspace()
        home.configure(merged(QUIET, provider_config(self.model_url, self._api_mode)))
        home.configure({"terminal": {"cwd": str(self.workdir)}})
        home.configure(config)
        home.set_env(
            SLACK_BOT_TOKEN=slack.bot_token,
            SLACK_APP_TOKEN=slack.app_token,
            SLACK_ALLOWED_USERS=f"{ALICE.id},{BOB.id}",
            SLACK_HOME_CHANNEL=HOME_CHANNEL,
        )
        for folder in (GUEST / "sandbox_probe", *plugins):
            home.install_plugin(folder)
        self._recorder.add_profile(profile, home, slack)
        self.bots.append(Bot(self, home, slack, profile))
        return self.bots[-1]


def sandbox_for(hermes: Hermes, **options: Any) -> Sandbox:
    sandbox = Sandbox(hermes.python, **{"hermes_home": hermes.scratch_home, **options})
    if hermes.at_least("0.22"):
        sandbox.model.adapt_tool = _as_from_0_22
    return sandbox


def _as_from_0_22(tool: ToolUse) -> ToolUse:
    """Three of Hermes's tools have new names, and `clarify` takes a list."""
    if tool.name == "clarify" and isinstance(tool.arguments, Mapping) and "question" in tool.arguments:
        return replace(tool, arguments={"questions": [tool.arguments]})
    return replace(tool, name=_RENAMED_IN_0_22.get(tool.name, tool.name))
