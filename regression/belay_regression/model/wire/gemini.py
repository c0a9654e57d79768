"""Gemini's own API. Hermes speaks it only with `provider: gemini`, to an address that names Google's host."""

import json
from collections.abc import Iterator

from belay_regression.model.call import Message, ModelCall
from belay_regression.model.provider import ApiMode
from belay_regression.model.reply import Reply, ToolUse
from belay_regression.model.wire.base import Json, Usage, text_of

GEMINI_PATH = "/generativelanguage.googleapis.com/v1beta"


class Gemini:
    path = GEMINI_PATH + "/models/{model}:{verb}"

    def read(self, body: Json) -> ModelCall:
        messages: list[Message] = []
        awaited: list[str] = []  # calls have no ids here, and are answered in their order
        for at, content in enumerate(body["contents"]):
            parts = content["parts"]
            for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
                call_id = awaited.pop(0) if awaited else ""
                messages.append(Message("tool", json.dumps(result["response"]), call_id=call_id))
            calls = (part["functionCall"] for part in parts if "functionCall" in part)
            tools = tuple(ToolUse(each["name"], each["args"], f"{at}.{n}") for n, each in enumerate(calls))
            awaited += [tool.id for tool in tools]
            if (text := text_of(parts)) or tools:
                messages.append(Message("assistant" if content["role"] == "model" else "user", text, tools))
        names = [each["name"] for tool in body.get("tools", []) for each in tool["functionDeclarations"]]
        system = text_of(body.get("systemInstruction", {}).get("parts"))
        common = {"messages": body["contents"], "system": system, "stream": "stream" in body["verb"]}
        return ModelCall(ApiMode.CHAT, body | common, system, messages, names)

    def fault(self, call: ModelCall) -> str | None:
        """Gemini 3 accepts this, and answers it with nothing. A refusal shows the cause sooner."""
        roles = [message.role for message in call.messages]
        is_fused = any(roles[at : at + 2] == ["tool", "user"] for at in range(len(roles)))
        return "a function's response is followed by the user's text" if is_fused else None

    def whole(self, reply: Reply, usage: Usage) -> Json:
        parts: list[Json] = [{"text": reply.text}] if reply.text else []
        parts += [{"functionCall": {"name": tool.name, "args": tool.arguments}} for tool in reply.tools]
        counts = {
            "promptTokenCount": usage.input_tokens - reply.thinking_tokens,
            "cachedContentTokenCount": usage.cached_tokens,
            "candidatesTokenCount": usage.output_tokens,
            "thoughtsTokenCount": reply.thinking_tokens,
            "totalTokenCount": usage.total_tokens,
        }
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": counts}

    def stream(self, reply: Reply, usage: Usage) -> Iterator[str]:
        yield f"data: {json.dumps(self.whole(reply, usage))}\n\n"
