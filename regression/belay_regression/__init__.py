"""Runs real Hermes gateways against a fake Slack and a scripted model.

Importing this package is cheap. Scenarios import from `model`, `slack` and `sandbox`.
"""
