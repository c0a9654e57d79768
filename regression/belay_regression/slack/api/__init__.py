"""The Web API, one function a method. To add a method, add a function to the module of its family."""

from belay_regression.slack.api import chat, files, workspace_info
from belay_regression.slack.api.base import METHODS, SlackError

__all__ = ["METHODS", "SlackError", "chat", "files", "workspace_info"]
