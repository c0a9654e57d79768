"""`replay` over transcripts."""

import gzip
import json
from pathlib import Path

import pytest
from tests.in_process import belay

TRACES = Path(__file__).parents[3] / "shared" / "traces"
WORDS = ["kestrel", "хостинг", "DNS", "vercel", "homepage", "www", "shipping", "party"]


def run(name="futile"):
    messages = [{"role": "user", "content": "Find it."}]
    for word in WORDS:
        function = {"name": "search_slack", "arguments": json.dumps({"query": word})}
        messages.append({"role": "assistant", "tool_calls": [{"id": word, "function": function}]})
        messages.append({"role": "tool", "tool_call_id": word, "content": "[]"})
    return json.dumps({"id": name, "success": False, "messages": messages}, ensure_ascii=False) + "\n"


def steps(call, result):
    return [{"role": "user", "content": "Find it."}, *(each for w in WORDS for each in (call(w), result(w)))]


def dump(**body):
    return json.dumps({"session_id": "s", "request": {"body": body}}, indent=2)


def tagged(speaker, tag, **value):
    return {"from": speaker, "value": f"<think>\n</think>\n<{tag}>\n{json.dumps(value)}\n</{tag}>"}


CHAT = json.loads(run())["messages"]
FORMATS = {
    "no ids": json.dumps({"messages": CHAT}).replace('"tool_call_id"', '"x"'),
    "session log": "\n".join(map(json.dumps, [{"role": "session_meta", "tools": []}, *CHAT])),
    "session snapshot": json.dumps({"session_id": "s", "messages": CHAT}, indent=2),
    "chat dump with a note": dump(messages=[*CHAT[:7], {"role": "user", "content": "[belay] a"}, *CHAT[7:]]),
    "Anthropic dump": dump(
        messages=steps(
            lambda w: {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": w, "name": "search", "input": {"query": w}}],
            },
            lambda w: {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": w, "content": "[]"}],
            },
        )
    ),
    "Responses dump": dump(
        input=steps(
            lambda w: {
                "type": "function_call",
                "call_id": w,
                "name": "search",
                "arguments": f'{{"q": "{w}"}}',
            },
            lambda w: {"type": "function_call_output", "call_id": w, "output": "[]"},
        )
    ),
    "ShareGPT": json.dumps(
        {
            "conversations": steps(
                lambda w: tagged("gpt", "tool_call", name="search", arguments={"query": w}),
                lambda _: tagged("tool", "tool_response", name="search", content=[]),
            )
        }
    ),
}


def replayed(path, content, *arguments):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return belay("replay", path, *arguments)


def refusals(result):
    return [each["step"] for each in result.json["runs"][0]["interventions"] if each["action"] != "advise"]


@pytest.mark.parametrize(
    "content",
    [
        run(),
        run().strip(),
        "\ufeff" + run().replace("\n", "\r\n\r\n"),
        run().encode("utf-16"),
        gzip.compress(run().encode()),
    ],
    ids=["clean", "no last newline", "BOM and CRLF", "UTF-16", "gzip"],
)
def test_files_as_people_save_them(tmp_path, content):
    result = replayed(tmp_path / "runs", content, "--json")
    assert result.json["runs"][0]["id"] == "futile"
    assert refusals(result) == [6, 7, 8]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_that_hermes_writes_shows_the_same_loop(tmp_path, name):
    assert refusals(replayed(tmp_path / "runs", FORMATS[name], "--json")) == [6, 7, 8]


def test_success_may_be_a_number(tmp_path):
    result = replayed(tmp_path / "runs", run().replace("false", "1"), "--json")
    assert result.json["refusal_rates"] == {"successful": {"runs": 1, "refused": 1}}


def test_a_file_with_no_calls_does_not_pass_in_silence(tmp_path):
    assert "no tool call" in replayed(tmp_path / "runs", json.dumps({"messages": CHAT[:1]})).err


def test_a_setting_can_be_tried(tmp_path):
    assert refusals(replayed(tmp_path / "runs", run(), "--set", "dead_end.refuse_after=3", "--json")) == [
        4,
        5,
        6,
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (run() + "{", "runs:2 is not JSON"),
        ("", "is empty"),
        ("SQLite format 3\0", "--home"),
        (run().replace("false", '"maybe"'), '"success" is'),
        (json.dumps({"messages": CHAT[1::2]}), "none of their results"),
        (json.dumps({"messages": CHAT[::2]}), "none of their calls"),
        (dump(messages=[{"role": "assistant", "content": [{"toolUse": {}}]}]), "'toolUse'"),
        (run().replace("assistant", "Assistant", 1), "has the role 'Assistant'"),
        ("[]", 'a list of "messages"'),
        ('{"messages": [7]}', "message 1 must be an object"),
        ('{"messages": [{"role": "assistant", "tool_calls": [{}]}]}', '"function"'),
        ("[" * 100_000, "nested too deeply"),
        (run().encode("cp1251"), "not UTF-8"),
        (gzip.compress(run().encode())[:-20], "cannot read"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    assert cause in replayed(tmp_path / "runs", content).refusal


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("dead_end.refuse_afterr=3", "did you mean"),
        ("mode=loud", "must be one of"),
        ("streak", "must look like"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, assignment, cause):
    assert cause in replayed(tmp_path / "runs", run(), "--set", assignment).refusal


def test_an_id_stays_text_in_the_terminal(tmp_path):
    shown = replayed(tmp_path / "runs", run("\x1b[2J[bold]x")).out
    assert "\\x1b[2J[bold]x" in shown


@pytest.mark.skipif(not TRACES.is_dir(), reason="the public transcripts are not beside this checkout")
def test_real_transcripts_are_seldom_stopped_when_they_succeed():
    rates = belay("replay", *TRACES.glob("*.jsonl.gz"), "--json").json["refusal_rates"]
    assert rates["successful"]["refused"] / rates["successful"]["runs"] <= 0.002
    assert rates["failed"]["refused"] / rates["failed"]["runs"] >= 0.065


def test_runs_made_after_public_bug_reports_come_out_right():
    """Each run has its right outcome, which is model-labelled."""
    cases = Path(__file__).with_name("loops.jsonl.gz")
    right = {
        each["id"]: each["right"]
        for each in map(json.loads, gzip.decompress(cases.read_bytes()).splitlines())
    }
    runs = belay("replay", cases, "--json").json["runs"]

    assert len(runs) == len(right) == 20
    for each in runs:
        stops = [step["step"] for step in each["interventions"] if step["action"] != "advise"]
        if latest := right[each["id"]].get("stopped_by"):
            assert stops[0] <= latest, each["id"]
        else:
            assert not stops, each["id"]


def test_a_log_with_one_message_a_line_is_refused_once_it_is_too_long_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr("belay_cli.transcripts.LONGEST_RUN", 10_000)
    (log := tmp_path / "session.jsonl").write_text(
        (json.dumps({"role": "user", "content": "x" * 969}) + "\n") * 50
    )

    result = belay("replay", log)

    assert (result.code, "split it before line 10" in " ".join(result.err.split())) == (2, True)
