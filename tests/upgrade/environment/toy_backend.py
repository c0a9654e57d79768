"""Builds the toy Hermes with no index. Older uv would fetch even its own backend for an editable install."""

import tomllib
import zipfile
from pathlib import Path


def write_wheel(folder, name, version, headers, files):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers, ""]
    about = {
        "{info}/METADATA": "\n".join(metadata),
        "{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    about["{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, *about, "{info}/RECORD"))
    with zipfile.ZipFile(file := Path(folder, f"{stem}-py3-none-any.whl"), "w") as wheel:
        for path, text in (files | about).items():
            wheel.writestr(*(each.replace("{info}", f"{stem}.dist-info") for each in (path, text)))
    return file


def build_editable(folder, config_settings=None, metadata_directory=None):
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    headers = [f"Requires-Dist: {each}" for each in project["dependencies"]]
    for extra, wanted in project["optional-dependencies"].items():
        headers += [f"Provides-Extra: {extra}"]
        headers += [f"Requires-Dist: {each}; extra == '{extra}'" for each in wanted]
    files = {
        "hermes_agent.pth": str(Path("src").absolute()),
        "{info}/entry_points.txt": "[console_scripts]\nhermes = hermes_agent:main\n",
    }
    return write_wheel(folder, project["name"], project["version"], headers, files).name
