"""A new release may want more of the outside than the old one did."""

import pytest

from belay_regression.sandbox import Sandbox

pytestmark = pytest.mark.advisory


def test_only_known_slack_methods_are_called(shared_sandbox: Sandbox) -> None:
    """The fake answers any other with `unknown_method`. Your Slack app may need a new scope for it."""
    assert shared_sandbox.bot.slack.unknown_methods == []


@pytest.mark.known_failure("<0.19.0", "fetches model metadata from openrouter.ai")
def test_no_other_host_is_asked_for(shared_sandbox: Sandbox) -> None:
    """The sandbox refuses them all, but production would not."""
    assert shared_sandbox.refused_hosts == []
