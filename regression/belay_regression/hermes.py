"""Describes a Hermes build, given its interpreter."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from belay_regression.errors import BadInput
from belay_regression.guest import GUEST

_WAY_OUT = "give the interpreter of Hermes's venv, such as ~/.hermes/hermes-agent/venv/bin/python"


@dataclass(frozen=True)
class Hermes:
    python: Path
    version: str
    root: Path
    """Hermes's code is imported from this folder: a checkout, or site-packages."""
    prefix: Path = field(repr=False)
    import_path: tuple[Path, ...] = field(repr=False)
    """Hermes looks in these folders, in order, for modules beyond the standard library."""
    installed_names: tuple[str, ...] = field(repr=False)
    """Where `root` is site-packages, these names in it belong to Hermes."""
    compiled: bool = field(repr=False)
    extras: tuple[str, ...] = field(repr=False)
    """Hermes has these of the optional packages that scenarios need."""
    snapshot: Path | None = field(default=None, repr=False)
    """Under `installs/`, the copy of `root` that was made with the venv. Production does not run it."""

    @classmethod
    def at(cls, python: Path | str, checkout: Path | None = None) -> "Hermes":
        """With `checkout`, the build has to run that code."""
        python = Path(python).expanduser().absolute()  # Not resolved: a venv's python is a symlink.
        command = [
            str(python),
            "-P",
            "-B",
            str(GUEST / "describe.py"),
            *([str(checkout)] if checkout else []),
        ]
        try:
            done = subprocess.run(command, capture_output=True, env={}, stdin=subprocess.DEVNULL, timeout=120)
            found = json.loads(done.stdout)
            if "copy" in found:
                raise BadInput(
                    f"{python} has only a copy of Hermes's code ({found['copy']}), and the checkout that "
                    "it was made from is not found; name it with --checkout"
                )
            build = cls(
                python,
                str(Version(found["version"])),
                Path(found["root"]),
                Path(found["prefix"]),
                tuple(map(Path, found["import_path"])),
                tuple(found["installed_names"]),
                found["compiled"],
                tuple(found["extras"]),
                found["snapshot"] and Path(found["snapshot"]),
            )
        except OSError as error:
            raise BadInput(f"cannot run {python} ({error.strerror}); {_WAY_OUT}") from error
        except (ValueError, TypeError, KeyError, subprocess.TimeoutExpired) as error:
            raise BadInput(f"{python} has no Hermes Agent installed; {_WAY_OUT}") from error
        if checkout and checkout.resolve() not in [
            each.resolve() for each in (build.root, build.snapshot) if each
        ]:
            raise BadInput(
                f"{python} runs the Hermes in {build.root}, so the code in {checkout} would go untested; "
                "name that checkout's own interpreter with --python"
            )
        return build

    @property
    def site_packages(self) -> tuple[Path, ...]:
        return tuple(folder for folder in self.import_path if folder.name.endswith("-packages"))

    @property
    def scratch_home(self) -> Path:
        """This is the home in a sandbox. From 0.20, Hermes under pytest refuses `~/.hermes`."""
        return Path("home/hermes" if self.at_least("0.20") else "home/.hermes")

    def at_least(self, version: str) -> bool:
        """Only later releases have the version 0.0.0."""
        return self.version == "0.0.0" or Version(self.version).release >= Version(version).release
