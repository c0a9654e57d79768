"""A commit whose lines merge cleanly gets a warning when upstream has moved what they stand on."""

import pytest
from tests.upgrade.carry.repos import code

RUN, TOOLS, CONFIG = "gateway/run.py", "tools/guard.py", "hermes_cli/config.py"
BEFORE = {
    CONFIG: 'DEFAULT_CONFIG = {\n    "delegation": {"max_children": 3},\n    "agent": {"retries": 2},\n}\n',
    TOOLS: code("""
        BLOCKED = [
            "rm",
        ]


        def is_denied(command) -> bool:
            word = command.split()[0]
            word = word.lower()
            # in the guard
            print(word)
            print(command)
            return word in BLOCKED


        def guard(command):
            return is_denied(command)


        def split_reply(text, limit=5):
            return text[:limit], text[limit:]
    """),
    RUN: code("""
        from tools import guard as guards
        from tools.guard import guard, split_reply


        class Base:
            def format_text(self, text):
                text = text.strip()
                # in the base
                return text


        class Runner(Base):
            def load_user(self, event):
                return os.getenv("HERMES_USER")

            async def handle(self, event: dict, known):
                if event in known:
                    return known[event]
                denied = guard(event)
                self._db.touch(event)
                reply = self.format_text(event)
                if reply:
                    print("one")
                    print("two")
                    # in the handler
                    print("three")
                    print("four")
                print("five")
                late = 1
                return reply, denied, late
    """),
}


def handler(*lines):
    return {RUN: ("# in the handler", "\n            ".join(lines))}


