"""Lists what the manual offers to users.

After a release, run `python tests/public_api.py COMMIT > tests/public_api.yaml` on its commit.
"""

import ast
import importlib
import inspect
import os
import re
import runpy
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from unittest import mock

import typer
import yaml

PACKAGES = {
    "plugin": "hermes_belay",
    "regression": "belay_regression",
    "upgrade": "belay_upgrade",
    "cli": "belay_cli",
}
WHOLLY_DOCUMENTED = ("belay_regression.model", "belay_regression.slack", "belay_regression.sandbox")
DOCUMENTED = {
    "belay_cli.main": "main",
    "belay_regression.errors": "NeverHappened",
    "belay_regression.fixtures": "hermes sandbox_options sandbox shared_sandbox bot",
    "belay_regression.hermes": "Hermes",
    "belay_regression.scenarios.shared": "HELP_PROMPT SUBAGENT_STEPS chapter equip new_sandbox",
    "belay_upgrade.install": "Install Profile",
    "belay_upgrade.services": "Manager",
    "belay_upgrade.trial": "Task",
    "hermes_belay.host.api_modes": "ApiMode Request API_MODES",
    "hermes_belay.policy.rules": "Rule Stop",
    "belay_upgrade.programs": "ProgramFailed",
    "belay_upgrade.services.base": "Manager",
    "hermes_belay": "register __version__",
    "hermes_belay.host.api_modes.anthropic": "AnthropicMessages",
    "hermes_belay.host.api_modes.base": "ApiMode Request",
    "hermes_belay.host.api_modes.chat": "ChatCompletions",
    "hermes_belay.host.api_modes.responses": "Responses",
    "hermes_belay.policy.rules.base": "Rule Stop Situation Call Observation",
}


def offered(root):
    """Maps each module, class and verb to its entries, each a `name` or a `name(required,optional=)`."""
    return {**_python_names(), **_verbs(), **_other_interfaces(root)}


def _python_names():
    names = defaultdict(list, {module: text.split() for module, text in DOCUMENTED.items()})
    for module in WHOLLY_DOCUMENTED:
        names[module] += importlib.import_module(module).__all__
    entries = {}
    for module in sorted(names):
        values = {name: getattr(importlib.import_module(module), name) for name in names[module]}
        is_fixtures = module.endswith(".fixtures")  # pytest calls these, not their user
        entries[module] = [name if is_fixtures else _entry(name, value) for name, value in values.items()]
        entries |= {f"{module}.{name}": _members(value) for name, value in values.items() if _is_ours(value)}
    return entries


def _is_ours(value):
    return inspect.isclass(value) and value.__module__.partition(".")[0] in PACKAGES.values()


def _members(cls):
    names = set()
    for base in filter(_is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        for node in ast.walk(ast.parse(inspect.getsource(base))):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
                names |= {node.attr} if isinstance(node.ctx, ast.Store) else set()
    public = [name for name in names if not name.startswith("_") or name in ("__enter__", "__call__")]
    return [_entry(name, getattr(cls, name, None)) for name in sorted(public)]


def _entry(name, value):
    is_constructed = _is_ours(value) and not issubclass(value, str | Exception)
    if not (inspect.isfunction(value) or inspect.ismethod(value) or is_constructed):
        return name
    words = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        if each.name != "self":
            words.append(stars + each.name + ("" if each.default is each.empty else "="))
    return f"{name}({','.join(words)})"


def _verbs():
    from belay_cli.main import build_app

    def walk(name, command):
        yield name, [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
        for verb, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {verb}", inner)

    return dict(walk("hermes-belay", typer.main.get_command(build_app())))


def _other_interfaces(root):
    from belay_regression import fixtures
    from hermes_belay.settings import defaults

    pytest, routes = mock.Mock(), []
    fixtures.pytest_addoption(pytest)
    fixtures.pytest_configure(pytest)
    fastapi = mock.Mock()  # only Hermes's environment has it
    fastapi.APIRouter().get = lambda path: lambda view: routes.append(_entry(path, view))
    with mock.patch.dict(sys.modules, fastapi=fastapi):
        runpy.run_path(str(root / "plugin/hermes_belay/dashboard/plugin_api.py"))
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    groups = {"scripts": project["scripts"], **project["entry-points"]}
    return {
        "settings": list(defaults()),
        "dashboard routes": routes,
        "pytest options": [call.args[0] for call in pytest.addoption.call_args_list],
        "pytest marks": [re.match(r"\w+", c.args[1])[0] for c in pytest.addinivalue_line.call_args_list],
        **{f"entry points, {group}": [*map("=".join, points.items())] for group, points in groups.items()},
    }


def _offered_at(commit):
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(
            ["tar", "-xC", root], input=subprocess.check_output(["git", "archive", commit]), check=True
        )
        env = {**os.environ, "PYTHONPATH": os.pathsep.join([*PACKAGES, str(Path(__file__).resolve().parent)])}
        code = "import json, public_api as api; print(json.dumps(api.offered(api.Path.cwd())))"
        return yaml.safe_load(subprocess.check_output([sys.executable, "-c", code], cwd=root, env=env))


if __name__ == "__main__":
    pinned = defaultdict(dict)
    for commit in sys.argv[1:]:
        for owner, entries in _offered_at(commit).items():
            pinned[owner] |= dict.fromkeys(entries)
    print(f"# What {' and '.join(sys.argv[1:])} offered, as listed by public_api.py. Never edit it by hand.")
    print(yaml.dump({owner: " ".join(entries) for owner, entries in pinned.items()}, width=90), end="")
