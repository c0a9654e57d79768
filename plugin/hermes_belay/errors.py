"""Errors that the plugin's readers (store, history, transcripts) raise to the command."""


class BadInput(Exception):
    """A file or value cannot be used. The message names the cause and the way out."""
