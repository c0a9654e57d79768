"""The pytest plugin that gives scenarios their fixtures."""
