"""The whole job on a scratch install: real Hermes, with a scripted model and a fake Slack."""
