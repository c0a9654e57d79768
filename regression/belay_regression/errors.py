"""These errors come from the sandbox itself, and not from a scenario's failed expectation."""


class BadInput(Exception):
    """The sandbox or the gate cannot work with what it was given. The message names the way out."""


class NeverHappened(AssertionError):
    """What a scenario waited for did not come."""


class NeverStarted(NeverHappened):
    """A gateway did not come up."""
