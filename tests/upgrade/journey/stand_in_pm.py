"""Stands in for the `pm` of Hermes 0.22, and is at least as strict. `add_to` makes a release that has it.

A start with a stale stamp rebuilds, and notes that in `rebuilt-at-boot`. `gc` grants no day of grace. The
launcher names the pinned Python, and a venv has a copy of the code and works only where its record says.
"""

import hashlib
import json
import os
import shlex
import shutil
import site
import subprocess
import sys
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENTRY_POINTS = {"hermes": "hermes_cli.main"}
_NAMES = {
    "pm/environments.py": "activate",
    "pm/extras.py": "legacy_selection",
    "pm/packages.py": "Venv",
    "pm/runtime.py": "_inputs",
    "pm/workspace.py": "enabled_member_dirs",
    "hermes_cli/_launchers.py": "ENTRY_POINTS, mint_launcher",
    "hermes_cli/source_stamp.py": "write_source_stamp",
    "hermes_cli/venv_sync.py": "sync",
}


def add_to(tree, python, uv):
    (tree / "pm").mkdir(exist_ok=True)
    (tree / "pm/__init__.py").write_text(Path(__file__).read_text())
    (tree / "pm/cli.py").write_text("from pm import main\n\nmain()\n")
    for file, names in _NAMES.items():
        (tree / file).write_text(f"from pm import {names}\n")
    (tree / "pm/lock.json").write_text(json.dumps({"python": python, "base": sys.executable, "uv": uv}))


def home():
    """As in Hermes, whatever lies below `~/.hermes` is taken for one of its profiles."""
    usual = Path.home() / ".hermes"
    named = Path(os.environ.get("HERMES_HOME") or usual)
    return usual if named.resolve().is_relative_to(usual.resolve()) else named


def state():
    return home() / "installs" / hashlib.sha256(bytes(ROOT)).hexdigest()[:16]


def read(file):
    return json.loads(file.read_text()) if file.exists() else {}


def write(file, record):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(record))


def selection():
    return read(state() / "facts.json").get("packages", {}).get("venv", {})


def pinned_python():
    return home() / f"tools/python-{read(ROOT / 'pm/lock.json')['python']}/bin/python3"


def _inputs(project, python):
    return hashlib.sha256((project / "__init__.py").read_bytes() + bytes(python)).hexdigest()


def legacy_selection(checkout):
    return ["mcp"] if list(checkout.glob("venv/lib/*/site-packages/mcp")) else []


def enabled_member_dirs():
    return [file.parent for file in home().glob("plugins/*/dependencies.txt")]


class Venv:
    def expected_stamp(self, extras, *, plugin_dirs=None):
        members = plugin_dirs or {folder: folder for folder in enabled_member_dirs()}
        needs = {str(name.resolve()): (at / "dependencies.txt").read_text() for name, at in members.items()}
        inputs = [(ROOT / "pyproject.toml").read_text(), sorted(extras), pinned_python().parts[-3], needs]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def sync(*, check):
    assert check
    chosen, own = selection(), read(state() / "pm-runtime/selected.json")
    is_current = (
        own.get("inputs") == _inputs(ROOT / "pm", pinned_python())
        and (state() / "pm-runtime" / own["generation"] / "bin/python").exists()
        and chosen.get("stamp") == Venv().expected_stamp(chosen.get("extras", []))
        and Path(chosen["environment"]).is_relative_to(state() / "environments")
        and Path(chosen["environment"], "bin/python").resolve().exists()
        and Path(chosen["environment"], "bin/python").readlink() == pinned_python()
        and read(home() / "tools/facts.json")["packages"]["python"]["entry"] == pinned_python().parts[-3]
    )
    return {"state": "current" if is_current else "would-sync", "ok": True}


def write_source_stamp(root):
    write(root / "install-stamp.json", stamp := {"updateMechanism": "self", "baseVersion": "unknown"})
    return stamp


def mint_launcher(name, root, folder, python, _):
    script = (
        f"import sys; sys.path.insert(0, {str(root)!r}); import pm; pm.activate()\n"
        f"from {ENTRY_POINTS[name]} import main; sys.exit(main())"
    )
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([str(python), "-I", "-c", script])} "$@"\n')
    (folder / name).chmod(0o755)
    return folder / name


def activate():
    if sync(check=True)["state"] != "current":
        (home() / "rebuilt-at-boot").touch()
        install(selection().get("extras", []))
    site.addsitedir(next(Path(selection()["environment"]).glob("lib/*/site-packages")))


def make_venv(folder, python=None):
    lock = read(ROOT / "pm/lock.json")
    base = Path(lock["base"]).resolve()
    subprocess.run(
        [lock["uv"], "venv", "-q", "--relocatable", "--no-project", "-p", base, folder], check=True
    )
    if python:
        (folder / "bin/python").unlink()
        (folder / "bin/python").symlink_to(python)


def install_tools():
    python, uv = pinned_python(), home() / "tools/uv"
    if not python.exists():
        if uv.exists():
            sys.exit("the interpreter that runs pm is incompatible with its Python requirement")
        make_venv(python.parents[1])
    uv.mkdir(exist_ok=True)
    fact = {"entry": python.parts[-3], "artifacts": [json.dumps(read(ROOT / "pm/lock.json")["python"])]}
    write(home() / "tools/facts.json", {"packages": {"python": fact, "uv": {"entry": "uv"}}})
    own = {"inputs": _inputs(ROOT / "pm", python), "generation": f"generations/{uuid.uuid4().hex}"}
    if read(state() / "pm-runtime/selected.json").get("inputs") != own["inputs"]:
        make_venv(state() / "pm-runtime" / own["generation"], python)
        write(state() / "pm-runtime/selected.json", own)
    (ROOT / ".hermes/bin").mkdir(parents=True, exist_ok=True)
    mint_launcher("hermes", ROOT, ROOT / ".hermes/bin", python, None)


def install(extras):
    install_tools()
    built = state() / "environments" / uuid.uuid4().hex
    shutil.copytree(ROOT, built / "workspace", ignore=shutil.ignore_patterns(".*", "venv", "tests"))
    make_venv(built / "venv", pinned_python())
    wanted = ["--editable", f"{built / 'workspace'}[{','.join(extras)}]"]
    uv = read(ROOT / "pm/lock.json")["uv"]
    subprocess.run([uv, "pip", "install", "-q", "--python", built / "venv/bin/python", *wanted], check=True)
    chosen = {"environment": str(built / "venv"), "extras": extras, "stamp": Venv().expected_stamp(extras)}
    write(state() / "facts.json", {"packages": {"venv": chosen}})
    (state() / "inputs").mkdir(exist_ok=True)
    (state() / "inputs/.project-root").write_text(str(ROOT))


def collect():
    kept = [
        Path(selection()["environment"]).parent,
        state() / "pm-runtime" / read(state() / "pm-runtime/selected.json")["generation"],
        *(
            home() / "tools" / fact["entry"]
            for fact in read(home() / "tools/facts.json")["packages"].values()
        ),
    ]
    for folder in kept:
        for other in set(filter(Path.is_dir, folder.parent.iterdir())) - set(kept):
            shutil.rmtree(other)


def main():
    verb, *options = sys.argv[1:]
    if verb == "gc":
        collect()
    elif options == ["--tools-only"]:
        install_tools()
    else:
        assert all(option.startswith("--extra=") for option in options)
        install([option.removeprefix("--extra=") for option in options])
