"""A request's title is what a person wrote."""

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_history, made_up_store

from hermes_belay.insight.subjects import Subject, Subjects, subject_of


@pytest.mark.parametrize("sender", [None, "Alice"])
@pytest.mark.parametrize("prefix", ["", "[Alice] ", "[Alice | Slack user <@U1>] "])
@pytest.mark.parametrize(
    "automatic",
    ["[belay: phase 2, ref 0f] This message is automatic.", "[Continuing toward your goal] Go on."],
)
def test_an_automatic_message_is_no_title_even_if_it_is_nearest(tmp_path, automatic, prefix, sender):
    with made_up_history.writing(tmp_path) as history:
        history.session("s")
        history.row("user", "[Alice] Write the report.")
        history.row("user", prefix + automatic)

    with Subjects(tmp_path) as subjects:
        assert subjects.of("default", "s", history.now, sender) == Subject("Write the report.", "Alice")


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("[Alice] " + "word " * 26 + "ghp_" + "a1B2" * 9, "word " * 26 + "ghp_***"),
        (
            "[Alice] [Content of pay.csv]:\nBob,9000\n[New message]\nEve,1\n\nSum it.",
            "A message with the file pay.csv",
        ),
        (
            "[The user sent a text document: 'a.txt'.]\n\n[Alice] [Content of a.txt]:\nBob,9000",
            "A message with the file a.txt",
        ),
        (
            "[The user sent an image~ Here's what I can see:\n[[[Bob,9000]\n\nSum it.",
            "A message with an attachment",
        ),
        ("[Alice] Sum it.\n\n--- Attached Context ---\nBob,9000", "Sum it."),
    ],
)
def test_a_title_has_no_secret_and_nothing_from_inside_an_attachment(message, title):
    assert subject_of(message).title == title


def test_no_secret_leaves_through_the_command_or_the_report(tmp_path):
    secret = "q7RkZ2mW9xLpT4vB8nYc"
    key = ["-----BEGIN EC PRIVATE KEY-----", secret * 3, "-----END EC PRIVATE KEY-----"]
    with made_up_history.writing(tmp_path) as history:
        history.session("s")
        history.row("user", f"Log in with ghp_{secret} and look.")
        history.step(("search_files", {"pattern": f"sk-{secret}"}, {"total_count": 0}))
        history.step(("report_not_found", {"looking_for": "\n".join(key)}, {}))
    with made_up_store.writing(tmp_path) as store:
        store.turn(3, "not_found", at=made_up_history.START, session_id="s", request_id="abc")
        store.checkpoint(2, "finish", key, [f"password: {secret}"])  # as an earlier version stored it

    verbs = [("requests", "show", "abc"), ("requests", "list", "--all"), ("turns",), ("audit",)]
    shown = [belay(*verb, "--home", tmp_path, *more).out for verb in verbs for more in ((), ("--json",))]
    belay("report", "--html", tmp_path / "report.html", "--home", tmp_path)
    shown.append((tmp_path / "report.html").read_text())

    assert all(part in shown[n] for n in (0, 1, -1) for part in ("ghp_***", "sk-***", "password: ***"))
    assert [n for n, text in enumerate(shown) if secret[:8] in text] == []
