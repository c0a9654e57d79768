"""A check is a function that yields findings and passes. To add one, write it and list it here."""

from belay_upgrade.doctor.checks import (
    checkout,
    guardrails,
    keys,
    limits,
    money,
    plugin,
    providers,
    reach,
    releases,
    settings,
    slack,
)

OF_THE_INSTALL = (
    checkout.tried_version,
    checkout.carried_commits,
    checkout.deployed_commit,
    releases.upgrade_check,
)
OF_EACH_PROFILE = (
    guardrails.hard_stops,
    guardrails.thresholds,
    guardrails.loop_caps,
    limits.retries,
    limits.subagents,
    plugin.installed,
    plugin.loaded,
    plugin.isolation,
    plugin.unseen_turns,
    plugin.capabilities,
    settings.spelling,
    settings.controls,
    settings.kanban_worker,
    providers.unseen_work,
    slack.scopes,
    reach.platforms,
    reach.cron_jobs,
    keys.ignored_keys,
    keys.disabled_toolsets,
    keys.env_file,
    money.countable_limits,
    money.failing_jobs,
    money.silent_jobs,
    money.suggested_limits,
    limits.max_turns,
)
