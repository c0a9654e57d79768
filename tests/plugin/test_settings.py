"""Settings as people type them."""

import json

import pytest
import yaml

from hermes_belay.settings import Continue, Mode, Price, Settings, parse_settings, price_of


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
        ("request: {max_tokens: 2.000.000}", "request: {max_tokens: 2000000}"),
        ("request: {max_tokens: 150\u202f000}", "request: {max_tokens: 150000}"),
        ("checkpoint:\n  budget_ratio: 0,8", "checkpoint: {budget_ratio: 0.8}"),
        (
            "request: {max_tokens: 2M, max_model_calls: 1.5k}",
            "request: {max_tokens: 2000000, max_model_calls: 1500}",
        ),
        (
            "request: {max_tokens: 60k tokens, max_cost: $1.1K}",
            "request: {max_tokens: 60000, max_cost: 1100}",
        ),
        ("request:\n  max_tokens: 1,5 million", "request: {max_tokens: 1500000}"),
        (
            "request: {max_minutes: 2h}\nretention_days: 2 weeks",
            "request: {max_minutes: 120}\nretention_days: 14",
        ),
        (
            "request: {max_minutes: 1h 30m}\ndelegate: {max_minutes: 2M}",
            "{request.max_minutes: 90, delegate.max_minutes: 2}",
        ),
        ("request: {max_minutes: 90s}", "request: {max_minutes: 1.5}"),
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
        ("request: {max_tool_calls: 1,500}", "comma"),
        (
            "request: {max_model_calls: 1,000, max_tokens: 2,000,000}",
            "max_model_calls and request.max_tokens",
        ),
        ("checkpoint: {budget_ratio: 0,8}", "comma"),
        ("request: {max_tokens: 150.000}", "no point between its thousands"),
        ("request: {max_minutes: '1.440'}", "a number of minutes"),
        ("retention_days: 3m", "a number of days"),
        ("request: {max_tokens: 2h}", "max_tokens is '2h'"),
        ("mode: unenforced", "mode is 'unenforced'"),
        ("{mode:observe}", "did you mean mode: observe"),
        ("platforms: {slak: {mode: observe}}", "did you mean slack"),
        ("checkpoint: {budget_ratio: 70}", "checkpoint.budget_ratio is 70"),
        ("checkpoint: {streak: -1}", "checkpoint.streak is -1"),
        ("checkpoint: {streak: 2.5}", "checkpoint.streak is 2.5"),
        ("checkpoint: {streak: yes}", "checkpoint.streak is True"),
        ("request: {max_minutes: .nan}", "request.max_minutes is nan"),
        ("request: {max_minutes: '${UNSET}'}", "request.max_minutes is '${UNSET}'"),
        ("request: [600]", "request is [600]"),
        ("request: {max_model_cals: 5}", "did you mean request.max_model_calls"),
        ("delegate: {kanban_profile: ../etc}", "delegate.kanban_profile is '../etc'"),
        ("platforms: {slack: {retention_days: a}}", "platforms.slack.retention_days is 'a'"),
        ("just words", "settings is 'just words'"),
    ],
)
def test_a_bad_value_gives_one_warning_and_the_default(typed, named):
    [warning] = read(typed).warnings
    assert named in warning
    assert read(typed).on("slack") == Settings()


@pytest.mark.parametrize(
    ("typed", "used"),
    [("observer", "observe"), ("advice", "advise"), ("Enforced", "enforce")],
)
def test_with_no_last_good_mode_a_mistyped_one_is_taken_by_its_beginning(typed, used):
    configured = read(f"mode: {typed}")
    assert configured.on().mode == used
    assert configured.warnings[0].endswith(f"using mode: {used}")


@pytest.mark.parametrize("neighbour", ["max_cost", "max_model_calls", "max_phases", "max_minutes"])
def test_a_split_number_leaves_its_neighbours_alone(neighbour):
    configured = read(f"request: {{max_tool_calls: 1,500, {neighbour}: 5}}")
    assert configured.general == {f"request.{neighbour}": 5}


GOOD = """
{request: {max_cost: 5}, daily: {max_cost: 20}, prices: {m: {input: 3, output: 15}}, alerts: {target: off},
 dead_end: {search_tools: [a]}, platforms: {slack: {mode: advise, request: {max_tokens: 9000}}}}
"""


