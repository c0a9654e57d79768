"""A scripted model resolves conflicts in small repositories, through a real Hermes's client."""

import pytest
import yaml
from tests.in_process import belay
from tests.upgrade.carry.repos import LOOP, NEW_SLACK, statuses

from belay_cli import upgrade_assist
from belay_regression.background import Background
from belay_regression.model import ApiMode, Conversation, ModelServer, fail, provider_config, say, use
from belay_regression.sandbox.tools import ToolError
from belay_upgrade.assist.draft import Draft
from belay_upgrade.assist.secrets import Secrets
from belay_upgrade.git import Git

pytestmark = pytest.mark.one_hermes
KEY = "xoxb-1234567890-abcdefghij"
OURS = {LOOP: ("LIMIT = 90", f'LIMIT = 2 * 90\nTOKEN = "{KEY}"')}
PROPOSE = use("propose", what_upstream_changed="It raised the limit.", what_you_did="I doubled the new one.")


def edit(new, old="LIMIT = 500", path=LOOP):
    return use("edit_code", path=path, old=old, new=new)


GOOD = edit('LIMIT = 2 * 500\nTOKEN = "HIDDEN_SECRET_1_"')


@pytest.fixture
def model():
    background, server = Background(), ModelServer()
    server.url = f"http://127.0.0.1:{background.serve(server.app())}"
    yield server
    background.close()


@pytest.fixture
def plan(install, model, hermes, monkeypatch):
    """The small repository cannot run, so the Hermes under test stands for the install's."""
    install.commit("Double the limit", OURS)
    found = type("Install", (), {"home": install.home, "python": hermes.python})
    monkeypatch.setattr("belay_cli.verbs.upgrade.find_install", lambda *_: found)

    def plan(script, *options, api_mode=ApiMode.CHAT):
        (install.home / "config.yaml").write_text(yaml.safe_dump(provider_config(model.url, api_mode)))
        model.unscripted = Conversation("", script)
        result = belay("upgrade", "plan", "--to", "0.19.1", "--home", install.home, "--json", *options)
        assert not model.faults
        return result

    return plan


@pytest.mark.parametrize("api_mode", [ApiMode.CHAT, ApiMode.RESPONSES])
@pytest.mark.one_hermes(False)
def test_a_good_proposal_is_shown_kept_for_the_stage_and_has_to_be_accepted(plan, install, model, api_mode):
    script = [use("search_code", pattern="^LIMIT"), GOOD, PROPOSE]
    result = plan(script, "--assist", "--yes", api_mode=api_mode)

    (commit,), steps = result.json["commits"], model.unscripted.steps
    assert (commit["status"], commit["how"][:2]) == ("proposed", list(PROPOSE.tools[0].arguments.values()))
    assert "+LIMIT = 2 * 500" in commit["diff"]
    assert model.url in result.err
    assert all(each in steps[0].text for each in ("Double the limit", "Raise the limit", "1|LIMIT = 500"))
    assert steps[1].results == [f"{LOOP}:1:LIMIT = 500"]
    assert {*steps[0].tools} == {"read_code", "search_code", "edit_code", "propose", "give_up", "superseded"}
    assert len(steps) == result.json["assist"][commit["sha"]]["calls"] == 3
    assert not any(KEY in str(call.body) for call in model.calls)

    staged = install.stage()
    assert (statuses(staged), staged.adapted) == ([("Double the limit", "proposed")], staged.commits)
    assert f'TOKEN = "{KEY}"' in (staged.clone / LOOP).read_text()
    assert statuses(install.plan("0.21.0")) == [("Double the limit", "conflict")]


def test_a_reason_that_is_cut_short_shows_it(plan):
    result = plan([use("give_up", reason="It is hard. " * 50)], "--assist", "--yes")
    assert "It is hard. […]." in " ".join(result.err.split())


def test_a_refusal_goes_back_to_the_model(plan, model):
    script = [edit("LIMIT = 2 * (500"), PROPOSE, edit("2 * 500", old="2 * (500"), PROPOSE]
    (commit,) = plan(script, "--assist", "--yes").json["commits"]
    assert "no longer valid Python" in model.unscripted.steps[2].results[0]
    assert commit["status"] == "proposed"


