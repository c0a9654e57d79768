"""Real Hermes processes, shut in with a fake Slack and a scripted model."""

from belay_regression.sandbox.bot import Bot, Thread
from belay_regression.sandbox.cron import CronJob
from belay_regression.sandbox.home import Home
from belay_regression.sandbox.sandbox import Sandbox, sandbox_for
from belay_regression.sandbox.tools import ScriptedTool, ToolError

__all__ = ["Bot", "CronJob", "Home", "Sandbox", "ScriptedTool", "Thread", "ToolError", "sandbox_for"]
