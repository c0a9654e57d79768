"""Checks the installed Hermes: its version, and what `hermes update` would destroy or has destroyed."""

from belay_upgrade.carry import carried
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import Hermes
from belay_upgrade.errors import BadInput
from belay_upgrade.protection import Protection, missing
from belay_upgrade.survey import described, has_plugin, missing_names
from belay_upgrade.upgrades import drift

_NAMED = 5
_TRIED = ("0.17.0", "0.19.0", "0.19.1", "0.20.3", "0.22.2")
_STAGE = "hermes-belay upgrade stage --to VERSION"


def tried_version(hermes: Hermes) -> Results:
    if hermes.version and hermes.version.partition(".post")[0] not in _TRIED:
        message = f"hermes-belay has not been run on Hermes {hermes.version}."
        why = "A release can change what the plugin relies on."
        yield Finding(
            "untried-version", Severity.WARNING, message, why, "Run `hermes-belay gate --only plugin`."
        )


def hermes_names(hermes: Hermes) -> Results:
    install = hermes.install
    if lacking := missing_names(install.python, with_plugin=has_plugin(install)):
        yield Finding(
            "missing-names",
            Severity.ERROR,
            f"Hermes {install.version} lacks what hermes-belay relies on: {described(lacking, _NAMED * 4)}.",
            "What depends on each would fail, or quietly go wrong.",
            "Update hermes-belay, or use a Hermes version that it supports.",
        )
    else:
        yield Passed("missing-names", "Hermes has every name that hermes-belay relies on.")


def carried_commits(hermes: Hermes) -> Results:
    if not (protection := Protection.of(hermes.install)):
        return
    try:
        found, lost = carried(protection.checkout), missing(protection.checkout)
    except BadInput as error:
        why = "Commits of your own may be there, and `hermes update` would discard them."
        yield Finding("carried-commits", Severity.WARNING, "The checkout cannot be read.", why, str(error))
        return
    if lost:
        yield Finding(
            "lost-commits",
            Severity.ERROR,
            f"The checkout has lost commits of its own ({len(lost)}): {_first_few([*map(str, lost)])}.",
            "`hermes update` does that, and the bot runs on without them.",
            f"Restore them with `{protection.command_to_restore(lost)}`. "
            "If you meant them to go, run `hermes-belay protect --forget-missing`.",
        )
    if found.commits and protection.is_on:
        message = f"`hermes update` is refused, for the checkout's own commits ({len(found.commits)})."
        yield Passed("carried-commits", message)
    elif found.commits:
        commits = _first_few([*map(str, found.commits)])
        yield Finding(
            "carried-commits",
            Severity.WARNING,
            f"`hermes update` would discard the checkout's own commits ({len(found.commits)}): {commits}.",
            "Any user of the bot can start it with `!update`, and so can the agent.",
            "Run `hermes-belay protect`, which refuses both.",
        )
    if found.edited:
        yield Finding(
            "uncommitted-edits",
            Severity.WARNING,
            f"The checkout has uncommitted edits: {_first_few(found.edited)}.",
            "`hermes update` stashes them, and one conflict leaves all of them in the stash.",
            f"Commit them, or carry them with `{_STAGE} --include-dirty`.",
        )
    if not (found.commits or found.edited or lost):
        yield Passed("carried-commits", "The checkout has no commits or edits of its own to lose.")


def deployed_commit(hermes: Hermes) -> Results:
    if sentence := drift(hermes.install.home):
        why = "What runs now has not passed the gate, and may lack your commits."
        message = "The checkout has changed since the last cutover."
        yield Finding("drift", Severity.ERROR, message, why, sentence)


def _first_few(items: list[str]) -> str:
    return "; ".join(items[:_NAMED]) + (f"; and {len(items) - _NAMED} more" if items[_NAMED:] else "")