@pytest.mark.parametrize(
    ("good", "mistyped"),
    [
        ("max_cost: 5", "max_cost: 5 euros"),
        ("max_cost: 5", "max_cost: 5,50"),
        ("max_cost: 5", "max_cots: 6"),
        ("request: {max_cost: 5}", "reqest: {max_cost: 5}"),
        ("request: {max_cost: 5}", "max_cost: 5"),
        ("request: {max_cost: 5}", "request: {max_cost: 5}, mode: observer"),
        ("daily: {max_cost: 20}", "daily: 20"),
        ("output: 15", "output: fifteen"),
        ("mode: advise", "mode: enfroce"),
        ("slack:", "slak:"),
        ("max_tokens: 9000", "max_tokens: 9,000"),
        (GOOD, "just words"),
    ],
)
def test_what_is_mistyped_keeps_its_last_good_value(good, mistyped):
    saved = parse_settings(json.loads(json.dumps(read(GOOD).as_written())))
    configured = read(GOOD.replace(good, mistyped)).over(saved)
    assert len(configured.warnings) == 1
    assert [configured.on(name) for name in ("", "slack")] == [read(GOOD).on(name) for name in ("", "slack")]


def test_beside_a_mistake_other_values_can_still_be_changed_and_removed():
    configured = read("request: {max_cost: five, max_phases: 2}").over(read(GOOD))
    assert configured.general == {"request.max_cost": 5, "request.max_phases": 2}
    assert configured.warnings[0].endswith("using request.max_cost: 5")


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


@pytest.mark.parametrize(
    ("typed", "dollars"),
    [
        *[(each, 5) for each in ("5", "$5", "'$ 5.00'", "5$", "5 USD", "US$5", "5\xa0$", "5 dollars")],
        *[(each, 5.5) for each in ("5.50", "5,50", "$5,5", "'$5.50'")],
        *[(each, 1500) for each in ("1,500", "$1,500", "1 500")],
        *[(each, 1500.5) for each in ("$1,500.50", "1.500,50", "1'500.5")],
        ("0,005", 0.005),
        ("off", 0),
    ],
)
def test_money_as_people_type_it(typed, dollars):
    configured = read(f"daily:\n  per_user:\n    max_cost: {typed}")
    assert (configured.warnings, configured.on().daily.per_user.max_cost) == ((), dollars)


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("daily: {max_cost: 5,50}", "comma"),
        ("daily: {per_user: {max_cost: $1,500}}", "comma"),
        ("request: {max_cost: €5}", "must be US dollars"),
        ("request: {max_cost: $1.500}", "must be US dollars"),
        ("request: {max_cost: -1}", "must be US dollars"),
        ("daily: {max_model_calls: 20.000}", "no point between its thousands"),
        ("daily: 20", "daily is 20"),
        ("daily: {per-user: {max_cost: 1}}", "did you mean daily.per_user"),
        ("prices: {m: {input: 0,5, output: 2}}", "prices.m has a number with a comma"),
        ("prices: {m: {input: '1,250', output: 2}}", "prices.m.input is '1,250'"),
        ("prices: {m: {input: 0.000003, output: 0.000015}}", "for a million tokens"),
        ("prices: {m: {input: off, output: 2}}", "prices.m.input is False"),
        ("prices: {m: {input: 3}}", "prices.m has no output"),
        (
            "prices: {gpt-4.1: {input: 3, ouput: 2}}",
            "prices.gpt-4.1.ouput is not a price (did you mean output",
        ),
        ("prices: {gpt-4.1: 3}", "prices.gpt-4.1 must look like"),
        ("prices: {gpt-4.1: }", "prices.gpt-4.1 must look like"),
        ("prices: {input: 3}", "must look like"),
        ("prices: [m]", "prices is ['m']"),
    ],
)
def test_doubtful_money_is_named_and_not_used(typed, named):
    [warning] = read(typed).warnings
    assert named in warning
    assert read(typed).on("slack") == Settings()


@pytest.mark.parametrize(
    "typed",
    [
        "prices: {openai/gpt-4.1: {input: 2, output: 8, cache_read: 0.125}}",
        "prices: {GPT-4.1: {input: $2, output: 8.00, cache_read: '0,125', cache_write: }}",
        "prices: {gpt-4: {1: {input: 2, output: 8, cache_read: 0.125}}}",  # by `hermes config set`
        "prices.gpt-4.1: {input: 2, output: 8, cache_read: 0.125}",
        "platforms: {cron: {prices: {gpt-4.1: {input: 2, output: 8, cache_read: $0.125}}}}",
    ],
)
def test_a_models_name_may_hold_dots_and_slashes(typed):
    prices = read(typed).on("cron").prices
    assert not read(typed).warnings
    assert price_of("gpt-4.1", prices) == price_of("openai/gpt-4.1", prices) == Price(2, 8, 0.125, 2.5)
    assert price_of("gpt-4.1-mini", prices) is None
