"""Where git's merge stops, a change is placed only if one place is beyond doubt."""

import pytest
from tests.upgrade.carry.repos import NEW_SLACK, OLD_SLACK, Repo, code, functions, statuses

FILE, OTHER = "gateway/run.py", "gateway/delivery.py"
DELIVER = code("""
    def deliver(message, channel):
        formatted_text = format_for_platform(message)
        destination_thread = resolve_thread(channel)
        delivery_receipt = post_message(destination_thread, formatted_text)
        record_delivery_metrics(delivery_receipt, channel)
        remember_last_delivery(channel)
        return delivery_receipt
""")
IMPORTS = "from helpers import *\n\n\n"
RUN = IMPORTS + functions("start") + DELIVER + "\n\n" + functions("stop")
THREAD = "    destination_thread = resolve_thread(channel)\n"
MINE, THEIRS = "    log_outgoing_message(channel)\n", "    check_rate_limit(channel)\n"
ADD_MINE = {FILE: (THREAD, THREAD + MINE)}
CHANGE_THREAD = {FILE: ("resolve_thread(channel)", "resolve_thread(channel, strict=True)")}
AS_METHOD = "class Delivery:\n" + "".join(f"    {line}\n" for line in DELIVER.splitlines())


@pytest.mark.parametrize(
    ("theirs", "mine", "path", "expected"),
    [
        pytest.param(
            {FILE: (THREAD, THREAD + THEIRS)},
            ADD_MINE,
            FILE,
            THREAD + THEIRS + MINE + "    delivery_receipt =",
            id="both insert",
        ),
        pytest.param(
            {FILE: ("format_for_platform", "render")},
            CHANGE_THREAD,
            FILE,
            "render(message)\n    destination_thread = resolve_thread(channel, strict=True)\n",
            id="next line changed",
        ),
        pytest.param(
            {FILE: (DELIVER, ""), OTHER: IMPORTS + AS_METHOD},
            ADD_MINE,
            OTHER,
            f"    {THREAD}    {MINE}        delivery_receipt =",
            id="moved into a class in another file",
        ),
        pytest.param(
            {
                FILE: RUN.replace("def deliver", "def send")
                .replace("(message)", "(message, 1)")
                .replace("= post_", "= put_")
            },
            CHANGE_THREAD,
            FILE,
            "strict=True)\n    delivery_receipt = put_",
            id="function renamed and both neighbours changed",
        ),
    ],
)
def test_a_change_is_placed(carry_across, theirs, mine, path, expected):
    commit, clone = carry_across({FILE: RUN}, [theirs], mine)

    assert commit.status == "adapted"
    assert expected in clone.read(path)
    assert clone.git("show", "--format=", "--name-only") == path
    assert commit.how
    assert path in commit.diff


def test_both_sides_names_stay_in_an_import(carry_across):
    commit, clone = carry_across(
        {FILE: "from os import sep\n"}, [{FILE: ("sep", "sep, name")}], {FILE: ("sep", "sep, path")}
    )
    assert (commit.status, clone.read(FILE)) == ("adapted", "from os import sep, name, path\n")


CALL = "send(\n    text_of_the_message=1,\n    channel_of_the_message=2,\n)\n"
TABLE = "[tool.some_settings]\nfirst_of_the_settings = 1\n"
REWRITTEN = DELIVER.replace("resolve_thread(channel)", "lookup(channel)")


