"""Questions that many scenarios ask about a model call."""

from belay_regression.model import ModelCall


def own_answers(call: ModelCall) -> list[str]:
    """The model's earlier answers. Only these show that a session lives: Hermes refetches a thread's text."""
    return [message.text for message in call.messages if message.role == "assistant" and message.text]
