# What af0d1ad offered, as listed by public_api.py. Never edit it by hand.
belay_cli.main: main()
belay_regression.errors: NeverHappened
belay_regression.errors.NeverHappened: ''
belay_regression.fixtures: hermes sandbox_options sandbox shared_sandbox bot
belay_regression.hermes: Hermes(python,version,root,prefix,import_path,installed_names,compiled,extras)
belay_regression.hermes.Hermes: at(python) at_least(version) compiled extras import_path installed_names
  prefix python root scratch_home site_packages version
belay_regression.model: ApiMode Conversation(cue,script,*,opening=) Message(role,text=,tools=,call_id=)
  ModelCall(api_mode,body,system,messages,tools,number=,reply=,tokens=,received_at=) ModelServer()
  Purpose Reply(text=,tools=,reasoning=,status=,tokens=,release=,commentary=,signature=,cached=)
  Script ToolUse(name,arguments,id=) comment(text) fail(status,message=) provider_config(base_url,api_mode=,*,context_length=,model=)
  say(text) think(thought=) together(*replies) use(tool,**arguments)
belay_regression.model.ApiMode: ANTHROPIC CHAT RESPONSES
belay_regression.model.Conversation: answer(call) calls_for(purpose) cue cue_position(call)
  opening side_answers side_calls steps
belay_regression.model.Message: call_id role text tools
belay_regression.model.ModelCall: api_mode body extends(earlier) last_text messages number prefix
  purpose received_at reply results system text tokens tools user_text
belay_regression.model.ModelServer: adapt_tool app() calls faults prices prices_release script(cue,script,*,opening=)
  unscripted wraps_hidden_tools
belay_regression.model.Purpose: COMPRESSION EXHAUSTION JUDGE OTHER STEP TITLE
belay_regression.model.Reply: after(release) cached commentary costing(tokens,*,cached=) reasoning
  release signature status text tokens tools
belay_regression.model.ToolUse: arguments id name
belay_regression.sandbox: Bot(sandbox,home,slack,profile=) Home(path) Sandbox(python,root=,*,api_mode=,config=,plugins=,installed_plugins=,env=,hermes_home=,timeout=)
  ScriptedTool(name,returns,via,description,parameters,calls=) Thread(bot,opening,model) ToolError
  sandbox_for(hermes,**options)
belay_regression.sandbox.Bot: click(message,label,user=) configure(changes) delete(message)
  dm(text,script=,*,user=,files=) drop_connection() edit(message,text) env home kill() mention(text,script=,*,user=,channel=,files=)
  pid post(text,script=,*,user=,channel=,files=) profile publish(message) redeliver(message)
  refresh_connection() restart(how=,python=) running sandbox send(text,channel,user,*,thread_ts=,files=)
  slack slash(command,text=,*,user=,channel=) start(python=) stop(how=) wait_heard() wait_idle(session=,*,timeout=)
  wait_ready() wait_until(condition,what,*,timeout=)
belay_regression.sandbox.Home: config configure(changes) copy_plugin(folder,name) enable_plugin(name)
  install_plugin(folder,*,enable=) path read(name) replace_config(config) set_env(**values)
  write(name,text)
belay_regression.sandbox.Sandbox: __enter__() add_profile(name,config=,plugins=) background
  bot bots close() command(*arguments) cue(text,script) ensure_started() env home mark() model
  model_url offer_tool(name,returns,*,via=,description=,parameters=) offer_web_search(results)
  probes proxy python refused_hosts root run(*arguments,**options) service_manager_calls spawn(*arguments,**options)
  start() take_faults() timeout tools transcript() web_searches workdir
belay_regression.sandbox.ScriptedTool: calls description name parameters returns run(arguments)
  via
belay_regression.sandbox.Thread: answer(*,timeout=) bot channel click(label,*,user=) model opening
  posts reply(text,script=,*,user=,files=) text ts wait_for(text,*,count=,timeout=) wait_for_button(label)
  wait_for_step(number) wait_idle(*,timeout=)
belay_regression.sandbox.ToolError: ''
belay_regression.scenarios.shared: HELP_PROMPT SUBAGENT_STEPS chapter(title,words=) equip(sandbox)
  new_sandbox(job)
belay_regression.slack: ALERTS_CHANNEL ALICE BOB BOT CHANNEL GROUP_DM HELP_CHANNEL HOME_CHANNEL
  HOSTS OTHER_BOT PRIVATE_CHANNEL RANDOM_CHANNEL STRANGER ApiCall(method,arguments,error=,at=)
  FakeSlack() File(id,name,content=) Message(channel,ts,user,text,thread_ts=,blocks=,files=,reactions=,broadcast=,only_for=,attachments=,is_streaming=)
  User(id,name,display_name,bot_id=) Workspace(team)
