"""One script and the calls that it has answered."""

from collections.abc import Callable, Iterable

from belay_regression.model.call import ModelCall, Purpose
from belay_regression.model.reply import Reply, say

Answer = Callable[[ModelCall], Reply]
Script = Answer | Iterable[Reply | Answer]

SCRIPT_ENDED = "The script has no more replies."
_SIDE_ANSWERS = {
    Purpose.TITLE: "A scripted conversation",
    Purpose.JUDGE: '{"done": true, "verdict": "done", "reason": "The goal is met."}',
    Purpose.VERDICT: "DONE",
    Purpose.REPETITION: "0",
    Purpose.EXHAUSTION: "I ran out of steps before the work was done.",
}


class Conversation:
    def __init__(self, cue: str, script: Script, *, opening: bool = False) -> None:
        self.cue = cue
        self.opening = opening
        self.steps: list[ModelCall] = []
        """Calls from the agent loop, each provider attempt among them."""
        self.side_calls: list[ModelCall] = []
        self.side_answers: dict[Purpose, Answer] = {}
        """Replaces the default answer to a kind of side call, such as the goal judge's."""
        self._answer = script if callable(script) else _in_order(script)

    def answer(self, call: ModelCall) -> Reply:
        if call.purpose == Purpose.STEP:
            call.number = len(self.steps) + 1
            self.steps.append(call)
            return self._answer(call)
        self.side_calls.append(call)
        if call.purpose in self.side_answers:
            return self.side_answers[call.purpose](call)
        # A summary replaces the messages that held the cue, so it has to repeat it.
        return say(_SIDE_ANSWERS.get(call.purpose, f"Summary of the work so far on {self.cue}"))

    def calls_for(self, purpose: Purpose) -> list[ModelCall]:
        return [call for call in (*self.steps, *self.side_calls) if call.purpose == purpose]

    def cue_position(self, call: ModelCall) -> tuple[int, int] | None:
        """Where the cue last stands in what the user, or a summary, said."""
        messages = call.messages[:1] if self.opening else call.messages
        for index in reversed(range(len(messages))):
            message = messages[index]
            if message.role != "tool" and (offset := message.text.rfind(self.cue)) >= 0:
                return index, offset
        return None


def _in_order(script: Iterable[Reply | Answer]) -> Answer:
    remaining = iter(script)

    def answer(call: ModelCall) -> Reply:
        item = next(remaining, say(SCRIPT_ENDED))
        return item if isinstance(item, Reply) else item(call)

    return answer
