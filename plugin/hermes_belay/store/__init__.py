"""`<root home>/belay/belay.db`: one SQLite file for all profiles. Only the plugin writes it."""
