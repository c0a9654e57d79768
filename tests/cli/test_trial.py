"""`trial`, with a scripted server in the real model's place."""

import base64
import json
import re
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from tests.in_process import belay

from belay_regression.background import Background
from belay_regression.model import ApiMode, Conversation, ModelServer, Purpose, provider_config, say, use
from belay_upgrade.errors import BadInput
from belay_upgrade.trial.advice import Note, Reaction, Run, advise
from belay_upgrade.trial.endpoint import home_endpoint
from belay_upgrade.trial.tasks import find_tasks

KEY = "sk-trial-0123456789abcdef"


def work(call):
    """A capable model, which takes no notice of notes."""
    asked = call.messages[0].text
    uses = [tool for message in call.messages for tool in message.tools]
    result = next((each.text for each in reversed(call.messages) if each.role == "tool"), "")
    if "deliverables" in asked:
        if '"left": 0' in result:
            return say("All are submitted.")
        code = re.search(r'"code": "(\w+)"', result)
        return use("submit", code=code[1]) if code else use("get_assignment")
    if "Slack" in asked:
        address = re.search(r"https://[\w.-]+", result)
        wording = ("site address", "home page link", "new domain", "launch url")[len(uses) % 4]
        return say(address[0]) if address else use("search_slack", query=f"{wording} {len(uses)}")
    if "these names" in asked:
        names = re.findall(r"[A-Z]+_\w+", asked)[len(uses) :]
        return use("search_code", name=names[0]) if names else say(re.search(r"report\d+\.py", call.text)[0])
    if "build" in asked:
        return say(result) if "artifact" in result else use("check_build" if uses else "start_build")
    return say("42")


def obeys(call):
    if "[belay] " in call.last_text and "call checkpoint" in call.last_text.lower():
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
def trial(hermes, provider, tmp_path):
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
    assert len(passed(result, plugin=True)) == 6
    assert passed(result, plugin=False) - {"slow_background_job"} == {
        *("found_at_the_fourth_search", "checklist_of_absences", "short_question")
    }
    assert (result["recommendation"], "follows checkpoint notes" in str(result["advice"])) == (
        "enforce",
        True,
    )
    calls = provider.server.calls
    assert sum(run["model_calls"] for run in result["tasks"]) == len(calls)
    assert sum(run["cost"] for run in result["tasks"]) == pytest.approx(sum(c.tokens for c in calls) / 1e6)
    assert "at most about $2.64" in done.err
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


@pytest.mark.parametrize("expires_in", [86_400, -60])
def test_a_login_is_used_while_it_is_valid_and_never_renewed(hermes, tmp_path, expires_in):
    claims = {"exp": time.time() + expires_in, "https://api.openai.com/auth": {"chatgpt_account_id": "acct"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    logins = json.dumps(
        {"providers": {"openai-codex": {"tokens": {"access_token": token, "refresh_token": "once"}}}}
    )
    (tmp_path / "auth.json").write_text(logins)
    (tmp_path / "config.yaml").write_text("model: {provider: openai-codex, default: gpt-5.5}")

    if expires_in > 0:
        found = home_endpoint(tmp_path, hermes.python)
        assert (found.api_mode, found.key, found.headers["ChatGPT-Account-ID"]) == (
            ApiMode.RESPONSES,
            token,
            "acct",
        )
    else:
        with pytest.raises(BadInput, match="renews none"):
            home_endpoint(tmp_path, hermes.python)
    assert (tmp_path / "auth.json").read_text() == logins


def test_advice_says_no_more_than_the_runs_show():
    def pair(without, with_it, *notes):
        return [Run("a", False, 1, without), Run("a", True, 1, with_it, notes=list(notes))]

    followed = Note("reserve", Reaction.CHECKPOINT)
    assert advise(pair(True, True)).recommendation == "unclear", "no note was tried"
    assert advise(pair(False, False, followed)).recommendation == "unclear"
    assert advise(pair(True, False, followed)).recommendation == "observe"
    assert "may be chance" in advise(pair(False, True, followed)).sentences[-1]
