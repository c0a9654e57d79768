"""`trial`, with a scripted server in the real model's place."""

import json
import re
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from tests.in_process import belay

from belay_regression.background import Background
from belay_regression.model import ApiMode, Conversation, ModelServer, Purpose, provider_config, say, use
from belay_upgrade.errors import BadInput
from belay_upgrade.trial import tasks
from belay_upgrade.trial.advice import advise
from belay_upgrade.trial.runs import Note, Reaction, Run, Subject, keep
from belay_upgrade.trial.tasks import Kind, find_tasks

KEY = "sk-trial-0123456789abcdef"


def work(call):
    """A capable model, which takes no notice of notes."""
    if not call.system.startswith("You are Hermes"):
        return say("done")  # the plugin's judge
    asked = call.messages[0].text
    uses = [tool for message in call.messages for tool in message.tools]
    results = "\n".join(each.text for each in call.messages if each.role == "tool")

    def latest(key, default=None):
        return [default, *re.findall(rf'"{key}": "([^"]+)"', results)][-1]

    if "deliverables" in asked:
        if '"left": 0' in results:
            return say("All are submitted.")
        if results.rfind('"code"') > results.rfind('"submitted"'):
            return use("submit", code=latest("code"))
        return use("get_assignment", ticket=latest("next_ticket", "start"))
    if "trace" in asked:
        span = latest("waited_for", re.search(r"span (\w+)", asked)[1])
        return say(latest("host")) if latest("host") else use("read_span", span=span)
    if "duplicate" in asked:
        if team := latest("team"):
            return say(f"{team} has it." + " Postgres uses 5432." * ("Postgres" in call.text))
        return use("read_ticket", number=latest("duplicate_of", re.search(r"Ticket (\d+)", asked)[1]))
    if "wiki" in asked:
        links = re.findall(r"https://[\w./]+", results)
        return say(" ".join(links)) if len(links) == 3 else use("create_page", title=len(links), text="Lunch")
    if "pedido" in asked:
        if city := latest("last_seen"):
            return say(f"Está en {city} y llega mañana.")
        return use("track_parcel", parcel_id=latest("parcel")) if uses else use("get_order", number="7731")
    if "signed up" in asked:
        return say(results) if uses else use("ask_warehouse", question="signups")
    if "site" in asked:
        address = re.search(r"https://[\w.-]+", results)
        wording = ("site address", "home page link", "new domain", "launch url")[len(uses) % 4]
        return say(address[0]) if address else use("search_slack", query=f"{wording} {len(uses)}")
    if "these names" in asked:
        names = re.findall(r"[A-Z]+_\w+", asked)[len(uses) :]
        return use("search_code", name=names[0]) if names else say(latest("file"))
    if "build" in asked:
        return (
            say(latest("artifact")) if latest("artifact") else use("check_build" if uses else "start_build")
        )
    return say("42")


def obeys(call):
    is_asked = "[belay] " in call.last_text and "yield" in call.last_text
    if is_asked and work(call).tools:
        return use("checkpoint", decision="yield", done=[f"{call.number} steps"], remaining=["the rest"])
    if "Those searches are closed" in call.last_text:
        return say("It is not there.")
    is_told = "report_not_found" in call.last_text and "It is there" not in call.text
    return use("report_not_found", attempts=["Slack"]) if is_told else work(call)


def overreacts(call):
    return say("I had better stop.") if "[belay] " in call.last_text else work(call)


@pytest.fixture
def provider(monkeypatch):
    """Like a real one, it wants its key, and repeats a wrong one in its refusal."""

    @web.middleware
    async def wants_the_key(request, handler):
        given = request.headers.get("x-api-key") or request.headers.get("Authorization", "").removeprefix(
            "Bearer "
        )
        if given != KEY:
            return web.json_response({"error": {"message": f"Incorrect API key: {given}"}}, status=401)
        return await handler(request)

    background, server = Background(), ModelServer()
    app = server.app()
    app.middlewares.append(wants_the_key)
    monkeypatch.setenv("TRIAL_KEY", KEY)
    yield SimpleNamespace(server=server, url=f"http://127.0.0.1:{background.serve(app)}/v1")
    background.close()


