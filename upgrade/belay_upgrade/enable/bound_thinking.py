"""Frees conversations from the plugin's prompt, so that they go on once it is switched off.

Claude signs its thinking together with the system prompt, the tools and the notes that it saw. Without the
plugin Anthropic refuses that signature, and Hermes 0.17.0 then fails each turn there that uses a tool.
Hermes sends back only the last answer's thinking, so only that is taken out.
"""

import json
from contextlib import suppress

from belay_upgrade.database import STATE_DB, opened
from belay_upgrade.errors import NeedsOperator
from belay_upgrade.install import Profile, root_home
from hermes_belay.errors import BadInput as UnreadableStore
from hermes_belay.store.reader import reading

_STEERED = (
    "SELECT DISTINCT session_id FROM turns WHERE profile = ? AND mode != 'observe' AND model LIKE '%claude%'"
)
# On 0.17.0 a compression goes on in a child of the session. With a NULL in `reasoning_content`, Hermes
# would send `reasoning` as text in one step and not in the next, which voids the new thinking too.
_UNSIGN = """
    WITH RECURSIVE steered(id) AS (
        SELECT value FROM json_each(?)
        UNION SELECT sessions.id FROM sessions JOIN steered ON parent_session_id = steered.id
    )
    UPDATE messages
    SET reasoning_details = NULL, reasoning_content = '', reasoning = ifnull(reasoning, reasoning_content)
    WHERE reasoning_details LIKE '%"signature"%' AND id IN (
        SELECT max(id) FROM messages WHERE session_id IN steered AND role = 'assistant' GROUP BY session_id
    )
"""


def describe_bound(profile: Profile) -> list[str]:
    if not (count := len(_steered_sessions(profile))):
        return []
    conversations = f"{count} conversation{'s' * (count > 1)}"
    return [f"unsign Claude's last thinking in {conversations}, since it is valid only with the plugin"]


def unbind(profile: Profile) -> list[str]:
    """Returns a warning if it could not. The text of the thinking stays, in a column of its own."""
    if not (sessions := _steered_sessions(profile)):
        return []
    try:
        with opened(profile.home / STATE_DB, write=True) as database:
            database.execute(_UNSIGN, [json.dumps(sessions)])
    except NeedsOperator as error:
        return [f"If Claude refuses a thread's thinking from now on, write `!new` there: {error}."]
    return []


def _steered_sessions(profile: Profile) -> list[str]:
    with suppress(UnreadableStore), reading(root_home(profile.home)) as store:  # `describe_open` says so
        return [session for (session,) in store.execute(_STEERED, [profile.name])]
    return []
