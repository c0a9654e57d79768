"""The operator's own config and plugins."""
