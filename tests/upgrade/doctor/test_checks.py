"""Each check, against the defaults and the source of a real Hermes."""

import copy
import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from git import Repo
from tests.in_process import belay
from tests.plugin.insight import made_up_history

from belay_upgrade.config import merged
from belay_upgrade.doctor import Report
from belay_upgrade.doctor.checks import checkout
from belay_upgrade.doctor.subject import CheckedProfile, Hermes
from belay_upgrade.install import Install, Profile, run_snippet
from belay_upgrade.install.plugin_folder import PluginFolder
from hermes_belay import __version__
from hermes_belay.insight.processes import LoadedPlugin

SOUND = """
agent: {max_turns: 150}
delegation: {child_timeout_seconds: 3600}
plugins: {enabled: [belay]}
tool_loop_guardrails:
  hard_stop_enabled: true
  hard_stop_after: {exact_failure: 12, same_tool_failure: 12}
"""
FROM_0_22 = """
tool_loop_guardrails:
  non_interactive_hard_stop_enabled: false
  hard_stop_after: {exact_failure: 5, same_tool_failure: 8}
"""
SETTINGS = "plugins: {entries: {belay: {settings: %s}}}"
LOOPS = "tool_loop_guardrails: %s"


def skip_from_0_22(hermes):
    if hermes.at_least("0.22"):
        pytest.skip("the advice on guardrails differs from 0.22; test_later_hermes.py checks it")


@pytest.fixture(scope="module")
def installed(hermes, tmp_path_factory):
    return Hermes(Install(tmp_path_factory.mktemp("home"), hermes.python, None, hermes.version))


@pytest.fixture
def examine(installed, tmp_path):
    """The findings for a sound config with these changes, as `id: message and fix`."""

    def examine(changes="", hermes=installed, **process):
        sound = merged(yaml.safe_load(SOUND), yaml.safe_load(FROM_0_22) if installed.at_least("0.22") else {})
        config = merged(sound, yaml.safe_load(changes) or {})
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        loaded = LoadedPlugin(1, "default", __version__, hermes.version, time.time() + 1, {}, {}, 0)
        bot = CheckedProfile(hermes, Profile("default", tmp_path), [loaded._replace(**process)])
        bot.gateway = SimpleNamespace(pid=1)
        report = Report(hermes.version)
        report.check(bot)
        assert all(each.why and each.fix for each in report.findings)
        return {each.id: f"{each.message} {each.fix}" for each in report.findings}

    PluginFolder(tmp_path).install()
    return examine


def test_a_sound_bot_is_only_told_that_it_may_take_more_steps(examine):
    assert examine().keys() == {"max-turns-raise"}
    assert examine("agent: {max_turns: '500'}") == {}


def test_hermes_own_defaults_hold_no_ignored_key(examine, installed):
    assert "ignored-key" not in examine(json.dumps(installed.defaults))


@pytest.mark.parametrize(
    ("changes", "finding", "words"),
    [
        (LOOPS % "{hard_stop_enabled: 'off'}", "hard-stop", "is off"),
        (LOOPS % "{warnings_enabled: no}", "loop-warnings", "is off"),
        (LOOPS % "{hard_stop_after: {exact_failure: 5}}", "stop-thresholds", "use 12 / 12 / 5"),
        (LOOPS % "{hard_stop_after: {exact_failure: 99}}", "stop-thresholds-late", "99 / 12 / 5"),
        (LOOPS % "{warn_after: {exact_failure: 20}}", "warn-thresholds", "20 / 3 / 2"),
        (LOOPS % "{warn_after: {exact_failure: soon}}", "ignored-key", "cannot use the value"),
        (LOOPS % "{hard_stop_enable: true}", "ignored-key", "Did you mean hard_stop_enabled?"),
        ("agent: {api_max_retries: 0}", "retries", "no fallback"),
        ("agent: {max_turns: '1,000'}", "max-turns", "not a whole number"),
        ("agent: {max_turns: 900}", "max-turns", "max_turns: 500"),
        ("agent: {max_trns: 9}", "ignored-key", "Did you mean max_turns?"),
        ("agent: {hard_stop_enabled: true}", "ignored-key", "Move it to tool_loop_guardrails"),
        ("agent:\n\xa0\xa0max_turns: 9", "ignored-key", "max_turns, whose line has a no-break space"),
        ("model:\n  default:\xa0gpt-5", "ignored-key", "model.default, whose line has a no-break space"),
        ("agent: {disabled_toolsets: 'terminal, web'}", "disabled-toolsets", "[terminal, web]"),
        ("disabled_toolsets: [web]\nagent: {disabled_toolsets: [tts]}", "disabled-toolsets", "[tts, web]"),
        ("agent: 150", "ignored-key", "not a section"),
        ("delegation: {max_iterations: 0}", "subagent-steps", "is 0"),
        ("delegation: {max_concurrent_children: 44}", "subagent-concurrency", "is 44"),
        ("delegation: {child_timeout_seconds: 0}", "subagent-timeout", "no timeout"),
        ("plugins: {enabled: belay}", "plugin-enabled", "unless it is a list"),
        ("plugins: {disabled: [belay]}", "plugin-enabled", "not enabled"),
        ("plugins: {entries: {belay: {mode: observe}}}", "setting", "Move it to"),
        (SETTINGS % "{checkpoint: {streek: 9}}", "setting", "did you mean checkpoint.streak?"),
        (SETTINGS % "{mode: observe}", "mode", "--mode enforce"),
        (SETTINGS % "{request: {max_model_calls: off}}", "request-budget", "no budget"),
        (SETTINGS % "{checkpoint: {streak: 0, budget_ratio: 0}}", "checkpoints", "switched off"),
        (SETTINGS % "{delegate: {kanban_profile: worker}}", "kanban-profile", "no such profile"),
    ],
)
@pytest.mark.one_hermes
def test_a_fault_in_the_config_is_found(examine, installed, changes, finding, words):
    if finding.startswith("stop-thresholds"):
        skip_from_0_22(installed)
    assert words in examine(changes)[finding]


