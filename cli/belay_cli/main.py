"""The command is assembled here, from the modules in `verbs/`."""

import importlib
import io
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer

from belay_cli import verbs
from belay_cli.error_handler import INTERRUPTED, exit_codes


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hermes-belay {version('hermes-belay')}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Checkpoints, budgets, staged upgrades and a regression gate for a Hermes Agent bot."""


def build_app(verb: str = "") -> typer.Typer:
    """If a module has the verb's name, no other is loaded: together they take most of a short command."""
    app = typer.Typer(name="hermes-belay", no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(verbs.__path__)]
    for name in [verb] if verb in names else names:
        importlib.import_module(f"{verbs.__name__}.{name}").register(app)
    return app


def _hide_types_of_flags(command: Any) -> None:
    """Newer Typers put `<bool>` after a flag in the help, as if it took a value."""
    for parameter in command.get_params(command.context_class(command)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_types_of_flags(subcommand)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal that is not UTF-8 cannot show every message
            stream.reconfigure(errors="backslashreplace")
    with exit_codes(as_json="--json" in sys.argv[1:]):
        command = typer.main.get_command(build_app(*sys.argv[1:2]))
        _hide_types_of_flags(command)
        code = command(prog_name="hermes-belay", standalone_mode=False)
        if code == INTERRUPTED:  # Typer has swallowed the exception
            raise KeyboardInterrupt
    sys.exit(code)
