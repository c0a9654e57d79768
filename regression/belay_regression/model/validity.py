"""The transcripts that real providers answer with HTTP 400."""

from belay_regression.model.call import Message


def transcript_fault(messages: list[Message]) -> str | None:
    if not messages:
        return "messages must not be empty"
    if messages[0].role != "user":
        return f"the first message must be the user's, not {messages[0].role}"
    awaited: list[str] = []
    for index, message in enumerate(messages):
        if message.role == "tool":
            if message.call_id not in awaited:
                return f"message {index} answers {message.call_id!r}, which the message before did not call"
            awaited.remove(message.call_id)
        elif awaited:
            return f"message {index} follows tool calls that have no result: {', '.join(awaited)}"
        else:
            awaited = [tool.id for tool in message.tools]
    return f"the last tool calls have no result: {', '.join(awaited)}" if awaited else None
