"""Keeps every Slack conversation attached to its history when Hermes changes how it keys them."""

from belay_upgrade.threads.keys import Scheme, Teams
from belay_upgrade.threads.routes import rekey, rekey_between, scheme_of
from belay_upgrade.threads.teams import find_teams, parse_teams

__all__ = ["Scheme", "Teams", "find_teams", "parse_teams", "rekey", "rekey_between", "scheme_of"]