belay_regression.slack.ApiCall: arguments at error method
belay_regression.slack.FakeSlack: add_workspace() app()
belay_regression.slack.File: as_json(team) content id name
belay_regression.slack.Message: as_json(team) attachments blocks broadcast buttons channel files
  from_bot is_streaming only_for reactions text thread_ts ts user
belay_regression.slack.User: as_json(team) bot_id display_name dm_channel id is_bot name
belay_regression.slack.Workspace: add_file(name,content=) announce(message,*,retry_attempt=)
  app_token bot_token calls delete(message) edit(message,text,blocks=) fail_after_next(method,error,*,containing=)
  files find(channel,ts) messages next_ts() organization outages posts(channel=) publish(message)
  rate_limit(method,*,seconds,containing=) rate_limit_next(method,*,retry_after,containing=)
  refusals refuse_next(method,error,*,containing=) socket team thread(channel,ts) unknown_methods
  unsubscribed
belay_upgrade.install: Install(home,python,checkout,version) Profile(name,home)
belay_upgrade.install.Install: belay_dir checkout home profiles python version
belay_upgrade.install.Profile: config_path home name
belay_upgrade.programs: ProgramFailed
belay_upgrade.programs.ProgramFailed: ''
belay_upgrade.services: Manager()
belay_upgrade.services.Manager: caveats(profile) definition describe() find(install,profile)
  is_alive(profile) prepare(profile) rank release() reload() start(profile) stop(profile)
belay_upgrade.services.base: Manager()
belay_upgrade.services.base.Manager: caveats(profile) definition describe() find(install,profile)
  is_alive(profile) prepare(profile) rank release() reload() start(profile) stop(profile)
belay_upgrade.trial: Task(message,passed,tools=,max_turns=)
belay_upgrade.trial.Task: max_turns message passed tools
dashboard routes: /view(source=,since=,allowance=,profile=) /requests(since=,profile=,outcome=,order=,page=)
  /request(id)
entry points, hermes_agent.plugins: belay=hermes_belay
entry points, scripts: hermes-belay=belay_cli.main:main
hermes-belay: --version --install-completion --show-completion
hermes-belay audit: --platform --since --until --session --profile --worst --home --json
hermes-belay demo: --dir --home --verbose --json
hermes-belay disable: --profile --home --yes -y --json
hermes-belay doctor: --fix --profile --home --checkout --python --yes -y --json
hermes-belay enable: --mode --profile --home --yes -y --json
hermes-belay gate: --python --baseline-python --config --plugin --no-plugin --scenarios --only
  --waive --fail-fast --fresh --jobs --timeout --junit --markdown --list --home --checkout --verbose
  --json
hermes-belay metrics: --output --bot --home --json
hermes-belay patches: ''
hermes-belay patches apply: series --home --checkout --python --yes -y --json
hermes-belay patches export: folder --base --home --checkout --python --json
hermes-belay patches list: --base --home --checkout --python --json
hermes-belay replay: files --set --max-turns --platform --since --until --session --profile
  --home --json
hermes-belay report: --html --platform --since --until --session --profile --home --json
hermes-belay requests: ''
hermes-belay requests cancel: request_id --yes -y --home --json
hermes-belay requests list: --all --outcome --limit --profile --home --json
hermes-belay requests show: request_id --home --json
hermes-belay trial: --base-url --model --api-key-env --api-mode --runs --max-calls --only --tasks
  --dir --home --checkout --python --yes -y --json
hermes-belay turns: --platform --since --until --session --profile --longest --limit --home
  --json
hermes-belay upgrade: ''
hermes-belay upgrade abort: --home --json
hermes-belay upgrade continue: --drop --accept-default --slack-team --skip-node --service --stop-command
  --start-command --accept --home --yes -y --verbose --json
hermes-belay upgrade cutover: --accept-adapted --service --stop-command --start-command --idle-timeout
  --interrupt --start-timeout --soak --home --yes -y --json
hermes-belay upgrade plan: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --home --checkout --python --json
hermes-belay upgrade rollback: --restore-database --service --stop-command --start-command --idle-timeout
  --interrupt --start-timeout --home --yes -y --json
hermes-belay upgrade run: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --accept-adapted --accept-default --slack-team --skip-node --waive --service --stop-command
  --start-command --idle-timeout --interrupt --start-timeout --soak --home --checkout --python
  --yes -y --verbose --json