@pytest.mark.parametrize(
    ("script", "calls", "options"),
    [
        pytest.param([edit("LIMIT = ("), *[PROPOSE] * 9], 4, (), id="three that do not parse"),
        pytest.param([say("{'edits': ???")], 1, (), id="nonsense"),
        pytest.param([use("give_up", reason="Too hard.")], 1, (), id="gives up"),
        pytest.param([use("superseded", reason="It is raised.")], 1, (), id="its word drops nothing"),
        pytest.param(lambda _: fail(401, "bad key"), 1, (), id="down"),
        pytest.param(lambda _: use("read_code", path=LOOP), 2, ("--assist-calls", "2"), id="over its cap"),
    ],
)
def test_a_model_that_fails_leaves_the_conflict_as_it_was(plan, install, model, script, calls, options):
    plain = plan([]).json["commits"]
    result = plan(script, "--assist", "--yes", *options)
    assert (result.code, result.json["commits"], len(model.unscripted.steps)) == (0, plain, calls)
    assert "--drop" not in result.err
    assert not (install.home / "belay/proposals").exists()


def test_nothing_is_sent_without_consent(plan, model):
    assert plan([], "--yes").json["commits"][0]["status"] == "conflict"
    assert "add --yes" in plan([], "--assist").refusal
    assert not model.calls


@pytest.mark.parametrize(("answer", "status"), [(False, "conflict"), (True, "proposed")])
def test_at_a_terminal_a_conflict_offers_it(plan, model, monkeypatch, answer, status):
    monkeypatch.setattr(upgrade_assist.Assist, "is_on_offer", True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: answer)
    result = plan([GOOD, PROPOSE])
    assert (result.json["commits"][0]["status"], bool(model.calls)) == (status, answer)
    assert "60 model calls" in result.err


@pytest.fixture
def draft(install):
    install.commit("Double the limit", {LOOP: ("LIMIT = 90", "LIMIT = 2 * 90")})
    carry = install.stage()
    return Draft(Git(carry.clone), carry.head, carry.conflict)


@pytest.mark.parametrize(
    ("path", "old", "new", "fault"),
    [
        (NEW_SLACK, "event.react", "event.other", f"{NEW_SLACK} is not what the commit is about"),
        (LOOP, "event.finish", "None", "`finish` is not what the commit is about"),
        ("pyproject.toml", "[project]", "[project]\ndependencies = ['x']", "pyproject.toml is not"),
        (LOOP, "2 * 500", "2 * nowhere", "undefined name"),
        (LOOP, "2 * 500", "2 * 500\n" + "X = 1\n" * 40, "it adds 42 lines"),
        (LOOP, "2 * 500", "500", "it leaves nothing"),
    ],
)
def test_the_guards_refuse_a_proposal(draft, path, old, new, fault):
    before = draft.git("diff"), draft.git("status", "--porcelain")
    draft.replace(LOOP, "500", "2 * 500")
    assert draft.faults() == []
    draft.replace(path, old, new)
    assert fault in "; ".join(draft.faults())
    assert (draft.git("diff"), draft.git("status", "--porcelain")) == before


def test_a_proposal_may_not_undo_upstreams_change_or_edit_a_test(carry_across):
    line = "counts = count_rows({})\n"
    before, theirs, ours = (
        {"stats.py": line.format(each)} for each in ("", "skip_children=True", "all_rows=True")
    )
    commit, repo = carry_across(before, [theirs], ours | {"tests/test_stats.py": "assert 1\n"})
    draft = Draft(Git(repo.folder), repo.head, commit)
    draft.replace("stats.py", "skip_children=True", "all_rows=True")
    assert draft.faults() == ["stats.py: it undoes upstream's `skip_children`"]
    draft.replace("stats.py", "all_rows=True", "all_rows=True, skip_children=True")
    assert draft.faults() == []
    with pytest.raises(ToolError, match="Tests"):
        draft.replace("tests/test_stats.py", "1", "2")


@pytest.mark.parametrize(
    "path", ["../secret", "/etc/hostname", ".git/config", "untracked", "link", "", "agent"]
)
def test_the_model_reads_and_writes_only_the_files_of_the_staged_tree(draft, path):
    (draft.git.folder.parent / "secret").write_text("hunter2")
    (draft.git.folder / "untracked").write_text("hunter2")
    (draft.git.folder / "link").symlink_to("../secret")
    draft.git("add", "link")
    draft = Draft(draft.git, draft.parent, draft.commit)
    with pytest.raises(ToolError):
        draft.read_code(path)
    with pytest.raises(ToolError):
        draft.replace(path, "hunter2", "x")
    assert draft.search_code("hunter2") == "Nothing matches."


def test_only_secrets_are_hidden(install):
    code = f'token = tokens[0]\npassword = "correct-horse"\nurl = "https://a.test/?key={KEY}"\n'
    code += 'has = "SUDO_PASSWORD" in env\n'
    secrets = Secrets(Git(install.folder), [install.commit("Log in", {"login.py": code})])
    hidden = secrets.hide(code)
    assert [each in hidden for each in (KEY, "correct-horse", "tokens[0]", "SUDO_PASSWORD")] == [0, 0, 1, 1]
    assert secrets.restore(hidden) == code