@pytest.mark.parametrize(
    ("plugins", "is_found"),
    [
        ("{enabled: [belay]}", False),
        ("{enabled: belay}", True),
        ("{enabled: [belay-extras]}", True),
        ("{enabled: [belay], disabled: [belay]}", True),
    ],
)
@pytest.mark.one_hermes
def test_a_kanban_profile_must_really_load_the_plugin(examine, tmp_path, plugins, is_found):
    (tmp_path / "profiles/worker").mkdir(parents=True)
    (tmp_path / "profiles/worker/config.yaml").write_text(f"plugins: {plugins}")

    assert ("kanban-profile" in examine(SETTINGS % "{delegate: {kanban_profile: worker}}")) == is_found


@pytest.mark.one_hermes
def test_one_attempt_is_fine_with_a_fallback(examine):
    assert "retries" not in examine("{agent: {api_max_retries: 1}, fallback_model: {provider: a, model: b}}")


@pytest.mark.parametrize(("version", "finding"), [("0.19.0", "loop-caps-ignored"), ("0.19.1", "loop-caps")])
def test_loop_caps_depend_on_the_version(examine, installed, version, finding):
    other = copy.copy(installed)
    other.version = version

    assert finding in examine(
        f"{LOOPS % '{loop_caps: {max_subagents: 0}}'}\n{SETTINGS % '{mode: advise}'}", other
    )


@pytest.mark.one_hermes
def test_no_cap_on_searches_is_advised_where_the_budget_bounds_them(examine, installed):
    other = copy.copy(installed)
    other.version = "0.19.1"
    config = "{plugins: {enabled: [belay]}, tool_loop_guardrails: {loop_caps: {max_web_searches: 0}}}"

    assert "loop-caps" not in examine(config, other)


def test_the_guardrail_patch_allows_earlier_stops(examine, installed):
    skip_from_0_22(installed)
    patched = copy.copy(installed)
    patched.patches = {"edit-clears-failures"}

    assert "5 / 8 / 5 is enough" in examine("", patched)["stop-thresholds-late"]


@pytest.mark.parametrize("gap", [LOOPS % "{hard_stop_enabled: false}", SETTINGS % "{mode: advise}"])
@pytest.mark.one_hermes
def test_more_steps_wait_for_the_controls(examine, gap):
    assert "max-turns-raise" not in examine(gap)
    assert "is 500 without" in examine(f"{gap}\nagent: {{max_turns: 500}}")["max-turns"]


@pytest.mark.parametrize(("is_productive", "words"), [(True, "would help"), (False, "mostly be wasted")])
@pytest.mark.one_hermes
def test_the_history_says_whether_more_steps_would_help(examine, tmp_path, is_productive, words):
    with made_up_history.writing(tmp_path) as history:
        history.now = time.time() - 86_400
        history.session("long")
        history.row("user", "Find it.")
        for number in range(150):
            history.step(("search_slack", {"query": f"try {number}"}, [{"id": number}] * is_productive))
        history.row("user", made_up_history.EXHAUSTION)

    advice = examine()["max-turns-raise" if is_productive else "max-turns-keep"]
    assert (words in advice, "raise" in advice.lower()) == (True, is_productive)
    assert "exhausted-turns" in examine(SETTINGS % "{mode: observe}")


