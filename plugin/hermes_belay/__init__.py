"""The belay plugin for Hermes Agent. Importing it does not import Hermes."""

__version__ = "0.1.0"
