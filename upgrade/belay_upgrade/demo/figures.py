"""The two incidents, and what is measured in them."""

from dataclasses import dataclass, fields

from belay_regression.incidents import DeletedMessage, Drift, deleted_message, silent_drift
from belay_regression.sandbox import Bot
from belay_upgrade.progress import Progress


@dataclass(frozen=True)
class Incidents:
    silent_drift: Drift
    deleted_message: DeletedMessage

    @property
    def ended_well(self) -> bool:
        return self.silent_drift.ended_well and self.deleted_message.ended_well

    def to_json(self) -> dict[str, dict[str, object]]:
        return {field.name: _figures(getattr(self, field.name)) for field in fields(self)}


def play_incidents(bot: Bot, progress: Progress) -> Incidents:
    progress("Silent drift: one message asks for seven deliverables, which take more than 150 steps")
    drift = silent_drift(bot)
    progress(f"  {_ending(drift)}")
    progress("The deleted message: every search comes back empty")
    search = deleted_message(bot)
    progress(f"  {_ending(search)}")
    return Incidents(drift, search)


def _ending(played: Drift | DeletedMessage) -> str:
    last_words = " ".join(played.thread.posts[-1].text.split()) if played.thread.posts else "nothing"
    return f"After {played.model_calls} model calls the bot said: {last_words}"


def _figures(played: Drift | DeletedMessage) -> dict[str, object]:
    measured = {name: value for name, value in vars(played).items() if name != "thread"}
    return measured | {"seconds": round(played.seconds, 1), "ended_well": played.ended_well}