def test_an_unlimited_allowance_needs_the_controls(examine, installed):
    later = copy.copy(installed)
    later.defaults = merged(installed.defaults, {"agent": {"max_turns": None}})

    assert examine("agent: {max_turns: unlimited}", later) == {}
    assert "not a whole number" in examine("agent: {max_turns: '1,000'}", later)["max-turns"]
    assert (
        "unlimited without"
        in examine(f"agent: {{max_turns: }}\n{SETTINGS % '{mode: advise}'}", later)["max-turns"]
    )


_DISABLED = """
from hermes_cli.tools_config import _get_platform_tools
result = ["web" not in _get_platform_tools(config, "slack") for config in argument]
"""


def test_it_foresees_whether_hermes_disables_a_toolset(examine, hermes):
    values = (["web"], "web", "web, tts", '["web", "tts"]', "[web, tts]")
    configs = [{"disabled_toolsets": ["web"]}, *({"agent": {"disabled_toolsets": each}} for each in values)]

    foreseen = ["disabled-toolsets" not in examine(json.dumps(each)) for each in configs]

    assert foreseen == run_snippet(hermes.python, _DISABLED, configs)


def test_a_limit_on_money_needs_a_price_for_every_model(examine, tmp_path):
    models = """
model: {default: claude-sonnet-4-6, provider: anthropic}
fallback_providers: [{model: org/own-1.5, provider: custom, base_url: "http://127.0.0.1:9/v1"}]
"""
    limit = models + SETTINGS % "{daily: {max_cost: $5}, prices: {%s}}"

    assert "money-limit" not in examine(models)
    assert "price of org/own-1.5 (fallback_providers) is not known" in examine(limit % "")["money-limit"]
    assert "money-limit" not in examine(limit % "own-1.5: {input: 1, output: 2}")
    assert "money-limit" not in examine(limit % "", billed_models=["org/own-1.5"])
    with made_up_history.writing(tmp_path) as history:
        history.session("priced by its endpoint", calls=1)
        history.used(model="org/own-1.5", input_tokens=9, estimated_cost_usd=0.1, cost_status="estimated")
    assert "money-limit" not in examine(limit % "")


@pytest.mark.one_hermes
def test_limits_are_suggested_without_room_for_a_failing_job(examine, tmp_path, monkeypatch):
    monkeypatch.setattr(made_up_history, "START", time.time() - 20 * 86_400)
    made_up_history.wasteful_bot(tmp_path)

    found = examine()

    assert "hermes cron pause 3f2a9c" in found["cron-failing"]
    assert "daily.max_cost: 3, daily.per_user.max_cost: 3, request.max_cost: 3 under" in found["daily-limits"]
    assert "daily-limits" not in examine(SETTINGS % "{daily: {max_model_calls: 900}}")


@pytest.mark.one_hermes
def test_a_silent_job_is_named_until_it_is_slowed(examine, tmp_path, monkeypatch):
    monkeypatch.setattr(made_up_history, "START", time.time() - 20 * 86_400)
    made_up_history.quiet_bot(tmp_path)
    assert "877 of 890" in examine()["cron-silent"]

    job = {"id": "3f2a9c", "schedule": {"kind": "interval", "minutes": 30}}
    (tmp_path / "cron/jobs.json").write_text(json.dumps({"jobs": [job]}))
    assert "cron-silent" not in examine()


@pytest.mark.one_hermes
def test_no_limit_is_drawn_from_a_few_days(examine, tmp_path, monkeypatch):
    monkeypatch.setattr(made_up_history, "START", time.time() - 86_400)
    with made_up_history.writing(tmp_path) as history:
        history.session("the first day", calls=8)
        history.turn(8)

    assert "daily-limits" not in examine()


@pytest.mark.one_hermes
def test_what_the_running_plugin_reports_is_passed_on(examine):
    found = examine(probes={"todos": "no _todo_store", "agent": None}, faults=2, reachable={"slack": False})

    assert "todos is missing" in found["probes"]
    assert found.keys() == {"probes", "plugin-faults", "tools-reachable"}


