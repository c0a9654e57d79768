"""What stops a stage before it begins. A plan lists the same things and goes on."""

from collections.abc import Iterator

from belay_upgrade.carry.commits import log, short
from belay_upgrade.carry.git import Git
from belay_upgrade.carry.production import edited_paths, in_the_way, some, untracked_modules
from belay_upgrade.carry.result import Carry, Request


def uncommitted_edits(production: Git, request: Request) -> Iterator[str]:
    if not request.include_dirty and (edited := edited_paths(production)):
        yield (
            f"{production.folder} has uncommitted edits ({some(edited)}); "
            "commit or discard them, or carry them with --include-dirty"
        )


def wrong_count(clone: Git, carry: Carry, request: Request) -> Iterator[str]:
    found = len(log(clone, "--no-merges", f"{carry.base}..{carry.old_head}", "--"))
    if request.expect_commits not in (None, found):
        yield (
            f"the install has {found} commits on top of upstream's {short(carry.base)}, not "
            f"{request.expect_commits}; `hermes-belay upgrade plan` lists them, and --base names another base"
        )


def untracked_files(git: Git, carry: Carry) -> Iterator[str]:
    if paths := in_the_way(carry.checkout, git.paths(carry.edits or carry.old_head), git.paths(carry.head)):
        yield (
            f"{carry.to_version} would overwrite untracked files in {carry.checkout} ({some(paths)}); "
            "move them away, or commit them to have them carried"
        )


def remarks(production: Git, clone: Git, carry: Carry) -> Iterator[str]:
    if merges := log(clone, "--merges", f"{carry.base}..{carry.old_head}", "--"):
        names = some([short(merge.sha) for merge in merges])
        yield f"Merge commits are flattened ({names}); what they merged or changed is in the list."
    if not carry.edits and (modules := untracked_modules(production)):
        yield (
            f"Untracked Python files stay where they are, and the gate runs without them ({some(modules)}); "
            "--include-dirty carries them."
        )
