"""A model that follows a script, behind the three APIs that Hermes speaks."""

from belay_regression.model.call import Message, ModelCall, Purpose
from belay_regression.model.conversation import Conversation, Script
from belay_regression.model.provider import ApiMode, provider_config
from belay_regression.model.reply import Reply, ToolUse, comment, fail, raw, say, think, together, use
from belay_regression.model.server import ModelServer

__all__ = [
    "ApiMode",
    "Conversation",
    "Message",
    "ModelCall",
    "ModelServer",
    "Purpose",
    "Reply",
    "Script",
    "ToolUse",
    "comment",
    "fail",
    "provider_config",
    "raw",
    "say",
    "think",
    "together",
    "use",
]
