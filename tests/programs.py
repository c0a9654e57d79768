"""Programs from outside Python that some tests need."""

import os
import shutil

import pytest


def required(*names):
    """The first of them on PATH. A developer may go without; CI may not."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on PATH")
