"""Carries commits of a fork, one at a time, beside plain `git rebase`.

Each is first picked onto the old release, as if an operator had written it there.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from belay_upgrade import carry
from belay_upgrade.git import Git, with_identity


def make_install(repository: Path, folder: Path) -> Git:
    folder.mkdir()
    install = with_identity(Git(folder))
    install("clone", "-q", "--shared", "--no-checkout", str(repository), ".")
    return install


def port(install: Git, commit: str, old: str) -> bool:
    install("checkout", "-q", "--force", "--detach", old)
    return install.run("cherry-pick", commit)[0] == 0


def rebases(scratch: Git, install: Git, old: str, new: str) -> bool:
    scratch("fetch", "-q", str(install.folder), "HEAD")
    # Starting from the new release, so that the files are not checked out twice for each commit.
    scratch("checkout", "-q", "--force", "--detach", new)
    status = scratch.run("rebase", "--onto", new, old, scratch("rev-parse", "FETCH_HEAD"))[0]
    scratch.run("rebase", "--quit")
    return status == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a local clone with both releases and the commits")
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--diffs", type=Path, help="a folder for the adapted diffs, to check them by eye")
    options = parser.parse_args()
    repository, counts = options.repository.absolute(), Counter[str]()
    with tempfile.TemporaryDirectory(prefix="belay-") as folder:
        install, scratch = (make_install(repository, Path(folder, name)) for name in ("install", "scratch"))
        old, new = (install("rev-parse", f"{name}^{{commit}}") for name in (options.old, options.new))
        for sha in options.commits:
            if not port(install, sha, old):
                print(f"{sha}: left out, since it does not apply to {options.old}", flush=True)
                continue
            by_git = "clean" if rebases(scratch, install, old, new) else "conflict"
            began = time.monotonic()
            (ours,) = carry.plan(
                install.folder, Path(folder), carry.Request(new, base=old, known_fixes=False), lambda _: None
            ).commits
            print(f"{sha}: git {by_git}, belay {ours.status} in {time.monotonic() - began:.0f} s", flush=True)
            counts.update([f"git {by_git}", f"belay {ours.status}"])
            counts["with a warning"] += bool(ours.warnings)
            for warning in ours.warnings:
                print(f"  warning: {warning}", flush=True)
            if options.diffs and ours.diff:
                (options.diffs / f"{sha}.diff").write_text(ours.diff)
    print(", ".join(f"{name} {count}" for name, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
