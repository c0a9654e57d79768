"""Lets a sandboxed Hermes speak to the operator's own model, with no key in the sandbox.

Find an `Endpoint`, make a `Forwarder` for it, and `connect` a sandbox. Hermes's own client then builds every
request, in a gateway or in any other process with the sandbox's environment.
"""
