"""A request's title is what a person wrote."""

import pytest
from tests.in_process import belay
from tests.plugin.insight import made_up_history, made_up_store

from hermes_belay import opening

ALICE = opening.sender_named("Alice")
FILE = "Bob,9000\n\n[New message]\nEve,1"


def listed(home, *options):
    return belay("requests", "list", "--all", "--home", home, "--json", *options).json["requests"]


def shown(home, message, *, stored="{}", sender=ALICE, files=(), is_recorded=True, chat="C1"):
    """`stored` is how Hermes's history has the message. A reply stands nearer in time."""
    automatic = "[Alice] " * (chat == "C1") + "[belay: phase 2, ref 0f] Go on."
    with made_up_history.writing(home) as history:
        history.session("s")
        history.row("user", stored.format(message))
        history.row("user", "[Bob] danke" if is_recorded else automatic)
    words, _ = opening.words_in(message, sender, files)
    with made_up_store.writing(home) as store:
        store.turn(1, at=history.now, session_id="s").asked_in(chat, "U1")
        store.request(opening=opening.fingerprint(message, words) if is_recorded else None)
        store.request(session_key=f"agent:main:slack:{'dm' if chat == 'D1' else 'group'}:{chat}")
        store.name("U0BOB00000", "Bob")
    [request] = listed(home)
    return request


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("[Alice] [URGENT] Rotate the keys", "[URGENT] Rotate the keys"),
        ("[URGENT] Rotate the keys", "[URGENT] Rotate the keys"),
        ("[Alice] [IMPORTANT: today] Do it", "[IMPORTANT: today] Do it"),
        ("[Alice | Slack user <@U1>] [Alice] is my name", "[Alice] is my name"),
        ('[Replying to: "Hi"]\n\n[Bob] Hi\n\n[New message]\n[Alice] Sum it.', "Sum it."),
        ("[Alice] R&amp;D &lt;b&gt; &amp;lt;\nR&D <b> &lt;", "R&D <b> &lt;"),
        ("[Alice] Ask <@U0BOB00000>, @U0BOB00000, <!here> in <#C2|ops>", "Ask @Bob, @Bob, @here in #ops"),
        ("[Alice] Read <https://a.test/x|this>\nRead this (https://a.test/x)", "Read this"),
        ("[Alice] Translate the file a\nTranslate the file b", "Translate the file a Translate the file b"),
        ("[Alice] " + "word " * 26 + "ghp_" + "a1B2" * 9, "word " * 26 + "ghp_***"),
        (
            f"[The user sent a text document: 'a.txt'.]\n\n[Alice] [Content of a.txt]:\n{FILE}\n\nSum it.",
            "Sum it.",
        ),
        (f"[Content of a.txt]:\n{FILE}\n\n[Content of b.txt]:\nBob,9000\n\nSum\n\nboth.", "Sum both."),
        (f"[Alice] [Content of a.txt]:\n{FILE}", "A message with the file a.txt"),
        ("[Alice] [Content of gone.csv]:\nEve,2\n\nSum it.", "A message with the file gone.csv"),
        (
            "[The user sent an image~ Here's what I can see:\n[[[Bob,9000]\n\nSum it.",
            "A message with an attachment",
        ),
        ("[Alice] Sum it.\n\n--- Attached Context ---\nBob,9000", "Sum it."),
    ],
)
def test_a_title_is_what_the_person_wrote_with_no_secret_and_no_attachment(tmp_path, message, title):
    assert shown(tmp_path, message, files=[FILE, "Bob,9000"])["title"] == title


@pytest.mark.parametrize(
    ("stored", "title"),
    [("[Mon 10:00] {}", "Sum it."), ("{}\n\n[Bob] and more", "Sum it."), ("[Alice] Another.", None)],
)
def test_a_recorded_message_is_found_however_hermes_stores_it_and_is_never_guessed(tmp_path, stored, title):
    assert shown(tmp_path, "[Alice] Sum it.", stored=stored)["title"] == title


@pytest.mark.parametrize(
    ("message", "chat", "sender"), [("[Alice] [URGENT] Do it", "C1", "Alice"), ("[URGENT] Do it", "D1", "U1")]
)
def test_only_a_request_of_an_earlier_version_is_guessed(tmp_path, message, chat, sender):
    request = shown(tmp_path, message, chat=chat, is_recorded=False)
    assert (request["title"], request["asked_by"]) == ("[URGENT] Do it", sender)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("ÜBERSETZE", "b"),
        ("r&d", "a"),
        ("@bob", "cb"),
        ("bob #ops", "c"),
        ('"the keys"', "ca"),
        ("alice rotate", "a"),
        ("%", ""),
        ("a1B2a1B2", ""),
        ("Eve,1", ""),
    ],
)
def test_a_search_reads_text_person_and_channel_but_no_secret_or_file(tmp_path, typed, found):
    with made_up_store.writing(tmp_path) as store:
        store.asked("Rotate the keys of R&amp;D", "Alice", "#general", request_id="a")
        store.asked(f"Übersetze ghp_{'a1B2' * 9}", "Bob", "#general", request_id="b")
        store.asked("Count the keys", "Bob", "#ops", request_id="c", before=f"[Content of a]:\n{FILE}\n\n")

    assert "".join(each["id"] for each in listed(tmp_path, "--search", typed)) == found


def test_a_message_in_mid_work_points_back_and_a_hand_over_forward(tmp_path):
    with made_up_store.writing(tmp_path) as store:
        store.asked("Deploy it", request_id="job").request(successor="answer", session_key="k")
        store.asked("danke", request_id="aside").request(successor="job", session_key="k")
        store.asked("staging", request_id="answer").request(session_key="k")

    links = [(each["part_of"], each["continues"], each["continued_in"]) for each in listed(tmp_path)]
    assert links == [(None, "job", None), ("job", None, None), (None, None, "answer")]
    assert "Written during: job, Deploy it" in belay("requests", "show", "aside", "--home", tmp_path).out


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
