"""`nox` runs all that CI runs. Arguments after `--` go to the session's own command."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "gate", "sample_faults", "tests"]

OLD_HERMES, NEW_HERMES = "0.17.0", "0.19.0"


@nox.session
def lint(session: nox.Session) -> None:
    """Style, and the directions in which the packages may import each other."""
    _install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy, on the source alone."""
    _install(session, "types")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, on Hermes 0.17.0 and 0.19.0. Add another with `-- --hermes-python=PYTHON`."""
    _pytest(session, "not slow")


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that take too long for every change."""
    _pytest(session, "slow")


@nox.session
def gate(session: nox.Session) -> None:
    """The gate, with Hermes 0.19.0 as the candidate and 0.17.0 as the baseline."""
    _install(session)
    builds = ("--python", _hermes(session, NEW_HERMES), "--baseline-python", _hermes(session, OLD_HERMES))
    session.run("hermes-belay", "gate", *builds, *session.posargs)


@nox.session
def faults(session: nox.Session) -> None:
    """Seeds each fault into a throw-away Hermes, and requires the gate to fail it."""
    _seed_faults(session, *session.posargs)


@nox.session
def sample_faults(session: nox.Session) -> None:
    """A few of the same faults."""
    _seed_faults(session, "--sample")


@nox.session
def benchmark(session: nox.Session) -> None:
    """Runs `benchmarks/NAME.py`, as in `nox -s benchmark -- NAME [ARGUMENT...]`."""
    if not session.posargs:
        session.error(
            f"name one of: {', '.join(sorted(path.stem for path in Path('benchmarks').glob('[!_]*.py')))}"
        )
    _install(session, "tests")
    name, *arguments = session.posargs
    builds = {"OLD_HERMES": _hermes(session, OLD_HERMES), "NEW_HERMES": _hermes(session, NEW_HERMES)}
    session.run("python", "-m", f"benchmarks.{name}", *arguments, env=builds)


def _pytest(session: nox.Session, marks: str) -> None:
    _install(session, "tests")
    builds = [f"--hermes-python={_hermes(session, version)}" for version in (OLD_HERMES, NEW_HERMES)]
    # More workers than the two cores of CI, since many tests wait for Hermes's own timers.
    sharing = ("-n", "3", "--dist", "loadgroup", "--no-loadscope-reorder")
    session.run("pytest", *sharing, "-m", marks, *builds, *session.posargs)


def _seed_faults(session: nox.Session, *arguments: str) -> None:
    _install(session, "tests")
    session.run(
        "python", "-m", "tests.regression.faults", "--python", _hermes(session, NEW_HERMES), *arguments
    )


def _install(session: nox.Session, *groups: str) -> None:
    session.install(
        "-e", ".", *nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), *groups)
    )


def _hermes(session: nox.Session, version: str) -> str:
    """The interpreter of an unmodified Hermes from PyPI, which all sessions share."""
    venv = session.cache_dir.absolute() / f"hermes-{version}"
    python, uv = str(venv / "bin" / "python"), str(Path(session.bin) / "uv")
    session.run(uv, "venv", "--quiet", "--allow-existing", "--python", f"{session.bin}/python", str(venv))
    requirement = f"hermes-agent[slack,mcp,anthropic]=={version}"
    session.run(uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, requirement)
    return python
