"""Reads turns, from the store and from Hermes's `state.db`, and says where the steps went."""
