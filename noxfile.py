"""`nox` runs all that CI runs. Arguments after `--` go to the session's own command."""

import os
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "tests"]

OLD_HERMES, NEW_HERMES = "0.17.0", "0.19.0"
GROUPS = nox.project.load_toml("pyproject.toml")["dependency-groups"]
QUICK = ("-n", "logical", "--dist", "worksteal", "-m", "not real and not slow")
# The tests start Python hundreds of times, and without bytecode each start compiles every library again.
WRITE_BYTECODE = {"PYTHONDONTWRITEBYTECODE": None}

part = nox.session(python=False, requires=["environment"])
shared_bin = ""
"""`environment` sets this to its folder of programs, and each `part` runs those."""


@nox.session
def environment(session: nox.Session) -> None:
    """Installs the project and its tools once, for the other sessions."""
    global shared_bin
    session.install("-e", ".", *GROUPS["lint"], *GROUPS["types"], *GROUPS["tests"])
    shared_bin = session.bin


@part
def quick(session: nox.Session) -> None:
    """Ruff, and every test that needs no Hermes, browser or network."""
    _ruff(session)
    _pytest(session, *QUICK)


@part
def lint(session: nox.Session) -> None:
    """Style, and the directions in which the packages may import each other."""
    _ruff(session)
    _run(session, "lint-imports", "--no-cache")


@part
def types(session: nox.Session) -> None:
    """Strict mypy, on the source alone."""
    _run(session, "mypy")


@part
def tests(session: nox.Session) -> None:
    """The tests and the demo, on Hermes 0.17.0 and 0.19.0. Add another with `-- --hermes-python=PYTHON`."""
    _pytest_on_hermes(session, "not slow")


@part
def slow(session: nox.Session) -> None:
    """The tests that take too long for every change."""
    _pytest_on_hermes(session, "slow")


@part
def systemd(session: nox.Session) -> None:
    """Cutovers under real systemd, in a virtual machine. It needs root, debootstrap, QEMU, socat and ssh."""
    _pytest(session, "-m", "systemd", "tests/upgrade/systemd")


@nox.session(venv_backend="uv", reuse_venv=False)
def lowest(session: nox.Session) -> None:
    """The quick tests, and some with real uv and Hermes, on the oldest dependencies that we allow."""
    session.install("--resolution=lowest-direct", "--only-binary=:all:", "-e", ".", *GROUPS["tests"])
    _pytest(session, *QUICK)
    real = ("tests/upgrade/environment", "tests/regression/test_seeded_faults.py")
    _pytest(session, *real, f"--hermes-python={_hermes(session, NEW_HERMES)}")


@part
def gate(session: nox.Session) -> None:
    """The gate, with Hermes 0.19.0 as the candidate and 0.17.0 as the baseline."""
    builds = ("--python", _hermes(session, NEW_HERMES), "--baseline-python", _hermes(session, OLD_HERMES))
    _run(session, "hermes-belay", "gate", *builds, *session.posargs)


@part
def faults(session: nox.Session) -> None:
    """Seeds each fault into a throw-away Hermes, and requires the gate to fail it."""
    sound = _hermes(session, NEW_HERMES)
    _run(session, "python", "-m", "tests.regression.faults", "--python", sound, *session.posargs)


@part
def benchmark(session: nox.Session) -> None:
    """Runs `benchmarks/NAME.py`, as in `nox -s benchmark -- NAME [ARGUMENT...]`."""
    if not session.posargs:
        session.error(
            f"name one of: {', '.join(sorted(path.stem for path in Path('benchmarks').glob('[!_]*.py')))}"
        )
    name, *arguments = session.posargs
    builds = {"OLD_HERMES": _hermes(session, OLD_HERMES), "NEW_HERMES": _hermes(session, NEW_HERMES)}
    _run(session, "python", "-m", f"benchmarks.{name}", *arguments, **builds)


def _bin(session: nox.Session) -> Path:
    return Path(session.bin if session.bin_paths else shared_bin).absolute()


def _run(session: nox.Session, program: str, *arguments: str, **env: str) -> None:
    env["PATH"] = f"{_bin(session)}{os.pathsep}{os.environ['PATH']}"
    session.run(str(_bin(session) / program), *arguments, env=WRITE_BYTECODE | env, external=True)


def _ruff(session: nox.Session) -> None:
    _run(session, "ruff", "check", ".")
    _run(session, "ruff", "format", "--check", ".")


def _pytest(session: nox.Session, *arguments: str) -> None:
    _run(session, "pytest", "--durations=20", *arguments, *session.posargs)


def _pytest_on_hermes(session: nox.Session, marks: str) -> None:
    builds = [f"--hermes-python={_hermes(session, version)}" for version in (OLD_HERMES, NEW_HERMES)]
    # More workers than the two cores of CI, since many tests wait for Hermes's own timers.
    _pytest(session, "-n", "4", "--dist", "loadgroup", "--no-loadscope-reorder", "-m", marks, *builds)


def _hermes(session: nox.Session, version: str) -> str:
    """Installs an unmodified Hermes from PyPI, which all sessions share, and returns its interpreter."""
    venv = session.cache_dir.absolute() / f"hermes-{version}"
    python = str(venv / "bin" / "python")
    _run(session, "uv", "venv", "--quiet", "--allow-existing", f"--python={_bin(session)}/python", str(venv))
    requirement = f"hermes-agent[slack,mcp,anthropic]=={version}"
    _run(session, "uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", python, requirement)
    return python