hermes-belay upgrade stage: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --accept-default --slack-team --skip-node --home --checkout --python --verbose --json
hermes-belay upgrade status: --home --json
hermes_belay: register(ctx) __version__
hermes_belay.host.api_modes: ApiMode() Request API_MODES
hermes_belay.host.api_modes.ApiMode: anchor(request,position) answer(text,model) at(base_url)
  base_url latest_messages(request) latest_texts(request) name offers(request,names) rewrite(request,edit)
  text_part thinking_in(request) tool_call(call_id,tool,arguments,model) tool_names(request)
  transcript_key with_data(request,text) with_note(request,text) with_system(request,text) without_thinking(request,signatures)
  without_tools(request,names)
hermes_belay.host.api_modes.anthropic: AnthropicMessages()
hermes_belay.host.api_modes.anthropic.AnthropicMessages: anchor(request,position) answer(text,model)
  at(base_url) base_url latest_messages(request) latest_texts(request) name offers(request,names)
  rewrite(request,edit) text_part thinking_in(request) tool_call(call_id,tool,arguments,model)
  tool_names(request) transcript_key with_data(request,text) with_note(request,text) with_system(request,text)
  without_thinking(request,signatures) without_tools(request,names)
hermes_belay.host.api_modes.base: ApiMode() Request
hermes_belay.host.api_modes.base.ApiMode: anchor(request,position) answer(text,model) at(base_url)
  base_url latest_messages(request) latest_texts(request) name offers(request,names) rewrite(request,edit)
  text_part thinking_in(request) tool_call(call_id,tool,arguments,model) tool_names(request)
  transcript_key with_data(request,text) with_note(request,text) with_system(request,text) without_thinking(request,signatures)
  without_tools(request,names)
hermes_belay.host.api_modes.chat: ChatCompletions()
hermes_belay.host.api_modes.chat.ChatCompletions: anchor(request,position) answer(text,model)
  at(base_url) base_url latest_messages(request) latest_texts(request) name offers(request,names)
  rewrite(request,edit) text_part thinking_in(request) tool_call(call_id,tool,arguments,model)
  tool_names(request) transcript_key with_data(request,text) with_note(request,text) with_system(request,text)
  without_thinking(request,signatures) without_tools(request,names)
hermes_belay.host.api_modes.responses: Responses()
hermes_belay.host.api_modes.responses.Responses: anchor(request,position) answer(text,model)
  at(base_url) base_url latest_messages(request) latest_texts(request) name offers(request,names)
  rewrite(request,edit) text_part thinking_in(request) tool_call(call_id,tool,arguments,model)
  tool_names(request) transcript_key with_data(request,text) with_note(request,text) with_system(request,text)
  without_thinking(request,signatures) without_tools(request,names)
hermes_belay.policy.rules: Rule(turn) Stop(rule,why,yields=)
hermes_belay.policy.rules.Rule: advice() after_refusals() answered() can_be_answered() gives_notice
  guesses memory name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.Stop: rule why yields
hermes_belay.policy.rules.base: Rule(turn) Stop(rule,why,yields=) Situation(settings,surface=,allowance=,used=,streak=,steps_since_checkpoint=,has_tools=,takes_notes=,spend=,grant_left=,promised=,reopenings_left=)
  Call(tool,arguments,kind,signature,means,waits=,words=,code=,writes=,creates=) Observation(call,result,pair,is_new,is_news,is_progress,variation=,is_duplicate=,is_search=,expected=)
hermes_belay.policy.rules.base.Call: arguments code creates is_a_click is_about_a_process is_like(earlier)
  kind marks may_mutate means only_reads query signature sleeps terms tool waits wants_data
  wording words workers writes
hermes_belay.policy.rules.base.Observation: call expected is_duplicate is_new is_news is_progress
  is_search pair result variation
hermes_belay.policy.rules.base.Rule: advice() after_refusals() answered() can_be_answered()
  gives_notice guesses memory name objection(call,batch) observe(step) rank start_afresh() stop()
  turn
hermes_belay.policy.rules.base.Situation: allowance grant_left has_tools promised reopenings_left
  settings spend steps_left steps_since_checkpoint streak surface takes_notes used
hermes_belay.policy.rules.base.Stop: rule why yields
pytest marks: advisory no_worse known_failure needs reaches
pytest options: --hermes-python
settings: mode checkpoint.streak checkpoint.budget_ratio phases.continue dead_end.advise_after
  dead_end.refuse_after dead_end.search_tools no_progress.refuse_after request.max_model_calls
  request.max_tool_calls request.max_tokens request.max_minutes request.max_subagents request.max_phases
  request.max_cost delegate.kanban_profile delegate.max_minutes alerts.target retention_days
  daily.max_cost daily.max_model_calls daily.per_user.max_cost daily.per_user.max_model_calls
  prices
