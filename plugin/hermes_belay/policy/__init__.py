"""Settings, state and an event give a decision. No I/O, no clock and no Hermes."""
