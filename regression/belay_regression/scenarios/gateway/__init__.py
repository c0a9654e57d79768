"""Sessions, commands, approvals and tools of the gateway."""