@pytest.mark.parametrize(
    ("before", "theirs", "mine", "reason"),
    [
        pytest.param(
            {}, {FILE: (DELIVER, REWRITTEN)}, CHANGE_THREAD, "changed the same lines", id="same line"
        ),
        pytest.param(
            {},
            {FILE: (DELIVER, ""), OTHER: DELIVER, "gateway/relay.py": DELIVER},
            ADD_MINE,
            "more than one place",
            id="moved to two files",
        ),
        pytest.param(
            {OTHER: DELIVER},
            {FILE: (DELIVER, "")},
            ADD_MINE,
            "changed the same lines",
            id="removed, with a look-alike that was always there",
        ),
        pytest.param(
            {},
            {FILE: (DELIVER, REWRITTEN), OTHER: IMPORTS + DELIVER},
            CHANGE_THREAD,
            "changed the same lines",
            id="copied to another file, then changed",
        ),
        pytest.param(
            {},
            {FILE: RUN.replace(DELIVER, REWRITTEN) + DELIVER.replace("def deliver", "def relay")},
            CHANGE_THREAD,
            "changed the same lines",
            id="copied in the file, then changed",
        ),
        pytest.param(
            {},
            {FILE: (DELIVER, ""), OTHER: REWRITTEN},
            CHANGE_THREAD,
            f"moved it here from {FILE}",
            id="moved and changed",
        ),
        pytest.param(
            {FILE: DELIVER},
            {FILE: DELIVER.replace("formatted_text", "body")},
            {FILE: (THREAD, THREAD + "    print(formatted_text)\n")},
            "formatted_text",
            id="uses a variable that was renamed",
        ),
        pytest.param(
            {FILE: CALL},
            {FILE: ("1,\n", "1,\n    retries=3,\n")},
            {FILE: ("1,\n", "1,\n    retries=5,\n")},
            "'retries' repeated",
            id="both add one argument",
        ),
        pytest.param(
            {"a.toml": TABLE},
            {"a.toml": TABLE + "x=1\n"},
            {"a.toml": TABLE + "x=2\n"},
            "no longer valid TOML",
            id="both add one key",
        ),
        pytest.param(
            {},
            {FILE: (THREAD, THREAD + "    timeout = 5\n")},
            {FILE: (THREAD, THREAD + "    timeout = 9\n")},
            "both set timeout",
            id="both set one variable",
        ),
        pytest.param({"a.png": b"\0a"}, {"a.png": b"\0b"}, {"a.png": b"\0c"}, "not plain text", id="binary"),
        pytest.param({}, {OTHER: "A = 1\n"}, {OTHER: "B = 2\n"}, "both added", id="both add one file"),
        pytest.param({}, CHANGE_THREAD, {FILE: None}, "removes or renames it", id="removes a changed file"),
    ],
)
def test_doubt_is_a_conflict(carry_across, before, theirs, mine, reason):
    commit, clone = carry_across({FILE: RUN, **before}, [theirs], mine)

    assert commit.status == "conflict"
    assert reason in commit.collisions[0].reason
    assert "Upstream's change 1" in commit.collisions[0].upstream_commits[0]
    assert clone.git("ls-files", "--unmerged")


def test_a_slack_fix_and_its_test_follow_the_adapter_where_git_loses_it(install):
    test = "from gateway.platforms import slack\nfrom gateway.platforms.slack import react\n"
    install.commit(
        "Fix replies", {OLD_SLACK: ("event.send_reply", "event.reply"), "tests/test_reply.py": test}
    )

    staged = install.stage()

    clone = Repo(staged.clone)
    assert (statuses(staged), staged.commits[0].warnings) == ([("Fix replies", "adapted")], [])
    assert "send_reply_text = event.reply\n" in clone.read(NEW_SLACK)
    assert not (clone.folder / OLD_SLACK).exists()
    assert clone.read("tests/test_reply.py").startswith(
        "from plugins.platforms.slack import adapter as slack\n"
        "from plugins.platforms.slack.adapter import react\n"
    )
    install.git("rebase", "--onto", staged.target, staged.base, check=False)
    assert f"DU {OLD_SLACK}" in install.git("status", "--short")