IN_GUARD = {TOOLS: ("# in the guard", 'if word == "deploy":\n        return True')}
SPLIT = handler("head, rest = split_reply(reply, limit=9)")
LOG = handler("print(reply)")
DEAD = {
    "no callers": (
        [{TOOLS: ("return is_denied(command)", "return False")}],
        IN_GUARD,
        "nothing calls `is_denied` any more; `guard` did",
    ),
    "no callers of its caller": (
        [{RUN: ("guard(event)", "False")}],
        IN_GUARD,
        "`is_denied` is now used only by `guard`, which nothing reaches any more",
    ),
    "a copy is called instead": (
        [
            {RUN: ("import guard, split_reply", "import split_reply\nfrom new import guard")},
            {"new.py": "def guard(c): ...\n"},
        ],
        IN_GUARD,
        "`is_denied` is now used only by `guard`, which nothing reaches any more",
    ),
    "only others call it": (
        [
            {
                TOOLS: ("return is_denied(command)", "return False"),
                "cli.py": "import tools\ntools.is_denied(1)\n",
            }
        ],
        IN_GUARD,
        "`is_denied` is no longer reached through `guard`; check what does that job now",
    ),
    "a constant is not read": (
        [{TOOLS: ("word in BLOCKED", "False")}],
        {TOOLS: ('"rm",', '"rm",\n    "deploy",')},
        "nothing uses `BLOCKED` any more; `is_denied` did",
    ),
    "overridden": (
        [{RUN: ("    def load_user", "    def format_text(self, text): ...\n\n    def load_user")}],
        {RUN: ("# in the base", "text = text.upper()")},
        "`Runner` now has its own `format_text`, which runs in place of this one",
    ),
    "its function returns something else": (
        [{TOOLS: ("-> bool", "-> str | None")}, {TOOLS: ("return word in BLOCKED", "return BLOCKED[0]")}],
        IN_GUARD,
        "returns from `is_denied`, which now returns str or None, and not bool",
    ),
    "its function takes something else": (
        [{RUN: ("event: dict", "event: Event")}],
        handler('print(event["text"])'),
        "reads `event`, which now holds Event, and not dict",
    ),
    "keyword gone": (
        [{TOOLS: ("limit=5", "most=5")}],
        SPLIT,
        "calls `split_reply`, which no longer takes `limit`",
    ),
    "new argument": (
        [{TOOLS: ("limit=5", "*, team, limit=5")}],
        SPLIT,
        "calls `split_reply`, which now needs `team`",
    ),
    "arguments in another order": (
        [{TOOLS: ("limit=5", "team=None, limit=5")}],
        handler("split_reply(reply, 9)"),
        "calls `split_reply` with its `limit` where `team` now goes",
    ),
    "longer result": (
        [{TOOLS: ("text[limit:]", "text[limit:], 0")}],
        SPLIT,
        "calls `split_reply`, which now returns a tuple of 3, and not a tuple of 2",
    ),
    "now asynchronous": (
        [{RUN: ("def load_user", "async def load_user")}],
        handler("print(self.load_user(event))"),
        "calls `self.load_user` without `await`, and it is now asynchronous",
    ),
    "behind an asynchronous wrapper": (
        [{RUN: ("self._db.touch", "await self._db.touch")}],
        handler('db = getattr(self, "_db", None)', "db.set_title(reply)"),
        "calls `db.set_title` without `await`, and upstream now awaits its calls on `_db`",
    ),
    "config key": (
        [{CONFIG: ('"max_children": 3', ""), "migrate.py": 'old.pop("max_children")\n'}],
        handler('print(self.config["delegation"].get("max_children"))'),
        "uses the config key `delegation.max_children`, which upstream has removed",
    ),
    "variable of the environment": (
        [{RUN: ("HERMES_USER", "HERMES_USER_ID")}],
        handler('print(self.environ["HERMES_USER"])'),
        "uses `'HERMES_USER'`, which upstream no longer has anywhere",
    ),
    "early exit removed": (
        [{RUN: ("return known[event]", "event = known[event]")}],
        LOG,
        "was skipped when `event in known`; upstream removed that early exit, so it may run more often",
    ),
    "new condition": (
        [{RUN: ("if reply:", "if reply and self.legacy:")}],
        LOG,
        "now runs only if `self.legacy`",
    ),
    "condition dropped": (
        [{RUN: ("if reply:", "with self.lock:")}],
        LOG,
        "ran only if `reply`, and now runs without that condition",
    ),
    "upstream answers first": (
        [
            {
                TOOLS: (
                    "    word = command",
                    "    if command.trusted:\n        return False\n    word = command",
                )
            }
        ],
        IN_GUARD,
        "is now skipped when `command.trusted`, where upstream returns before it",
    ),
    "cut off": (
        [{TOOLS: ("    word = command", "    return ask(command)\n    word = command")}],
        IN_GUARD,
        "cannot be reached: upstream now always leaves the function above it",
    ),
    "overwritten": (
        [{RUN: ("late = 1", "reply = late = 1")}],
        handler('reply += "!"'),
        "changes `reply`, which upstream now sets again before reading it",
    ),
}
SOUND = {
    "called through a new helper": (
        [
            {
                TOOLS: (
                    "return is_denied(command)",
                    "return ask(command)\n\n\ndef ask(it):\n    return is_denied(it)",
                )
            }
        ],
        IN_GUARD,
    ),
    "imported under another name": (
        [
            {RUN: ("import guard, split", "import guard as check, split")},
            {RUN: ("guard(event)", "check(event)")},
        ],
        IN_GUARD,
    ),
    "an override that calls it": (
        [
            {
                RUN: (
                    "    def load_user",
                    "    def format_text(self, t): super().format_text(t)\n\n    def load_user",
                )
            }
        ],
        {RUN: ("# in the base", "text = text.upper()")},
    ),
    "a new optional argument": ([{TOOLS: ("limit=5", "limit=5, team=None")}], SPLIT),
    "a condition reworded": ([{RUN: ("if reply:", "if reply is not None:")}], LOG),
    "a new exit with the same answer": (
        [{TOOLS: ("    word = command", "    if command.fatal:\n        return True\n    word = command")}],
        IN_GUARD,
    ),
    "a key that stays": (
        [{CONFIG: ('"max_children": 3', "")}],
        handler('print(self.config["agent"]["retries"])'),
    ),
}


@pytest.mark.parametrize(("theirs", "ours", "warning"), DEAD.values(), ids=DEAD)
def test_a_commit_that_may_have_stopped_working_is_told_why(carry_across, theirs, ours, warning):
    commit, repo = carry_across(BEFORE, theirs, ours)

    assert commit.status == "kept"
    [(place, text)] = (each.split(": ", 1) for each in commit.warnings)
    path, line = place.split(":")
    assert text == warning
    assert repo.read(path).split("\n")[int(line) - 1].strip() in ours[path][1]


@pytest.mark.parametrize(("theirs", "ours"), SOUND.values(), ids=SOUND)
def test_a_harmless_change_around_it_gives_no_warning(carry_across, theirs, ours):
    commit, _ = carry_across(BEFORE, theirs, ours)

    assert (commit.status, commit.warnings) == ("kept", [])


def test_keywords_are_told_apart_by_name_when_upstream_adds_one_to_the_call(carry_across):
    def source(*names):
        parameters, given = (
            "".join(f"    {n}=0,\n" for n in names),
            "".join(f"        {n}=1,\n" for n in names),
        )
        return {"agent.py": f"def start(\n{parameters}): ...\n\n\ndef main():\n    start(\n{given}    )\n"}

    old = ["model", "tools", "limit", "session"]
    commit, _ = carry_across(source(*old), [source("provider", *old)], source(*old, "cache"))

    assert (commit.status, commit.warnings) == ("kept", [])
