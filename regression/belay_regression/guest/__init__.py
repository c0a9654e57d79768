"""Code that runs on the Hermes side of the sandbox. It imports nothing of ours."""

from pathlib import Path

GUEST = Path(__file__).parent
