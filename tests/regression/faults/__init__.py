"""Proves the gate: seeds faults into a throw-away Hermes, one at a time. Run it with `nox -s faults`."""
