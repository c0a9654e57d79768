"""Runs real Hermes gateways against a fake Slack and a scripted model."""
