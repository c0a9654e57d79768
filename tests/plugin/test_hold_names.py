"""What a cutover says that it is waiting for."""

from types import SimpleNamespace

import pytest

from hermes_belay.host.thread.hold import Hold


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("agent:main:slack:group:T01:C02:1700000000.000001", "thread 1700000000.000001 in C02"),
        ("agent:main:slack:group:C02:1700000000.000001:U03", "thread 1700000000.000001 in C02"),
        ("agent:main:slack:dm:D02", "session agent:main:slack:dm:D02"),
        ("agent:main:telegram:dm:7:1.5", "session agent:main:telegram:dm:7:1.5"),
    ],
)
def test_a_thread_has_one_name_while_its_turn_begins_runs_and_ends(key, name):
    assert Hold._name(SimpleNamespace(_running_turns=list), {key}, is_reading=False) == [name]
