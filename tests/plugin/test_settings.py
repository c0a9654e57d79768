"""Settings as people type them."""

import pytest
import yaml

from hermes_belay.settings import Continue, Mode, Settings, parse_settings


def read(text):
    return parse_settings(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("checkpoint: {budget_ratio: 80%}", "checkpoint: {budget_ratio: 0.8}"),
        ("checkpoint: {streak: '25'}", "checkpoint: {streak: 25}"),
        ("checkpoint: {streak: off}", "checkpoint: {streak: 0}"),
        ("request: {max_tokens: '2,000,000'}", "request: {max_tokens: 2000000}"),
        ("request: {max_tokens: 2e6}", "request: {max_tokens: 2000000}"),
        ("request.max_phases: 3", "request: {max_phases: 3}"),
        ("phases: {continue: no}", "phases: {continue: never}"),
        ("mode: ' Observe'", "mode: observe"),
        ("dead_end: {search_tools: 'a, b'}", "dead_end: {search_tools: [a, b]}"),
        ("request:\nalerts: {target: }\nplatforms:", "{}"),
    ],
)
def test_variants_mean_the_same(typed, clean):
    assert not read(typed).warnings
    assert read(typed).on() == read(clean).on()


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("mode: strict", "mode is 'strict'"),
        ("checkpoint: {budget_ratio: 70}", "checkpoint.budget_ratio is 70"),
        ("checkpoint: {streak: -1}", "checkpoint.streak is -1"),
        ("checkpoint: {streak: 2.5}", "checkpoint.streak is 2.5"),
        ("checkpoint: {streak: yes}", "checkpoint.streak is True"),
        ("request: {max_minutes: .nan}", "request.max_minutes is nan"),
        ("request: {max_minutes: '${UNSET}'}", "request.max_minutes is '${UNSET}'"),
        ("request: [600]", "request is [600]"),
        ("request: {max_model_cals: 5}", "did you mean request.max_model_calls"),
        ("delegate: {kanban_profile: ../etc}", "delegate.kanban_profile is '../etc'"),
        ("platforms: {slack: {mode: 7}}", "platforms.slack.mode is 7"),
        ("just words", "settings is 'just words'"),
    ],
)
def test_a_bad_value_gives_one_warning_and_the_default(typed, named):
    [warning] = read(typed).warnings
    assert named in warning
    assert read(typed).on("slack") == Settings()


def test_a_platform_overrides_key_by_key():
    configured = read(
        "{request: {max_phases: 2}, phases: {continue: ask}, platforms: {Cron: {request: {max_tokens: 5}}}}"
    )
    cron = configured.on("cron")
    assert (cron.request.max_phases, cron.request.max_tokens, cron.phases.continue_) == (2, 5, Continue.ASK)
    assert configured.on("slack").request.max_tokens == 0


def test_at_a_prompt_enforce_has_to_be_asked_for():
    assert read("mode: enforce").on("tui", interactive=True).mode == Mode.ADVISE
    assert read("platforms: {cli: {mode: enforce}}").on("tui", interactive=True).mode == Mode.ENFORCE
