"""Prints where an interpreter has Hermes. It does not import it, since that may create or read a home.

Its argument, if it has one, is the checkout that the interpreter is believed to belong to.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import sys
import sysconfig
import tomllib
from pathlib import Path

_EXTRAS = ("anthropic", "mcp")
_ROOT_CHECKOUT = Path("/usr/local/lib/hermes-agent")


def _origin(module: str) -> Path:
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        sys.exit(f"no module named {module}")
    return Path(spec.origin)


def _is_compiled(source: Path) -> bool:
    return Path(importlib.util.cache_from_source(str(source))).exists()


def _is_standard(folder: str) -> bool:
    return (
        Path(sysconfig.get_path("stdlib")) in (Path(folder), Path(folder).parent)
        and "-packages" not in folder
    )


def _distribution() -> importlib.metadata.Distribution:
    """Third parties publish Hermes under names of their own."""
    return next(
        each
        for each in importlib.metadata.distributions()
        if any(entry.value.startswith("hermes_cli.") for entry in each.entry_points)
    )


def _stamped(root: Path) -> str | None:
    """Newer checkouts have the version 0.0.0, and the installer writes the real one into a stamp."""
    stamp = root / "install-stamp.json"
    version = json.loads(stamp.read_bytes()).get("baseVersion") if stamp.is_file() else None
    return None if version == "unknown" else version


def _install_state() -> Path | None:
    """Later releases keep a venv at `installs/KEY/environments/ID/venv`."""
    folders = Path(sys.prefix).parents
    is_such = len(folders) > 3 and (folders[1].name, folders[3].name) == ("environments", "installs")
    return folders[2] if is_such else None


def _checkout_of(state: Path, named: list[str]) -> Path | None:
    """KEY is a hash of the checkout's path."""
    record = state / "inputs/.project-root"
    recorded = [record.read_text("utf-8-sig").strip()] if record.is_file() else []
    for folder in (*map(Path, named + recorded), state.parent.with_name("hermes-agent"), _ROOT_CHECKOUT):
        key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        if key == state.name and (folder / "hermes_constants.py").is_file():
            return folder
    return None


def main() -> None:
    root, snapshot = _origin("hermes_constants").parent, None
    path = [Path(entry) for entry in sys.path if Path(entry).is_dir() and not _is_standard(entry)]
    if state := _install_state():
        # This interpreter has a copy of the code as it was built. The service's launcher runs the checkout.
        if not (checkout := _checkout_of(state, sys.argv[1:])):
            print(json.dumps({"copy": str(root)}))
            return
        snapshot = None if root.samefile(checkout) else root
        root, path = (
            checkout,
            [checkout, *(each for each in path if each != root or "-packages" in each.name)],
        )
    manifest = root / "pyproject.toml"
    # An editable install's metadata goes stale when its checkout moves on.
    project = tomllib.loads(manifest.read_text("utf-8")).get("project", {}) if manifest.is_file() else {}
    package = None if project else _distribution()
    files = (package and package.files) or []
    facts = {
        "version": _stamped(root) or project.get("version") or _distribution().version,
        "root": str(root),
        "prefix": sys.prefix,
        "import_path": list(map(str, path)),
        "snapshot": snapshot and str(snapshot),
        "installed_names": sorted({"__pycache__", *(file.parts[0] for file in files)}),
        "extras": [name for name in _EXTRAS if importlib.util.find_spec(name)],
        "compiled": _is_compiled(root / "gateway/run.py") and _is_compiled(_origin("openai")),
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
