"""Builds the new Hermes's environment beside production, with all that the old one had."""
