"""Whether the plugin is installed, switched on and running in the gateway."""

from belay_upgrade.config import lookup
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import CheckedProfile
from belay_upgrade.enable.change import restart_command
from belay_upgrade.enable.mistakes import ISOLATED, is_isolated
from belay_upgrade.install.plugin_folder import NAME, PluginFolder
from belay_upgrade.install.venv import package_in, venv_of
from hermes_belay import __version__

_UNPROTECTED = "Nothing asks for checkpoints, ends a futile search, bounds a request or records its turns."
_ENABLE = "Run `hermes-belay enable`"


def installed(bot: CheckedProfile) -> Results:
    folder, packaged = PluginFolder(bot.profile.home), _packaged_version(bot)
    if not bot.is_enabled:
        is_text = NAME in str(lookup(bot.config, "plugins.enabled")) and not bot.listed("plugins.enabled")
        cause = ": Hermes ignores plugins.enabled unless it is a list" if is_text else ""
        fix = f"{_ENABLE}, with `--mode observe` to record first."
        yield Finding(
            "plugin-enabled", Severity.WARNING, f"The plugin is not enabled{cause}.", _UNPROTECTED, fix
        )
    elif not (packaged or folder.version):
        message = f"The config enables the plugin, but it is not in {folder.path}."
        yield Finding("plugin-installed", Severity.ERROR, message, _UNPROTECTED, f"{_ENABLE}.")
    elif packaged and packaged != __version__:
        yield Finding(
            "plugin-version",
            Severity.WARNING,
            f"Hermes's environment has hermes-belay {packaged}; this command is {__version__}.",
            "Hermes loads that package in preference to the copy in the home.",
            f"Upgrade or uninstall hermes-belay for {bot.hermes.install.python}.",
        )
    elif not (packaged or folder.is_current):
        yield Finding(
            "plugin-version",
            Severity.WARNING,
            f"The plugin in the home ({folder.version}) differs from this command's ({__version__})."
            if folder.version != __version__
            else "The plugin's files in the home differ from this command's.",
            "`replay` and `doctor` would speak of other rules than the bot follows.",
            f"{_ENABLE} to replace it.",
        )
    else:
        route = "as a package in Hermes's environment" if packaged else f"in {folder.path}"
        yield Passed("plugin-installed", f"The plugin {__version__} is enabled, {route}.")


def loaded(bot: CheckedProfile) -> Results:
    restart = f"Run `{restart_command(bot.profile)}`"
    if bot.processes is None:
        return
    if not bot.is_enabled:
        if bot.loaded:
            message = "The plugin is disabled, but the gateway still runs it."
            yield Finding("plugin-loaded", Severity.WARNING, message, "Plugins load at start.", f"{restart}.")
    elif bot.gateway is None:
        why = "What it loads, and whether its tools work, can be checked only while it runs."
        fix = "Start it, unless this profile is only for Kanban workers or the terminal."
        message = (
            "The gateway is not running." if bot.hermes.is_at_hand else "No gateway is to be seen from here."
        )
        yield Finding("gateway-running", Severity.INFO, message, why, fix)
    elif bot.loaded is None:
        message = f"The running gateway (pid {bot.gateway.pid}) has not loaded the plugin."
        fix = f"{restart}. If this stays, look for `belay` in {bot.profile.home / 'logs/errors.log'}."
        yield Finding("plugin-loaded", Severity.ERROR, message, _UNPROTECTED, fix)
    elif _is_outdated(bot, bot.loaded.plugin_version, bot.loaded.started_at):
        message = (
            f"The gateway runs the plugin ({bot.loaded.plugin_version}) as it was before it was replaced."
        )
        yield Finding("plugin-loaded", Severity.WARNING, message, "Plugins load at start.", f"{restart}.")
    else:
        yield Passed(
            "plugin-loaded", f"The gateway (pid {bot.gateway.pid}) runs {bot.loaded.plugin_version}."
        )


def isolation(bot: CheckedProfile) -> Results:
    if bot.is_enabled and is_isolated(bot.config) and (not bot.hermes.version or bot.hermes.at_least("0.21")):
        changes = {"plugins.isolation": "in_process"}
        yield Finding("plugin-isolated", Severity.ERROR, ISOLATED, _UNPROTECTED, changes=changes)


def unseen_turns(bot: CheckedProfile) -> Results:
    if bot.is_enabled and (unseen := bot.coverage.unseen):
        where = ", ".join(sorted(set(unseen)))
        message = (
            f"The bot has worked without the plugin seeing it (recent turns: {len(unseen)}, on {where})."
        )
        fix = (
            f"Run `{restart_command(bot.profile)}`. If this comes back, run "
            f"`hermes-belay gate --only plugin`, and read {bot.profile.home / 'logs/errors.log'}."
        )
        yield Finding("unseen-turns", Severity.ERROR, message, _UNPROTECTED, fix)


def capabilities(bot: CheckedProfile) -> Results:
    if bot.loaded is None:
        return
    if working := sorted(name for name, why_not in bot.loaded.probes.items() if why_not is None):
        yield Passed("probes", f"Of the capabilities used so far, these work: {', '.join(working)}.")
    for name, why_not in sorted(bot.loaded.probes.items()):
        if why_not is not None:
            yield Finding(
                "probes",
                Severity.ERROR,
                f"Capability {name} is missing in Hermes {bot.loaded.hermes_version}: {why_not}",
                "The plugin does without the feature that needs it; docs/architecture.md says which.",
                "Update hermes-belay, or use a Hermes version that it supports.",
            )
    if bot.loaded.faults:
        yield Finding(
            "plugin-faults",
            Severity.WARNING,
            f"The plugin has caught {bot.loaded.faults} of its own errors since the gateway started.",
            "No turn was broken, but a rule or a record may have been skipped.",
            f"Look for `belay` in {bot.profile.home / 'logs/errors.log'}, and report it.",
        )


def _packaged_version(bot: CheckedProfile) -> str | None:
    venv = venv_of(bot.hermes.install.python) if bot.hermes.is_at_hand else None
    package = package_in(venv, "hermes-belay") if venv else None
    return package.version if package else None


def _is_outdated(bot: CheckedProfile, loaded_version: str, loaded_at: float) -> bool:
    if packaged := _packaged_version(bot):
        return loaded_version != packaged
    folder = PluginFolder(bot.profile.home)
    return loaded_version != folder.version or (folder.path / "__init__.py").stat().st_mtime > loaded_at
