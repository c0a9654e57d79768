"""One class for each shape of request and response that Hermes sends to providers, found by itself."""

from ...discovery import subclasses_in
from .anthropic import AnthropicMessages
from .base import ApiMode, Request, tokens_of
from .chat import ChatCompletions
from .responses import Responses

API_MODES: dict[str, ApiMode] = {mode.name: mode() for mode in subclasses_in(__name__, ApiMode)}

__all__ = [
    "API_MODES",
    "AnthropicMessages",
    "ApiMode",
    "ChatCompletions",
    "Request",
    "Responses",
    "tokens_of",
]
