"""Writes the reference part of docs/commands.md from the command itself: `python -m tests.docs.commands`."""

from pathlib import Path

import typer

from belay_cli.main import build_app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
HEADING = "## Reference\n"
_EVERYWHERE = {"--home", "--json", "--help"}


def verbs(command=None, words=()):
    command = command or typer.main.get_command(build_app())
    if not getattr(command, "commands", None):
        yield " ".join(words), command
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from verbs(inner, (*words, name))


def flags_of(verb):
    return {flag for each in verb.params for flag in (*each.opts, *each.secondary_opts)} | {"--help"}


def reference():
    rows = [f"| `{_usage(name, verb)}` | {_summary(verb)} | {_options(verb)} |" for name, verb in verbs()]
    return "\n".join([HEADING, "| Command | Does | Options |", "|---|---|---|", *rows, ""])


def _usage(name, verb):
    arguments = [each for each in verb.params if each.param_type_name == "argument"]
    words = [(each.metavar or each.name.upper()) + "..." * (each.nargs < 0) for each in arguments]
    return " ".join(
        [name, *(word if each.required else f"[{word}]" for word, each in zip(words, arguments, strict=True))]
    )


def _summary(verb):
    return " ".join(verb.help.partition("\n\n")[0].split())


def _options(verb):
    flags = [each.opts[0] for each in verb.params if each.param_type_name == "option" and not each.hidden]
    return " ".join(f"`{flag}`" for flag in flags if flag not in _EVERYWHERE)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEADING)[0] + reference())
