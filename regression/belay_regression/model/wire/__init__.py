"""One module for each API."""

from belay_regression.model.wire.anthropic import AnthropicMessages
from belay_regression.model.wire.base import Wire
from belay_regression.model.wire.chat import ChatCompletions
from belay_regression.model.wire.gemini import Gemini
from belay_regression.model.wire.responses import Responses

WIRES: tuple[Wire, ...] = (ChatCompletions(), AnthropicMessages(), Responses(), Gemini())
