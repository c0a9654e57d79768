"""Reads turns from Hermes's own `state.db`, with or without the plugin."""

from .reader import History

__all__ = ["History"]
