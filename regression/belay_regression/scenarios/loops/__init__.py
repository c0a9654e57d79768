"""Hermes's own limits on a turn, and its handling of provider faults."""
