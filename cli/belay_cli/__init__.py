"""The `hermes-belay` command."""
