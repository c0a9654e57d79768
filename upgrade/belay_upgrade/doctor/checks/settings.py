"""The plugin's own settings."""

from belay_upgrade.config import read_profile_config
from belay_upgrade.doctor.checks.providers import gaps
from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import CheckedProfile
from belay_upgrade.enable.mistakes import SETTINGS_KEY, mistakes_in
from belay_upgrade.install import find_profiles
from hermes_belay.settings import Mode, is_switched_on


def spelling(bot: CheckedProfile) -> Results:
    for what, fix in mistakes_in(bot.profile.config_path, bot.config, bot.configured):
        severity = Severity.ERROR if "max_cost" in what else Severity.WARNING  # the default is no limit
        yield Finding("setting", severity, what, "What applies may not be what you meant.", fix)


def controls(bot: CheckedProfile) -> Results:
    if not bot.is_enabled:
        return
    settings = bot.configured.on("slack")
    if settings.mode != Mode.ENFORCE:
        yield Finding(
            "mode",
            Severity.INFO,
            f"The plugin is in {settings.mode} mode.",
            "It ends no turn, so a loop or a spent allowance gets no report of what remains.",
            "See what it would do in `hermes-belay turns`, then run `hermes-belay enable --mode enforce`.",
        )
    elif not (settings.request.max_model_calls or settings.request.max_tokens or settings.request.max_cost):
        key = f"{SETTINGS_KEY}.request.max_model_calls"
        why = "Phases, subagents and goals each get a fresh allowance, so nothing bounds a request's cost."
        yield Finding("request-budget", Severity.WARNING, "Requests have no budget.", why, f"Set {key}: 600.")
    elif bot.coverage.last_mode != Mode.ENFORCE and not bot.coverage.unseen:
        yield Passed("mode", "The mode is set to enforce; no turn has shown that yet.")
    elif not (gaps(bot) or bot.coverage.unseen or (bot.gateway and not bot.loaded)):
        yield Passed("mode", "The plugin enforces its rules: it did in the bot's last turn.")
    if not (settings.checkpoint.streak or settings.checkpoint.budget_ratio):
        why, fix = (
            "A long turn saves nothing on the way.",
            f"Remove the zeros under {SETTINGS_KEY}.checkpoint.",
        )
        yield Finding("checkpoints", Severity.WARNING, "Checkpoints are switched off.", why, fix)


def kanban_worker(bot: CheckedProfile) -> Results:
    name = bot.configured.on("slack").delegate.kanban_profile
    if not (name and bot.is_enabled):
        return
    worker = next((each for each in find_profiles(bot.profile.home) if each.name == name), None)
    if worker is None:
        message = f"delegate.kanban_profile names {name}, and there is no such profile."
        fix = f"Run `hermes profile create {name}`, then `hermes-belay enable`."
        yield Finding("kanban-profile", Severity.ERROR, message, "Delegated work never starts.", fix)
    elif not is_switched_on(read_profile_config(worker.home)):
        message = f"The Kanban profile {name} does not have the plugin enabled."
        why = "Its workers are outside the request's budget."
        yield Finding(
            "kanban-profile", Severity.WARNING, message, why, f"Run `hermes-belay enable --profile {name}`."
        )
