"""Every name of Hermes's that the command, the gate or the plugin uses, with the first release that has it.

Only a release that is known to be older may lack one.
`a|b` is satisfied by either, and `f(x)` needs the parameter.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Need:
    purpose: str
    kind: str
    """A `name` of a module or class, a `member` of a collection, a `column` of a table in `state.db`,
    a `text` in the source, one on each line, or a `module` that must be no alias of another."""
    place: str
    names: str
    since: str = "0"
    before: str = ""


_AGENT = "run_agent:AIAgent"
_RUNNER = "gateway.run:GatewayRunner"
_SLACK = "plugins.platforms.slack.adapter:SlackAdapter|gateway.platforms.slack:SlackAdapter"
_SLACK_SOURCE = "plugins/platforms/slack|gateway/platforms/slack"
_SOURCE = "gateway.session:SessionSource"
_HOOKS = "hermes_cli.plugins:VALID_HOOKS"
_PRICE = "agent.usage_pricing:PricingEntry"
_KANBAN_NOTIFY = "hermes_cli.kanban_db_notify|hermes_cli.kanban_db"

OF_THE_COMMAND = (
    Need("finding the gateway", "module", "gateway.run", "itself"),
    Need("finding the gateway", "name", "gateway.run", "_gateway_runner_ref"),
    Need(
        "finding the gateway",
        "text",
        "gateway",
        "gateway.lock\ngateway.pid\ngateway_state.json\nactive_agents",
    ),
    Need("finding the gateway", "text", "gateway", "served_profiles", "0.20"),
    Need(
        "the gate",
        "name",
        _RUNNER,
        "_gateway_loop _running _running_agents _startup_restore_in_progress adapters",
    ),
    Need("the gate", "name", _SLACK, "_active_sessions _pending_messages"),
    Need("the gate", "name", _AGENT, "run_conversation interrupt"),
    Need("the gate", "text", "gateway", "def run_sync("),
    Need("the gate", "text", "gateway", "self._ctx", "0.19.1"),
    Need("threads", "name", "gateway.session", "SessionStore"),
    Need("threads", "name", "gateway.session:SessionStore", "get_or_create_session"),
    Need("threads", "name", _SOURCE, "from_dict platform chat_id thread_id user_id guild_id"),
    Need("threads", "name", _SOURCE, "scope_id", "0.19"),
    Need("threads", "column", "gateway_routing", "scope session_key entry_json", "0.19"),
    Need("threads", "text", _SLACK_SOURCE, "[Slack] Authenticated as \n(team: "),
    Need(
        "history",
        "name",
        "hermes_state:SessionDB",
        "get_messages_as_conversation create_session append_message close",
    ),
    Need(
        "history", "column", "messages", "id session_id role content tool_calls tool_call_id timestamp active"
    ),
    Need("history", "column", "messages", "compacted", "0.19"),
    Need(
        "history",
        "column",
        "sessions",
        """id source user_id title parent_session_id started_at ended_at end_reason model_config
        api_call_count model billing_provider cost_status input_tokens output_tokens cache_read_tokens
        cache_write_tokens estimated_cost_usd actual_cost_usd""",
    ),
    Need(
        "costs",
        "column",
        "session_model_usage",
        """session_id task first_seen model billing_provider billing_base_url cost_status api_call_count
        input_tokens output_tokens cache_read_tokens cache_write_tokens estimated_cost_usd actual_cost_usd""",
        "0.19",
    ),
    Need("costs", "name", "agent.usage_pricing", "get_pricing_entry resolve_billing_route"),
    Need(
        "settings",
        "name",
        "hermes_cli.config",
        "DEFAULT_CONFIG check_config_version load_config migrate_config",
    ),
    Need("settings", "module", "hermes_cli.boot_bootstrap", "itself", "0.22.2"),
    Need("settings", "name", "gateway.config", "GatewayConfig Platform load_gateway_config"),
    Need(
        "telling when the bot is idle",
        "text",
        "agent",
        "conversation turn: session=\nTurn ended\ncontext compression started\ncontext compression done",
    ),
    Need(
        "telling when the bot is idle",
        "text",
        "gateway",
        """Starting Hermes Gateway...
        inbound message:
        response ready:
        Agent error in session
        Discarding stale agent result""",
    ),
)

OF_THE_PLUGIN = (
    Need(
        "loading",
        "name",
        "hermes_cli.plugins:PluginContext",
        "llm register_tool register_hook register_middleware register_slack_action_handler",
    ),
    Need(
        "loading",
        "member",
        _HOOKS,
        """pre_llm_call post_api_request api_request_error pre_tool_call post_tool_call pre_approval_request
        post_approval_response subagent_start subagent_stop transform_llm_output on_session_end
        post_llm_call pre_gateway_dispatch""",
    ),
    Need("loading", "member", "hermes_cli.middleware:VALID_MIDDLEWARE", "llm_execution tool_execution"),
    Need("loading", "name", "hermes_cli", "__version__"),
    Need("loading", "name", "hermes_constants", "get_default_hermes_root get_hermes_home"),
    Need("loading", "name", "hermes_cli.profiles", "get_active_profile_name get_profile_dir profile_exists"),
    Need("loading", "name", "hermes_cli.config", "load_config_readonly"),
    Need("loading", "name", "hermes_yaml|yaml", "safe_load"),
    Need("loading", "name", "hermes_state", "apply_wal_with_fallback(db_label)"),
    Need("loading", "name", "toolsets", "_HERMES_CORE_TOOLS"),
    Need(
        "following a turn",
        "member",
        "toolsets:_HERMES_CORE_TOOLS",
        """todo|todo_list process|process_manage terminal execute_code clarify delegate_task
        kanban_create kanban_complete kanban_block""",
    ),
    Need("following a turn", "name", "gateway.turn_context:TurnContext", "source session_key", "0.19.1"),
    Need("other bots", "name", "gateway.platforms.base:MessageEvent", "reply_expected", "0.22.2"),
    Need("loading", "text", "hermes_cli", "HERMES_PLUGIN_HOST_PROCESS", "0.22.2"),
    Need("redaction", "name", "agent.redact", "redact_sensitive_text(force)"),
    Need("the judge", "name", "agent.plugin_llm:PluginLlm", "complete"),
    Need("budgets", "name", "hermes_time", "get_timezone"),
    Need("budgets", "name", "agent.usage_pricing", "normalize_usage"),
    Need("budgets", "member", _HOOKS, "post_auxiliary_call", "0.22.2"),
    Need(
        "budgets",
        "name",
        _PRICE,
        """input_cost_per_million output_cost_per_million cache_read_cost_per_million
        cache_write_cost_per_million request_cost""",
    ),
    Need(
        "budgets",
        "name",
        _PRICE,
        """tier_threshold_tokens input_cost_per_million_above output_cost_per_million_above
        cache_read_cost_per_million_above cache_write_cost_per_million_above""",
        "0.22.2",
    ),
    Need(
        "following a turn",
        "name",
        _AGENT,
        """max_iterations api_key context_compressor _todo_store _session_db clear_interrupt
        stream_delta_callback _current_streamed_assistant_text _strip_think_blocks interim_assistant_callback
        _tool_guardrail_halt_decision _pending_steer""",
    ),
    Need("following a turn", "name", _AGENT, "_interim_text_was_delivered", "0.19"),
    Need("following a turn", "name", _AGENT, "_parent_turn_id", before="0.21"),
    Need("following a turn", "name", _AGENT, "_pending_redirect", "0.19.1"),
    Need("following a turn", "name", "agent.subagent_lifecycle", "get_active_subagent_parent", "0.19.1"),
    Need("following a turn", "name", "agent.context_compressor:ContextCompressor", "compression_count"),
    Need("following a turn", "name", "hermes_state:SessionDB", "get_session"),
    Need("following a turn", "name", "tools.interrupt", "is_interrupted set_interrupt"),
    Need("following a turn", "name", "gateway.session_context", "get_session_env"),
    Need("following a turn", "name", "gateway.response_filters", "silence_allowed", "0.22.2"),
    Need("following a turn", "text", "agent|run_agent", "bg-review\ncodex_message_items"),
    Need(
        "following a turn",
        "text",
        "gateway",
        """_run_still_current
        HERMES_SESSION_PLATFORM
        HERMES_SESSION_KEY
        HERMES_SESSION_CHAT_ID
        HERMES_SESSION_THREAD_ID
        HERMES_SESSION_USER_ID""",
    ),
    Need(
        "telling Hermes's words from a person's",
        "text",
        "agent|gateway|tools|hermes_cli",
        """You've reached the maximum number of tool-calling iterations
        [Continuing toward your standing goal
        [IMPORTANT: Background process
        [OUT-OF-BAND USER MESSAGE
        [System note:
        [CONTEXT COMPACTION""",
    ),
    Need("attached files", "name", "gateway.platforms.base", "get_document_cache_dir"),
    Need("channel names", "name", "gateway.channel_directory", "load_directory"),
    Need("jobs", "name", "tools.process_registry:process_registry", "list_sessions get"),
    Need("jobs", "name", "tools.process_registry:ProcessSession", "notify_on_complete watch_patterns"),
    Need("goals", "name", "hermes_cli.goals:GoalManager", "is_active pause resume(reset_budget) state"),
    Need("goals", "name", "hermes_cli.loops:LoopManager", "pause", "0.20.3"),
    Need("Kanban", "name", "hermes_cli.kanban_db", "create_task get_task"),
    Need("Kanban", "name", "hermes_cli.kanban_db_connect|hermes_cli.kanban_db", "connect"),
    Need(
        "Kanban",
        "name",
        _KANBAN_NOTIFY,
        "add_notify_sub(chat_id) add_notify_sub(thread_id) add_notify_sub(notifier_profile)",
    ),
    Need(
        "Kanban",
        "name",
        _KANBAN_NOTIFY,
        "add_notify_sub(chat_type) add_notify_sub(delivery_metadata)",
        "0.19.1",
    ),
    Need("alerts", "name", "tools.send_message_tool", "send_message_tool"),
    Need("alerts", "name", "gateway.config:GatewayConfig", "get_home_channel"),
    Need(
        "posts and phases",
        "name",
        "gateway.platforms.base",
        "BasePlatformAdapter MessageEvent resolve_channel_prompt",
    ),
    Need("posts and phases", "name", "gateway.platforms.base:SendResult", "retry_after", "0.19"),
    Need("posts and phases", "name", "gateway.session:SessionStore", "list_sessions"),
    Need("posts and phases", "name", _SOURCE, "is_bot parent_chat_id"),
    Need(
        "posts and phases",
        "name",
        _RUNNER,
        "_draining _session_key_for_source _thread_metadata_for_source _is_user_authorized session_store",
    ),
    Need("posts and phases", "name", _RUNNER, "_delivery_adapter_for|_adapter_for_source", "0.19"),
    Need(
        "posts and phases",
        "name",
        _SLACK,
        """send handle_message format_message truncate_message MAX_MESSAGE_LENGTH build_source extract_media
        extract_images extract_local_files _get_client _reacting_message_ids _slash_command_contexts
        _SLASH_CTX_TTL""",
    ),
    Need("posts and phases", "name", _SLACK, "_get_client(team_id)", "0.19"),
    Need("posts and phases", "name", _SLACK, "_build_identity_prompt", "0.19.1"),
    Need("posts and phases", "name", "gateway.delivery_ledger", "_connect mark_delivered", "0.19"),
    Need("posts and phases", "text", "gateway|hermes_state", "delivery_obligations\nobligation_id", "0.19"),
    Need("holding messages", "name", "gateway.run", "_profile_runtime_scope"),
    Need("holding messages", "name", _RUNNER, "_profile_adapters"),
    Need(
        "holding messages",
        "name",
        _SLACK,
        """_app _handler _team_clients _team_bot_user_ids _handle_slack_message _handle_slack_file_shared
        _handle_slash_command _slack_allowed_channels _slack_free_response_channels _slack_require_mention
        _slack_strict_mention""",
    ),
)
