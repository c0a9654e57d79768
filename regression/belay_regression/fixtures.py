"""This pytest plugin gives scenarios their fixtures.

`bot` is a gateway that the tests of a module share, since booting one is the main cost. `sandbox` is a test's
own, not started yet. Both are built from `sandbox_options`, which a module overrides to change them.
"""

from collections.abc import Generator, Iterator
from functools import cache
from typing import Any

import pytest

from belay_regression.errors import BadInput, NeverHappened
from belay_regression.hermes import Hermes
from belay_regression.markers import MARKERS
from belay_regression.sandbox import Bot, Sandbox, sandbox_for

_hermes_at = cache(Hermes.at)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--hermes-python",
        action="append",
        default=[],
        metavar="PYTHON",
        help="An interpreter that has Hermes Agent installed. Repeat it to test several.",
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "hermes" not in metafunc.fixturenames:
        return
    try:
        builds = [_hermes_at(python) for python in metafunc.config.getoption("hermes_python")]
    except BadInput as error:
        raise pytest.UsageError(str(error)) from error
    if builds:
        metafunc.parametrize(
            "hermes", builds, ids=[b.version for b in builds], indirect=True, scope="session"
        )


@pytest.fixture(scope="session")
def hermes(request: pytest.FixtureRequest) -> Hermes:
    """This is the build under test, with `python`, `version`, `root` and `at_least(version)`."""
    if not hasattr(request, "param"):
        pytest.skip("needs a Hermes: pass --hermes-python")
    build: Hermes = request.param
    return build


@pytest.fixture(scope="module")
def sandbox_options() -> dict[str, Any]:
    """These are keyword arguments of `Sandbox`, such as `config`, `plugins`, `api_mode` and `env`."""
    return {}


@pytest.fixture
def sandbox(hermes: Hermes, sandbox_options: dict[str, Any]) -> Iterator[Sandbox]:
    with sandbox_for(hermes, **sandbox_options) as own:
        yield own


@pytest.fixture(scope="module")
def shared_sandbox(hermes: Hermes, sandbox_options: dict[str, Any]) -> Iterator[Sandbox]:
    """This is the sandbox behind `bot`. Override it, asking for itself, to offer tools before the boot."""
    with sandbox_for(hermes, **sandbox_options) as shared:
        yield shared


@pytest.fixture
def bot(shared_sandbox: Sandbox) -> Iterator[Bot]:
    """After each test the config, the app's scopes and the tools' results are put back."""
    bot = shared_sandbox.ensure_started()
    config, scopes = bot.home.read("config.yaml"), set(bot.slack.scopes)
    results = {name: tool.returns for name, tool in shared_sandbox.tools.items()}
    yield bot
    shared_sandbox.mark()
    bot.slack.scopes = scopes
    if bot.home.read("config.yaml") != config:
        bot.home.write("config.yaml", config)
    shared_sandbox.web_searches.clear()
    for name, returns in results.items():
        shared_sandbox.tools[name].returns = returns
        shared_sandbox.tools[name].calls.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Fails a test in which the fakes were sent something invalid, and explains any failure."""
    sandboxes = sandboxes_of(item)
    try:
        yield
        faults = [fault for each in sandboxes for fault in each.take_faults()]
        assert not faults, "\n".join(faults)
    except BaseException as error:
        for each in sandboxes:
            each.take_faults()
            if not isinstance(error, NeverHappened):  # Its message has the transcript.
                item.add_report_section("call", "sandbox", each.transcript())
        raise


def sandboxes_of(item: pytest.Item) -> set[Sandbox]:
    values = getattr(item, "funcargs", {}).values()
    return {v.sandbox if isinstance(v, Bot) else v for v in values if isinstance(v, Bot | Sandbox)}
