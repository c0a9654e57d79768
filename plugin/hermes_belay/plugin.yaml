name: belay
version: 0.3.0
description: Checkpoints, one budget per request and an honest "not found" for unattended bots
author: hermes-belay contributors
provides_tools:
  - checkpoint
  - report_not_found
provides_hooks:
  - pre_llm_call
  - post_api_request
  - api_request_error
  - post_auxiliary_call
  - pre_tool_call
  - post_tool_call
  - pre_approval_request
  - post_approval_response
  - subagent_start
  - subagent_stop
  - transform_llm_output
  - post_llm_call
  - on_session_end
  - pre_gateway_dispatch
provides_middleware:
  - llm_execution
  - tool_execution