@pytest.mark.one_hermes
def test_a_cron_job_without_our_toolset_is_named(examine, tmp_path):
    (tmp_path / "cron").mkdir()
    (tmp_path / "cron/jobs.json").write_text('{"jobs": [{"id": "nightly", "enabled_toolsets": ["web"]}]}')

    assert "nightly" in examine()["tools-reachable-cron-job"]


_HAS_FIRST_VARIABLE = """
import os, pathlib
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv(hermes_home=pathlib.Path(argument))
result = os.environ.get("FIRST") == "1"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_is_reported_if_hermes_misreads_it(examine, hermes, tmp_path, encoding):
    (tmp_path / ".env").write_bytes("FIRST=1\r\nSECOND=2\r\n".encode(encoding))

    is_reported = "env-file" in examine()

    assert is_reported != run_snippet(hermes.python, _HAS_FIRST_VARIABLE, str(tmp_path))


@pytest.mark.one_hermes
def test_findings_name_their_profile_and_a_broken_store_is_one(hermes, tmp_path):
    skip_from_0_22(hermes)
    (tmp_path / "config.yaml").write_text(SOUND)
    PluginFolder(tmp_path).install()
    (tmp_path / "profiles/support").mkdir(parents=True)
    (tmp_path / "belay").mkdir()
    (tmp_path / "belay/belay.db").write_text("not a database" * 99)

    result = belay("doctor", "--home", tmp_path, "--python", hermes.python, "--json")

    errors = {
        (each["id"], each["profile"]) for each in result.json["findings"] if each["severity"] == "error"
    }
    assert (result.code, errors - {("max-turns", "support")}) == (
        1,
        {("store", None), ("hard-stop", "support")},
    )


@pytest.mark.one_hermes
def test_commits_and_edits_that_an_update_would_discard_are_named(installed, tmp_path):
    def commit(subject):
        (tmp_path / "run_agent.py").write_text(subject)
        repo.index.add(["run_agent.py"])
        repo.index.commit(subject)

    repo = Repo.init(tmp_path)
    commit("Release")
    repo.create_tag("v2026.6.19")
    commit("Greet in Welsh")
    (tmp_path / "run_agent.py").write_text("edited")

    hermes = Hermes(replace(installed.install, checkout=tmp_path))
    commits, edits = checkout.carried_commits(hermes)

    assert ("Greet in Welsh" in commits.message, "Release" in commits.message) == (True, False)
    assert "run_agent.py" in edits.message


@pytest.mark.one_hermes
def test_fix_shows_a_diff_asks_and_keeps_the_rest(hermes, tmp_path):
    skip_from_0_22(hermes)
    before = (
        "# Ours\r\ntool_loop_guardrails:\r\n    hard_stop_enabled: off  # why\r\nagent: {max_turns: 99}\r\n"
    )
    before += "delegation:\r\n    child_timeout_seconds: ${SECONDS_NOT_SET}\r\n"
    (tmp_path / "config.yaml").write_bytes(before.encode())
    fix = ("doctor", "--fix", "--home", tmp_path, "--python", hermes.python)

    asked = belay(*fix)
    assert (asked.code, "+    hard_stop_enabled: true  # why" in asked.err) == (2, True)
    assert (tmp_path / "config.yaml").read_bytes().decode() == before

    assert belay(*fix, "--yes").code == 0
    added = "    hard_stop_after:\r\n      exact_failure: 12\r\n      same_tool_failure: 12\r\n"
    after = before.replace("off  # why\r\n", f"true  # why\r\n{added}")
    assert (tmp_path / "config.yaml").read_bytes().decode() == after


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (
            "model: {provider: openai-codex, openai_runtime: codex_app_server}",
            "model uses Codex's app server",
        ),
        ("model: {provider: bedrock, default: us.amazon.nova-pro-v1}", "model uses Bedrock's Converse API"),
        ("delegation: {provider: copilot-acp}", "delegation uses Copilot's ACP agent"),
        ("fallback_providers: [{provider: XAI, model: grok-4}]", "fallback_providers uses xAI's"),
        ("{model: {provider: 'custom:x'}, providers: {x: {base_url: 'https://api.x.ai/v1'}}}", "xAI's"),
        ("model: {provider: bedrock, default: us.anthropic.claude-opus-5}", None),
        ("model: {provider: anthropic, openai_runtime: codex_app_server}", None),
        ("model: {provider: moa}", None),
    ],
)
@pytest.mark.one_hermes
def test_a_provider_that_hides_work_from_the_plugin_is_named(examine, config, said):
    found = examine(config).get("provider")
    assert said in found if said else found is None
