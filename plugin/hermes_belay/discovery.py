"""Finds the classes in a folder, so that a new rule, API mode or service manager is one file."""

import inspect
import pkgutil
import sys
from importlib import import_module
from typing import Any


def subclasses_in(package: str, base: type) -> list[Any]:
    """In the order of their files' names."""
    names = (found.name for found in pkgutil.iter_modules(sys.modules[package].__path__))
    modules = (import_module(f".{name}", package) for name in names)
    return [
        each
        for module in modules
        for _, each in inspect.getmembers(module, inspect.isclass)
        if each.__module__ == module.__name__ and base in each.__mro__[1:]
    ]