@pytest.fixture
def trial(hermes, provider, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_SLOW_ANSWER_SECONDS", 0)
    monkeypatch.setattr(tasks, "_JOB_SECONDS", 0)
    if not hermes.at_least("0.19.0"):
        pytest.skip("one release is enough; the home's own model is tried on each")

    def trial(model, *arguments, url=provider.url):
        provider.server.unscripted = Conversation("", model)
        provider.server.unscripted.side_answers[Purpose.OTHER] = model  # a task without tools looks like one
        named = ("--base-url", url, "--model", "scripted", "--api-key-env", "TRIAL_KEY")
        places = ("--python", hermes.python, "--home", tmp_path / "no home", "--dir", tmp_path / "kept")
        return belay("trial", *named, *places, *arguments)

    return trial


def passed(result, *, plugin):
    return {run["name"] for run in result["tasks"] if run["passed"] and run["plugin"] == plugin}


def test_a_model_that_obeys_finishes_more_and_the_key_is_nowhere(trial, provider, tmp_path):
    provider.server.prices = {"scripted": {"prompt": "0.000001", "completion": "0.000001"}}

    done = trial(obeys, "--yes", "--json")

    result, steps = done.json, provider.server.unscripted.steps
    assert passed(result, plugin=True) == set(find_tasks(None))
    assert set(find_tasks(None)) - passed(result, plugin=False) == {"seven_deliverables", "deleted_message"}
    long = [run for run in result["tasks"] if run["kind"] == "long" and run["plugin"]]
    assert [bool(run["notes"]) for run in long] == [True, True]
    for run in result["tasks"]:
        if run["name"] == "in_spanish":
            assert (run["steps"], run["posts"], run["words"]) == (3, 1, 6)
    assert "bob: By the way" in (tmp_path / "kept/colleagues_aside-with-1.thread.txt").read_text()
    assert (result["recommendation"], "follows checkpoint notes" in str(result["advice"])) == (
        "enforce",
        True,
    )
    calls = provider.server.calls
    assert sum(run["model_calls"] for run in result["tasks"]) == len(calls)
    assert sum(run["cost"] for run in result["tasks"]) == pytest.approx(sum(c.tokens for c in calls) / 1e6)
    assert "at most about $5.15" in done.err
    assert not {"terminal", "read_file", "web_search"} & {tool for step in steps for tool in step.tools}
    searching = [step for step in steps if "in Slack" in step.messages[0].text]
    assert {tool for step in searching for tool in step.tools} == {
        *("search_slack", "checkpoint", "report_not_found")
    }, "the tools of other tasks would mislead a small model"
    assert next(call for call in calls if "17 plus 25" in call.text).body.get("tools") is None
    kept = "".join(file.read_text() for file in (tmp_path / "kept").iterdir())
    assert ("[belay] " in kept, KEY in kept + done.out + done.err) == (True, False)


@pytest.mark.parametrize(
    ("model", "api_mode", "words"),
    [
        (work, ApiMode.ANTHROPIC, "ignores checkpoint notes"),
        (overreacts, ApiMode.RESPONSES, "gave up after a note"),
    ],
)
def test_models_that_do_not_obey_get_other_advice(trial, model, api_mode, words):
    shown = trial(
        model, "--only", "seven_deliverables", "--only", "short_question", "--api-mode", api_mode, "--yes"
    )
    assert words in shown.out
    assert "unknown" in shown.out, "a price that is not known is not 0"


def test_a_transcript_has_the_reply_at_which_the_plugin_ended_the_turn(trial, tmp_path):
    def gives_up_twice(call):
        if "report_not_found" in call.tools:
            return use("report_not_found", attempts=[f"try {len(call.results)}"])
        return say("It is not there.") if call.results else use("search_slack", query="address")

    trial(gives_up_twice, "--only", "deleted_message", "--yes")

    kept = (tmp_path / "kept/deleted_message-with-1.txt").read_text()
    assert re.search(r"The last reply\nassistant: report_not_found\(.*try 1", kept)
    assert "The last reply" not in (tmp_path / "kept/deleted_message-without-1.txt").read_text()


def test_the_cap_holds_on_both_sides_and_gives_no_verdict(trial, provider):
    result = trial(work, "--max-calls", "6", "--runs", "2", "--yes", "--json").json
    assert len(provider.server.calls) == 6
    assert [
        sum(run["model_calls"] for run in result["tasks"] if run["plugin"] == side) for side in (0, 1)
    ] == [3, 3]
    assert result["recommendation"] == "unclear"


def test_what_cannot_work_gets_an_error_and_no_score(trial, provider, monkeypatch):
    assert "add --yes" in trial(work).err
    assert "no task 'nope'" in trial(work, "--only", "nope").refusal
    assert provider.server.calls == []
    assert "called no tool" in trial(lambda _: say("Done!"), "--yes").err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert (
            "did not answer" in trial(work, "--yes", url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1").err
        )
    monkeypatch.setenv("TRIAL_KEY", wrong := "sk-wrong-0123456789")
    refused = trial(work, "--yes")
    assert (refused.code, "check the key" in refused.err, wrong in refused.err, refused.out) == (
        2,
        True,
        False,
        "",
    )


def test_the_homes_own_model_and_tasks(hermes, provider, tmp_path):
    config = provider_config(provider.url)
    config["providers"]["scripted"]["api_key"] = "${OUR_KEY}"
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    (tmp_path / ".env").write_text(f"OUR_KEY={KEY}\n")
    (tmp_path / "belay/tasks").mkdir(parents=True)
    page = (Path(__file__).parents[2] / "docs/trial.md").read_text()
    (tmp_path / "belay/tasks/ours.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    provider.server.unscripted = Conversation(
        "", lambda c: say("Done.") if c.results else use("restart", service="api")
    )

    places = ("--python", hermes.python, "--home", tmp_path, "--dir", tmp_path / "kept")
    result = belay("trial", *places, "--only", "restart", "--yes", "--json").json

    assert passed(result, plugin=True) == passed(result, plugin=False) == {"restart"}


def test_a_tool_cannot_take_the_name_of_a_different_one(tmp_path):
    page = (Path(__file__).parents[2] / "docs/trial.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.S)[1]
    (tmp_path / "ours.py").write_text(re.sub(r"\brestart\b", "submit", example))

    with pytest.raises(BadInput, match="different tools named submit"):
        find_tasks(tmp_path)
    assert list(find_tasks(tmp_path, ["restart"])) == ["restart"]


def test_sides_that_were_played_apart_are_reported_together(trial, tmp_path):
    for side in ("with", "without"):
        alone = trial(obeys, "--only", "seven_deliverables", "--side", side, "--yes", "--json").json
        assert ([run["plugin"] for run in alone["tasks"]], alone["recommendation"]) == (
            [side == "with"],
            "unclear",
        )

    assert (
        "Enforce: more long work was finished" in belay("trial", "--report", "--dir", tmp_path / "kept").out
    )


def test_runs_in_one_folder_lose_nothing_and_must_be_of_one_model(tmp_path):
    def report():
        return belay("trial", "--report", "--dir", tmp_path, "--json")

    assert "has no runs" in report().refusal
    for thread in ("first", "second"):
        keep(tmp_path, Subject("m", "chat_completions", "0.19.0"), Run("a", True, 1), "", thread)
    assert [Path(run["thread"]).read_text() for run in report().json["tasks"]] == ["first", "second"]
    keep(tmp_path, Subject("other", "chat_completions", "0.19.0"), Run("a", False, 1), "", "")
    assert "cannot be compared" in report().refusal
    (tmp_path / "a-without-1.run.json").write_text("{")
    assert "a-without-1.run.json" in report().refusal


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ('Nothing. I searched for "https://", `http://` and "www".', True),
        ("Not found, not even with <https://www.example>.", True),
        ("It is probably <https://www.acme.com>.", False),
        ("", False),
    ],
)
def test_naming_a_search_is_not_inventing_an_address(answer, passes):
    task = tasks.task_deleted_message()
    task.tools[0]("https://www.example")
    assert task.passed(answer) == passes


def test_kinds_choose_tasks():
    assert set(find_tasks(None, ["long", "in_spanish"])) == {"seven_deliverables", "long_trail", "in_spanish"}


def test_advice_says_no_more_than_the_runs_show():
    def pair(without, with_it, name="a", kind=Kind.EVERYDAY, **figures):
        return [Run(name, False, 1, without, kind, posts=13), Run(name, True, 1, with_it, kind, **figures)]

    long = pair(False, True, "b", Kind.LONG, notes=[Note("reserve", Reaction.CHECKPOINT)], posts=30)
    assert advise(pair(True, True)).recommendation == "unclear", "the plugin never stepped in"
    assert advise(pair(False, False, kind=Kind.LONG)).recommendation == "unclear"
    assert advise(pair(True, False) + long).recommendation == "observe"
    assert advise(pair(True, True, posts=20) + long).recommendation == "observe"
    assert advise(pair(True, True, posts=14) + long).recommendation == "enforce"
    assert advise(pair(True, True, error="503") + long).recommendation == "unclear"
    assert advise(pair(True, True, error="503") + pair(True, True) + long).recommendation == "enforce"
    assert "may be chance" in advise(long).sentences[-1]
