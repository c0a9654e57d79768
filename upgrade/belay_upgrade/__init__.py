"""Everything that inspects or changes a Hermes install."""
