"""Asks Slack which scopes the bot's app has, and names what each missing one costs."""

from belay_upgrade.doctor.finding import Finding, Passed, Results, Severity
from belay_upgrade.doctor.subject import CheckedProfile
from belay_upgrade.install import slack_api
from hermes_belay.slack_history import Refused

_NEEDS = (
    ("chat:write", Severity.ERROR, "The bot can post nothing."),
    (
        "channels:history channels:read groups:history groups:read im:history im:read",
        Severity.WARNING,
        "What is written there while the gateway is down for an upgrade cannot be fetched, and may be lost.",
    ),
    (
        "reactions:write",
        Severity.INFO,
        "No message gets a mark for its outcome, so that shows only inside its thread. Hermes's own manifest "
        "leaves this scope out.",
    ),
    (
        "mpim:history mpim:read",
        Severity.INFO,
        "The bot cannot follow group messages, or fetch those written during an upgrade. The manifest of "
        "Hermes 0.17.0 leaves them out.",
    ),
)
_FIX = "At api.slack.com/apps, add {} under OAuth & Permissions, Bot Token Scopes, and reinstall the app."


def scopes(bot: CheckedProfile) -> Results:
    env = slack_api.variables_of(bot.profile)
    for token in slack_api.tokens_of(bot.profile, env):
        try:
            answer = slack_api.call(env, token, "auth.test", {})
        except Refused as refusal:
            message = f"Slack did not say which scopes the app has ({refusal})."
            fix = "Check SLACK_BOT_TOKEN and the way to slack.com, and run doctor again."
            yield Finding("slack-scopes", Severity.WARNING, message, "A missing one would go unnoticed.", fix)
            continue
        app, is_whole = f"The Slack app in {answer.get('team')}", True
        for needed, severity, cost in _NEEDS:
            if missing := ", ".join(each for each in needed.split() if each not in answer["scopes"]):
                is_whole = False
                yield Finding("slack-scopes", severity, f"{app} lacks {missing}.", cost, _FIX.format(missing))
        if is_whole:
            yield Passed("slack-scopes", f"{app} has every scope that the plugin uses.")
