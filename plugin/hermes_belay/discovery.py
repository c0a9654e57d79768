"""Finds the classes in a folder, so that a new rule, API mode or service manager is one file."""

import inspect
import pkgutil
import sys
from importlib import import_module
from typing import Any


def subclasses_in(package: str, base: type) -> list[Any]:
    """By the names of their files. Abstract and private classes are left out."""
    names = (found.name for found in pkgutil.iter_modules(sys.modules[package].__path__))
    modules = (import_module(f".{name}", package) for name in names)
    return [
        each
        for module in modules
        for name, each in inspect.getmembers(module, inspect.isclass)
        if each.__module__ == module.__name__
        and base in each.__mro__[1:]
        and not (name.startswith("_") or inspect.isabstract(each))
    ]