def test_a_conflict_in_moved_code_is_marked_where_the_code_now_is(carry_across):
    settings = "".join(f'    "default_setting_number_{number}": {number},\n' for number in range(200))
    table = f"DEFAULTS = {{\n{settings}}}\n"
    moved = {FILE: "from gateway.delivery import DEFAULTS\n", OTHER: table.replace(": 150,", ": 3600,")}

    commit, clone = carry_across({FILE: table}, [moved], {FILE: (": 150,", ": 1200,")})

    [collision] = commit.collisions
    sides = [side.split()[1:] for side in (collision.original, collision.upstream, collision.carried)]
    assert (collision.path, collision.line, sides) == (OTHER, 152, [["150,"], ["3600,"], ["1200,"]])
    assert clone.git("status", "--short") == f"UU {OTHER}"
    clone.git("checkout", "--theirs", OTHER)
    assert clone.read(OTHER) == table.replace(": 150,", ": 1200,")


def test_a_small_change_is_shown_within_a_long_conflict(carry_across):
    lines = "".join(f"line {number}\n" for number in range(100))
    commit, _ = carry_across({"a.txt": lines}, [{"a.txt": "gone\n"}], {"a.txt": ("line 70", "mine")})
    assert commit.collisions[0].carried.split("\n")[2:5] == ["line 69", "mine", "line 71"]


def test_a_look_alike_in_another_function_is_not_where_the_code_went(carry_across):
    ending = (
        '    except Exception as error:\n        logger.debug("The session database failed: %s", error)\n'
    )
    append = f"def append():\n    try:\n        write(\n            1,\n        )\n{ending}\n\n"
    reset = f"def reset():\n    try:\n        clear()\n{ending}"
    theirs = "def append():\n    write(1)\n\n\n" + reset.replace(
        "clear()", "clear(\n            2,\n        )"
    )

    commit, _ = carry_across({FILE: append + reset}, [{FILE: theirs}], {FILE: ("Exception", "OSError")})

    assert commit.status == "conflict"


def test_a_name_that_upstream_replaced_next_to_the_change_is_a_conflict(carry_across):
    before = "early_parts, late_parts = [], []\n\n\ndef build(probe):\n    early_parts.append(probe)\n"
    before += "    return join_all_the_parts(probe)\n"
    theirs = {FILE: ("early_parts.append", "late_parts.append")}

    commit, _ = carry_across(
        {FILE: before}, [theirs], {FILE: ("    return", "    early_parts.append(1)\n    return")}
    )

    assert "use early_parts, which upstream replaced with late_parts" in commit.collisions[0].reason


def test_a_new_row_stays_in_its_table(carry_across):
    table, end = "| the first of the settings | 1 |\n", "\nThe last paragraph of the page.\n"
    theirs, mine = f"{table}\nTheir paragraph.\n{end}", f"{table}| mine | 2 |\n{end}"
    _, clone = carry_across({"a.md": table + end}, [{"a.md": theirs}], {"a.md": mine})
    assert clone.read("a.md") == f"{table}| mine | 2 |\n\nTheir paragraph.\n{end}"


SENDING = """def send(channel, text):
    formatted_message = format_for_slack(text)
    response_of_slack = post_to_channel(channel, formatted_message)
    return response_of_slack
"""
UNRELATED = "def unrelated_helper():\n    return compute_something_else()\n"
RETRYING = {"chat.py": ("post_to_channel(", "post_with_retries(")}


def test_a_conflict_shows_the_function_where_it_went(carry_across):
    rewritten = "def send(channel, text):\n    return deliver_again_and_again(channel, text)\n"
    moves = {"chat.py": UNRELATED, "delivery.py": SENDING}

    commit, _ = carry_across({"chat.py": SENDING}, [moves, {"delivery.py": rewritten}], RETRYING)

    [collision] = commit.collisions
    assert (collision.upstream, collision.upstream_place) == (rewritten, "delivery.py:1, in `send`")


def test_a_conflict_says_that_its_function_was_not_found(carry_across):
    commit, _ = carry_across({"chat.py": SENDING}, [{"chat.py": UNRELATED}], RETRYING)

    [collision] = commit.collisions
    assert (collision.upstream, collision.upstream_place) == ("", "`send` was not found")
