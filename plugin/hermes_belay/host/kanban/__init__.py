"""Durable delegation, through Hermes's Kanban board."""

from .delegating import delegate
from .worker import CLOSING_TOOLS, card_closed, closing_of_card

__all__ = ["CLOSING_TOOLS", "card_closed", "closing_of_card", "delegate"]
