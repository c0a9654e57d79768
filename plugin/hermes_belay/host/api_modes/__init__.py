"""One class for each shape of request and response that Hermes sends to providers."""

from .anthropic import AnthropicMessages
from .base import ApiMode, Request, tokens_of
from .chat import ChatCompletions
from .responses import Responses

API_MODES: dict[str, ApiMode] = {
    "chat_completions": ChatCompletions(),
    "anthropic_messages": AnthropicMessages(),
    "codex_responses": Responses(),
}

__all__ = ["API_MODES", "ApiMode", "Request", "tokens_of"]
