"""Tools have many ways to say "nothing"."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_belay.policy.calls import read_call
from hermes_belay.policy.emptiness import Outcome
from hermes_belay.policy.results import read_result

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
SEARCH = read_call("search", {"query": "deploy url"})

EMPTY = [
    "[]",
    "{}",
    "",
    '""',
    '{"total_count": 0}',
    '{"query": "deploy url", "results": []}',
    '{"success": true, "data": {"web": []}}',
    '{"success": true, "results": [], "count": 0, "message": "Try other words."}',
    '{"result": "[]"}',
    '{"result": " "}',
    "[[], []]",
    '{"items": [], "pages": 1, "nextPageToken": "abc", "response_metadata": {"next_cursor": "x"}}',
    "No events found.",
    '{"error": "No emails found. Try a different query."}',
    "Could not find deploy url. Similar: ['Deployment']",
    '{"total_count": 0, "_warning": "You have run this search 3 times."}',
    "[]\n\n[Tool loop warning: idempotent_no_progress; count=2; search returned the same result.]",
    '{"output": "", "exit_code": 1, "error": null, "exit_code_meaning": "No matches found"}',
]
FAILED = [
    '{"total_count": 0, "error": "permission denied"}',
    '{"success": false}',
    '{"ok": false, "error": "channel_not_found"}',
    '{"output": "grep: bad regex", "exit_code": 2, "error": null}',
    "Error: rate limit exceeded",
]
FOUND = [
    '[{"text": "deploy url"}]',
    '{"total_count": 1, "matches": ["a"]}',
    '{"results": [], "related": [{"id": 1}]}',
    "No. 10 Downing Street is the address.",
    "0",
    *(json.dumps({key: [{"id": 1}]}) for key in ("items", "teams", "pages", "statuses", "source", "metals")),
    '{"homepage": "https://example.com"}',
]


def outcome(result):
    return read_result(SEARCH, result).outcome


@pytest.mark.parametrize(
    ("result", "expected"),
    [(each, kind) for kind, group in zip(Outcome, (FOUND, EMPTY, FAILED), strict=True) for each in group],
)
def test_known_shapes(result, expected):
    assert outcome(result) == expected


keys = st.sampled_from(["data", "results", "items", "result", "content", "web"])


def wrapped(core):
    return st.recursive(
        core,
        lambda inner: (
            inner.map(lambda value: [value])
            | st.builds(lambda key, value: {key: value, "ok": True, "took_ms": 7}, keys, inner)
            | inner.map(lambda value: {"result": json.dumps(value)})
        ),
        max_leaves=3,
    ).filter(lambda value: json.dumps(value).count("{") + json.dumps(value).count("[") < 6)


@seeded
@given(wrapped(st.sampled_from([[], {}, "", None])), st.sampled_from([None, 2]))
def test_no_envelope_makes_nothing_into_something(value, indent):
    assert outcome(json.dumps({"data": value}, indent=indent)) == Outcome.EMPTY


@seeded
@given(wrapped(st.sampled_from([{"title": "Launch"}, "https://example.com", "Привет", [7]])))
def test_no_envelope_hides_a_result(value):
    assert outcome(json.dumps({"data": value})) == Outcome.FOUND


@seeded
@given(
    st.text()
    | st.recursive(
        st.none() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
    )
)
def test_anything_can_be_classified(value):
    assert outcome(value) in set(Outcome)


@pytest.mark.parametrize("result", ["[" * 100_000, "no " * 100_000, "\ud800", "1" * 10_000, '{"a":' * 5000])
def test_pathological_results(result):
    assert outcome(result) == Outcome.FOUND
