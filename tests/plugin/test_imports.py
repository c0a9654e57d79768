"""The plugin is copied into a Hermes home, where nothing else of ours is installed."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import yaml

import hermes_belay
from hermes_belay.host.hooks import HOOKS

PLUGIN = Path(hermes_belay.__file__).parent


def absolute_imports(folder):
    nodes = [
        node
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if path.name != "plugin_api.py"
    ]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


def test_it_imports_only_the_standard_library():
    """`plugin_api.py` is Hermes's dashboard's entry, and uses its FastAPI."""
    assert absolute_imports(PLUGIN) <= sys.stdlib_module_names


def test_the_policy_has_no_input_output_or_clock():
    pure = {
        "collections",
        "dataclasses",
        "enum",
        "fnmatch",
        "functools",
        "hashlib",
        "itertools",
        "json",
        "math",
        "re",
        "typing",
    }
    assert absolute_imports(PLUGIN / "policy") <= pure


def test_only_the_host_reaches_hermes():
    """`discovery.py` imports too, but only from inside the package that asks."""
    reaching = {
        path.relative_to(PLUGIN).parts[0]
        for path in PLUGIN.rglob("*.py")
        if "import_module(" in path.read_text() and path.name != "plugin_api.py"
    }
    assert reaching == {"host", "discovery.py"}
    imports = re.findall(r"import_module\(.*?\)", (PLUGIN / "discovery.py").read_text())
    assert imports == ['import_module(f".{name}", package)']


def test_it_can_be_imported_with_nothing_installed():
    code = f"import sys; sys.path.append({str(PLUGIN.parent)!r}); import hermes_belay.host.hooks"
    assert subprocess.run([sys.executable, "-S", "-c", code], check=False).returncode == 0


def test_the_manifest_is_true():
    manifest = yaml.safe_load((PLUGIN / "plugin.yaml").read_text())
    assert manifest["version"] == hermes_belay.__version__
    assert set(manifest["provides_hooks"]) == set(HOOKS) - {"on_turn_end"}


def test_only_two_files_of_the_host_import_hermes():
    importing = {
        path.name for path in (PLUGIN / "host").rglob("*.py") if "import_module(" in path.read_text()
    }
    assert importing == {"hermes.py", "private.py"}


def assignments_to_a_turn(source):
    names = ("turn", "parent")
    written = (node for node in ast.walk(ast.parse(source)) if isinstance(getattr(node, "ctx", 0), ast.Store))
    return [text for text in map(ast.unparse, written) if text.partition(".")[0] in names and "." in text]


def test_a_turn_is_written_only_by_its_own_parts():
    assert assignments_to_a_turn("turn = 1; turn.a = 1; b, turn.c.d = e; turn.f[0] += 1") == [
        "turn.a",
        "turn.f[0]",
        "turn.c.d",
    ]
    for path in (PLUGIN / "host").rglob("*.py"):
        assert path.name == "turn.py" or assignments_to_a_turn(path.read_text()) == [], path.name
