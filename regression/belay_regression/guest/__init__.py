"""Code that runs on the Hermes side of the sandbox. It uses the standard library alone."""
