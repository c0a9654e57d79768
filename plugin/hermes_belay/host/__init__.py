"""The only code that knows Hermes: payloads become events, and decisions become effects."""
