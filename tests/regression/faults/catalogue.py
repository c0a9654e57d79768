"""What a bad merge might do: a lost line, a flipped condition, a stale stub, the wrong side of a conflict."""

from tests.regression.faults.seeding import Fault

SLACK = ("plugins/platforms/slack/adapter.py", "gateway/platforms/slack.py")
BASE = ("gateway/platforms/base.py",)
SESSION = ("gateway/session.py",)
RUN = ("gateway/run.py",)
APPROVAL = ("tools/approval.py",)
GUARDRAILS = ("agent/tool_guardrails.py",)
HELPERS = ("agent/chat_completion_helpers.py",)
PLUGINS = ("hermes_cli/plugins.py",)

# fmt: off
FAULTS = [
    Fault("replies leave their thread", "slack/a_mention_is_answered_once_in_its_thread",
          SLACK, "_resolve_thread_ts", new="return None"),
    Fault("a mention is not needed", "slack/talk_without_a_mention_is_left_alone",
          SLACK, "_slack_require_mention", new="return False"),
    Fault("every reply needs a mention", "slack/a_reply_in_a_joined_thread_needs_no_mention",
          SLACK, "_slack_strict_mention", new="return True"),
    Fault("the allow list is ignored", "slack/an_unlisted_user_gets_nothing",
          ("gateway/authz_mixin.py",), "_is_user_authorized", new="return True"),
    Fault("the channel list is ignored", "slack/a_channel_outside_the_allowed_ones_gets_nothing",
          SLACK, "_slack_allowed_channels", new="return set()"),
    Fault("repeated events are not noticed", "slack/a_repeated_event_runs_once",
          ("gateway/platforms/helpers.py",), "is_duplicate", new="return False"),
    Fault("the end of a long answer is lost", "slack/a_long_answer_arrives_whole_and_in_order",
          SLACK, "send", "enumerate(chunks)", "enumerate(chunks[:2])"),
    Fault("Markdown is sent as it is", "slack/markdown_becomes_slack_formatting",
          SLACK, "format_message", new="return content"),
    Fault("files are fetched without the token", "slack/an_attached_text_file_reaches_the_model",
          SLACK, "_download_slack_file_bytes", '"Authorization"', '"X-Authorization"'),
    Fault("documents leave their thread", "slack/files_that_the_model_names_are_uploaded_to_the_thread",
          SLACK, "send_document", "thread_ts=thread_ts", "thread_ts=None"),
    Fault("any local file may be uploaded", "slack/the_homes_secrets_are_never_uploaded",
          BASE, "_path_under_denied_prefix", new="return False"),
    Fault("a refused post is not sent again", "slack/a_rate_limited_answer_still_arrives",
          BASE, "_send_with_retry", new="return await self.send(chat_id, content, reply_to, metadata)"),
    Fault("replies lose their pointer", "slack/a_reply_says_what_it_replies_to",
          SLACK, "_handle_slack_message", "reply_to_text=reply_to_text", "reply_to_text=None"),
    Fault("senders lose their names", "slack/the_model_can_tell_writers_apart",
          SESSION, "is_shared_multi_user_session", new="return False"),
    Fault("the model is not told where it is", "slack/the_model_is_told_where_a_message_was_written",
          SESSION, "build_session_context_prompt", new="return ''"),
    Fault("earlier talk has no end mark", "slack/earlier_talk_is_set_apart_from_the_request",
          SLACK, "_fetch_thread_context", new="return 'It began with the cache change. '"),
    Fault("threads of a channel share a session", "gateway/two_threads_stay_apart",
          SESSION, "build_session_key", "key_parts.append(source.thread_id)", "pass"),
    Fault("stored history loses its tool results", "gateway/history_survives_a_restart",
          RUN, "_build_gateway_agent_history",
          new="history = [m for m in history if m.get('role') != 'tool' and not m.get('tool_calls')]"),
    Fault("sessions are not loaded at boot", "gateway/history_survives_a_restart",
          SESSION, "_ensure_loaded_locked", new="self._loaded = True; self._db = None"),
    Fault("a turn cannot be interrupted", "gateway/stop_ends_the_turn_and_its_command",
          ("run_agent.py",), "interrupt", new="return"),
    Fault("no command counts as dangerous", "gateway/a_dangerous_command_waits_for_approval",
          APPROVAL, "detect_dangerous_command", new="return False, None, None"),
    Fault("the Deny button allows", "gateway/a_denial_holds",
          SLACK, "_handle_approval_action", '"hermes_deny": "deny"', '"hermes_deny": "once"'),
    Fault("anybody may click Allow", "gateway/an_unlisted_user_cannot_approve",
          SLACK, "_is_interactive_user_authorized", new="return True"),
    Fault("one approval covers all threads", "gateway/an_approval_counts_only_in_its_own_thread",
          APPROVAL, "approve_session", new="approve_permanent(pattern_key)"),
    Fault("cron results are dropped", "gateway/a_cron_job_delivers_to_its_channel",
          ("cron/scheduler.py",), "_deliver_result", new="return None"),
    Fault("the judge is not shown subgoals", "gateway/a_goal_goes_on_until_its_subgoal_is_met",
          ("hermes_cli/goals.py",), "judge_goal", new="subgoals = None"),
    Fault("the context is never compressed", "gateway/a_turn_goes_on_through_a_compression",
          ("agent/context_compressor.py",), "should_compress", new="return False"),
    Fault("secrets are not masked", "gateway/secrets_stay_out_of_commands_and_their_output",
          ("agent/redact.py",), "redact_sensitive_text", new="return text"),
    Fault("a plugin's block is ignored", "gateway/a_plugin_can_change_a_turn",
          PLUGINS, "register_hook", new="if hook_name == 'pre_tool_call': return"),
    Fault("hard stops never stop", "loops/a_repeated_failure_is_warned_of_and_then_stopped",
          GUARDRAILS, "before_call", "if not self.config.hard_stop_enabled:", "if True:"),
    Fault("exhaustion gives no summary", "loops/exhaustion_gives_a_summary",
          HELPERS, "handle_max_iterations", new="return ''"),
    Fault("a provider gets one attempt too many", "loops/a_failing_provider_gets_the_configured_attempts",
          ("agent/conversation_loop.py",), "run_conversation",
          "= agent._api_max_retries", "= agent._api_max_retries + 1"),
    Fault("the fallback is never used", "loops/a_fallback_provider_takes_over",
          HELPERS, "try_activate_fallback", new="return False"),
    Fault("a batch counts as one subagent", "loops/a_batch_counts_each_subagent",
          GUARDRAILS, "_subagent_spawn_count", new="return 1", since="0.19.1"),
]
# fmt: on

SAMPLE = ("the end of a long answer is lost", "the Deny button allows", "hard stops never stop")
