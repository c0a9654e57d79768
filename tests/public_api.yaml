# What 5f48422 and 31f8abc offered, as listed by public_api.py. Never edit it by hand.
belay_cli.main: main()
belay_regression.errors: NeverHappened
belay_regression.errors.NeverHappened: ''
belay_regression.fixtures: hermes sandbox_options sandbox shared_sandbox bot
belay_regression.gate: CarriedTests(commit,baseline,candidate,names=) Change GatePlan(candidate,baseline=,plugin=,baseline_plugin=,config=,baseline_config=,other_plugins=,carried_tests=,scenario_dir=,rekey=,only=,waivers=,fail_fast=,jobs=,timeout=)
  Outcome(status,seconds=,detail=,declared=) Scenario(name,summary=,weight=) ScenarioResult(scenario,baseline,candidate,waiver=)
  Status Verdict(scenarios,candidate_version,baseline_version=,complete=,seconds=,left_out=)
  Weight list_scenarios(plan) run_gate(plan,progress=)
belay_regression.gate.CarriedTests: baseline candidate commit names
belay_regression.gate.Change: FAILING_ON_BOTH FIXED NOT_COMPARED REGRESSED SAME
belay_regression.gate.GatePlan: baseline baseline_config baseline_plugin candidate carried_tests
  config fail_fast jobs only other_plugins plugin rekey scenario_dir selects(name) timeout waivers
belay_regression.gate.Outcome: declared detail passed seconds status
belay_regression.gate.Scenario: name summary weight
belay_regression.gate.ScenarioResult: baseline blocking candidate change name note required
  scenario waiver
belay_regression.gate.Status: FAIL PASS SKIP
belay_regression.gate.Verdict: baseline_version blocking candidate_version complete from_json(document)
  headline left_out passed scenarios seconds to_json() waivers
belay_regression.gate.Weight: ADVISORY NO_WORSE REQUIRED
belay_regression.hermes: Hermes(python,version,root,prefix,import_path,installed_names,compiled,extras)
belay_regression.hermes.Hermes: at(python) at_least(version) compiled extras import_path installed_names
  prefix python root scratch_home site_packages version
belay_regression.model: ApiMode Conversation(cue,script,*,opening=) Message(role,text=,tools=,call_id=)
  ModelCall(api_mode,body,system,messages,tools,number=,reply=,tokens=,received_at=) ModelServer()
  Purpose Reply(text=,tools=,reasoning=,status=,tokens=,release=) Script ToolUse(name,arguments,id=)
  fail(status,message=) provider_config(base_url,api_mode=,*,context_length=) say(text) think(thought=)
  together(*replies) use(tool,**arguments)
belay_regression.model.ApiMode: ANTHROPIC CHAT RESPONSES
belay_regression.model.Conversation: answer(call) calls_for(purpose) cue cue_position(call)
  opening side_answers side_calls steps
belay_regression.model.Message: call_id role text tools
belay_regression.model.ModelCall: api_mode body last_text messages number purpose received_at
  reply results system text tokens tools user_text
belay_regression.model.ModelServer: app() calls faults script(cue,script,*,opening=) unscripted
  wraps_hidden_tools
belay_regression.model.Purpose: COMPRESSION EXHAUSTION JUDGE OTHER STEP TITLE
belay_regression.model.Reply: after(release) costing(tokens) reasoning release status text tokens
  tools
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
  FakeSlack() File(id,name,content=) Message(channel,ts,user,text,thread_ts=,blocks=,files=,reactions=,broadcast=,only_for=,attachments=)
  User(id,name,display_name,bot_id=) Workspace(team)
belay_regression.slack.ApiCall: arguments at error method
belay_regression.slack.FakeSlack: add_workspace() app()
belay_regression.slack.File: as_json(team) content id name
belay_regression.slack.Message: as_json(team) attachments blocks broadcast buttons channel files
  from_bot only_for reactions text thread_ts ts user
belay_regression.slack.User: as_json(team) bot_id display_name dm_channel id is_bot name
belay_regression.slack.Workspace: add_file(name,content=) announce(message,*,retry_attempt=)
  app_token bot_token calls delete(message) edit(message,text,blocks=) files find(channel,ts)
  messages next_ts() outages posts(channel=) publish(message) rate_limit_next(method,*,retry_after,containing=)
  refusals refuse_next(method,error,*,containing=) scopes socket team thread(channel,ts) unknown_methods
  unsubscribed
belay_regression.slack.api: METHODS SlackError chat files workspace_info
belay_regression.slack.api.SlackError: details error
belay_upgrade.carry: Applied(commits,already_there) BundledPatch(name,applied) Carried(base,head,branch,commits,edited,is_guess)
  CarriedCommit(sha,subject,source,origin=,status=,new_sha=,how=,warnings=,diff=,tests=,collisions=)
  Carry(id,from_version,to_version,home,checkout,clone,base,old_head,old_branch,target,branch,commits,head,edits=,rescue_ref=,export_dir=,complete=,notes=,problems=,range_diff=)
  Collision(path,reason,line=,original=,upstream=,carried=,upstream_commits=) Commit(sha,subject)
  Exported(folder,base,patches,left_out,is_guess) Origin OwnTestFile(sha,subject,names,baseline,candidate)
  Request(to,picks=,with_patches=,include_dirty=,expect_commits=,upstream=,base=) Status applied_patches(source_root)
  apply_series(checkout,place,agree=) bundled_patches(source_root) carried(checkout,base=) drift(carry)
  export_series(checkout,folder,base=) forget(carry) head_of(checkout) load(workspace) plan(checkout,home,request,progress)
  read_series(place) require_unchanged(carry) resume(workspace,progress,drop=) series_dir()
  short(sha) start(checkout,home,request,workspace,progress) switch_back(carry) switch_to(carry)
  write_own_tests(carry,folder)
belay_upgrade.carry.Applied: already_there commits
belay_upgrade.carry.BundledPatch: applied name
belay_upgrade.carry.Carried: base branch commits edited head is_guess
belay_upgrade.carry.CarriedCommit: collisions diff from_json(document) how new_sha origin sha
  source status subject tests warnings
belay_upgrade.carry.Carry: adapted base branch checkout clone commits complete conflict edits
  export_dir from_json(document) from_version head home id notes old_branch old_head problems
  range_diff rescue_ref target to_json() to_version
belay_upgrade.carry.Collision: carried line original path reason upstream upstream_commits
belay_upgrade.carry.Commit: sha subject
belay_upgrade.carry.Exported: base folder is_guess left_out patches
belay_upgrade.carry.Origin: EDITS INSTALL PATCH PICK STAGE
belay_upgrade.carry.OwnTestFile: baseline candidate names sha subject
belay_upgrade.carry.Request: base expect_commits include_dirty picks to upstream with_patches
belay_upgrade.carry.Status: ABSORBED ADAPTED CONFLICT DROPPED KEPT PENDING RESOLVED
belay_upgrade.carry.adapt: Adaptation(how=,collisions=) adapt(history,source,head)
belay_upgrade.carry.adapt.Adaptation: collisions how
belay_upgrade.config: ConfigEdit(path) expand_variables(value,env) lookup(config,key,default=)
  merged(defaults,config) read_config(path) read_env(path) read_profile_config(profile_home)
  write_atomically(path,content,mode=)
belay_upgrade.config.ConfigEdit: changed content data diff() path remove(key) require_savable()
  save(backup_folder=) set(key,value)
belay_upgrade.doctor: Finding(id,severity,message,why,fix=,changes=,profile=) Passed(id,message,profile=)
  Report(hermes_version,findings=,passed=) Severity examine(home,profile_names=,checkout=,python=)
  plan_fixes(home,report)
belay_upgrade.doctor.Finding: changes fix id message profile severity why
belay_upgrade.doctor.Passed: id message profile
belay_upgrade.doctor.Report: add(results,profile=) check(bot) findings has_errors hermes_version
  passed
belay_upgrade.doctor.Severity: ERROR INFO WARNING
belay_upgrade.enable: Outcome(profile,changed,mode,backup,restart_command,gateway_running) Plan(home,changes)
  chosen_profiles(home,names=) plan_disable(home,profile_names=) plan_enable(home,mode=,profile_names=)
belay_upgrade.enable.Outcome: backup changed gateway_running mode profile restart_command
belay_upgrade.enable.Plan: apply() changes describe() home
belay_upgrade.install: DEFAULT_PROFILE Gateway(pid,started_at,command,script,start_mark) Install(home,python,checkout,version)
  Profile(name,home) belay_dir(home) changing(home) find_install(home,checkout=,python=) find_profiles(home)
  root_home(home) run_snippet(python,code,argument=,*,hermes_home=) running_gateway(profile_home)
belay_upgrade.install.Gateway: command pid script start_mark started_at
belay_upgrade.install.Install: belay_dir checkout home profiles python version
belay_upgrade.install.Profile: config_path home name
belay_upgrade.programs: ProgramFailed
belay_upgrade.programs.ProgramFailed: ''
belay_upgrade.rehearsal: Change(key,before,after) ChangedDefault(key,old,new,pinned) Rehearsal(config_digest,defaults,changes,teams,routes,rekeyed,messages,notes)
  rehearse(profile,old_python,new_python,*,scheme,teams,accepted,scratch)
belay_upgrade.rehearsal.Change: after before key name
belay_upgrade.rehearsal.ChangedDefault: key new old pinned
belay_upgrade.rehearsal.Rehearsal: changes config_digest defaults messages notes rekeyed routes
  teams
belay_upgrade.services: KINDS Commands(stop_command,start_command,kind=) Service StoredService
  find_service(install,profile,kind=) Launchd(domain,label,plist,kind=) PlainProcess(command,folder,output,variables_file,kind=)
  Systemd(unit,user,file=,kind=)
belay_upgrade.services.Commands: definition describe() find(install,profile) for_profile(profile)
  is_alive(profile) kind prepare(profile) release() reload() start(profile) start_command stop(profile)
  stop_command caveats(profile) rank
belay_upgrade.services.Launchd: caveats(profile) definition describe() domain find(install,profile)
  is_alive(profile) kind label plist prepare(profile) rank release() reload() start(profile)
  stop(profile)
belay_upgrade.services.PlainProcess: caveats(profile) command definition describe() find(install,profile)
  folder is_alive(profile) kind output prepare(profile) rank release() reload() start(profile)
  stop(profile) variables_file
belay_upgrade.services.Systemd: caveats(profile) definition describe() file find(install,profile)
  is_alive(profile) kind prepare(profile) rank release() reload() start(profile) stop(profile)
  unit user
belay_upgrade.services.base: Manager()
belay_upgrade.services.base.Manager: definition describe() find(install,profile) is_alive(profile)
  prepare(profile) release() reload() start(profile) stop(profile) caveats(profile) rank
belay_upgrade.switch.fleet: Control(kind=,commands=) await_health(bots,timeout_seconds) find_bots(install,control,known=)
  require_running_from(install,bots) soak(bots,seconds) start_all(bots) still_running(profiles)
  stop_all(bots) wait_for_idle(install,timeout_seconds,progress)
belay_upgrade.switch.fleet.Control: commands kind
belay_upgrade.threads: Rekeyed(routes=,moved=,unplaced=,displaced=) Scheme(team_in_key,team_in_origin,in_database)
  Teams(own=,by_channel=) find_teams(profile,given=) parse_teams(options) rekey(home,scheme,teams)
  rekey_between(home,from_python,to_python) scheme_of(python)
belay_upgrade.threads.Rekeyed: displaced moved routes unplaced
belay_upgrade.threads.Scheme: in_database team_in_key team_in_origin
belay_upgrade.threads.Teams: by_channel only own
dashboard routes: /view(source=,since=,allowance=)
entry points, hermes_agent.plugins: belay=hermes_belay
entry points, scripts: hermes-belay=belay_cli.main:main
hermes-belay: --version --install-completion --show-completion
hermes-belay audit: --platform --since --until --session --profile --worst --home --json
hermes-belay demo: --dir --home --json
hermes-belay disable: --profile --home --yes -y --json
hermes-belay doctor: --fix --profile --home --checkout --python --yes -y --json
hermes-belay enable: --mode --profile --home --yes -y --json
hermes-belay gate: --python --baseline-python --config --plugin --no-plugin --scenarios --only
  --waive --fail-fast --jobs --timeout --junit --markdown --list --home --checkout --json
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
hermes-belay requests list: --all --limit --profile --home --json
hermes-belay requests show: request_id --home --json
hermes-belay turns: --platform --since --until --session --profile --longest --limit --home
  --json
hermes-belay upgrade: ''
hermes-belay upgrade abort: --home --json
hermes-belay upgrade continue: --drop --accept-default --slack-team --skip-node --service --stop-command
  --start-command --home --yes -y --json
hermes-belay upgrade cutover: --accept-adapted --service --stop-command --start-command --idle-timeout
  --interrupt --start-timeout --soak --home --yes -y --json
hermes-belay upgrade plan: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --home --checkout --python --json
hermes-belay upgrade rollback: --restore-database --service --stop-command --start-command --idle-timeout
  --interrupt --start-timeout --home --yes -y --json
hermes-belay upgrade run: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --accept-adapted --accept-default --slack-team --skip-node --service --stop-command
  --start-command --idle-timeout --interrupt --start-timeout --soak --home --checkout --python
  --yes -y --json
hermes-belay upgrade stage: --to --pick --with-patches --include-dirty --expect-commits --upstream
  --base --accept-default --slack-team --skip-node --home --checkout --python --json
hermes-belay upgrade status: --home --json
hermes_belay: register(ctx) __version__
hermes_belay.host.api_modes: API_MODES ApiMode() Request tokens_of(response) AnthropicMessages()
  ChatCompletions() Responses()
hermes_belay.host.api_modes.AnthropicMessages: answer(text,model) latest_messages(request) name
  text_part tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names)
hermes_belay.host.api_modes.ApiMode: answer(text,model) latest_messages(request) text_part tool_call(call_id,tool,arguments,model)
  tool_names(request) transcript_key with_note(request,text) with_system(request,text) without_tools(request,names)
  name
hermes_belay.host.api_modes.ChatCompletions: answer(text,model) latest_messages(request) name
  text_part tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names)
hermes_belay.host.api_modes.Responses: answer(text,model) latest_messages(request) name text_part
  tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names)
hermes_belay.host.api_modes.anthropic: AnthropicMessages()
hermes_belay.host.api_modes.anthropic.AnthropicMessages: answer(text,model) latest_messages(request)
  text_part tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names) name
hermes_belay.host.api_modes.base: ApiMode() Request
hermes_belay.host.api_modes.base.ApiMode: answer(text,model) latest_messages(request) text_part
  tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names) name
hermes_belay.host.api_modes.chat: ChatCompletions()
hermes_belay.host.api_modes.chat.ChatCompletions: answer(text,model) latest_messages(request)
  text_part tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names) name
hermes_belay.host.api_modes.responses: Responses()
hermes_belay.host.api_modes.responses.Responses: answer(text,model) latest_messages(request)
  text_part tool_call(call_id,tool,arguments,model) tool_names(request) transcript_key with_note(request,text)
  with_system(request,text) without_tools(request,names) name
hermes_belay.host.kanban: CLOSING_TOOLS card_closed(runtime,turn,call) closing_of_card(turn,offered)
  delegate(runtime,turn,checkpoint,*,is_stored)
hermes_belay.insight.history: History(path) HistoryTurn(session,opening,steps=,compressed_after=,exit_reason=,ended_at=,is_redirected=)
  Session(id,platform,parent_id,started_at,ended_at,end_reason,model_calls,allowance,is_delegate,is_branch)
hermes_belay.insight.history.History: __enter__() is_newer_than_tried malformed_rows messages(turn)
  path results(turn) schema sessions(selection=) turns(selection=)
hermes_belay.insight.history.HistoryTurn: allowance compressed_after ended_at exit_reason id
  is_redirected opening platform session started_at steps
hermes_belay.insight.history.Session: allowance end_reason ended_at id is_branch is_delegate
  model_calls parent_id platform started_at
hermes_belay.policy.rules: IN_ORDER_OF_PRIORITY DeadEnd(turn) Rule(turn) Stop(rule,why,yields=)
  Batching(turn) CheckpointDue(turn) NoProgress(turn) RequestBudget(turn) Reserve(turn)
hermes_belay.policy.rules.Batching: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.CheckpointDue: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.DeadEnd: advice() after_refusals() answered() attempts close() gives_notice
  memory name objection(call,batch) observe(step) start_afresh() stop() turn rank
hermes_belay.policy.rules.NoProgress: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.RequestBudget: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.Reserve: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) rank start_afresh() stop() turn
hermes_belay.policy.rules.Rule: advice() after_refusals() answered() gives_notice memory name
  objection(call,batch) observe(step) start_afresh() stop() turn rank
hermes_belay.policy.rules.Stop: rule why yields
hermes_belay.policy.rules.base: Rule(turn) Stop(rule,why,yields=) Situation(settings,surface=,allowance=,used=,streak=,steps_since_checkpoint=,has_tools=,takes_notes=,spend=,grant_left=,promised=)
  Call(tool,arguments,kind,signature,means,waits=,words=) Observation(call,result,pair,is_new,is_news,is_progress)
hermes_belay.policy.rules.base.Call: arguments kind may_mutate means only_reads signature tool
  waits words workers
hermes_belay.policy.rules.base.Observation: call is_new is_news is_progress pair result
hermes_belay.policy.rules.base.Rule: advice() after_refusals() answered() gives_notice memory
  name objection(call,batch) observe(step) start_afresh() stop() turn rank
hermes_belay.policy.rules.base.Situation: allowance grant_left has_tools promised settings spend
  steps_left steps_since_checkpoint streak surface takes_notes used
hermes_belay.policy.rules.base.Stop: rule why yields
hermes_belay.settings: Configured(general=,platforms=) Continue Limits(max_model_calls=,max_tool_calls=,max_tokens=,max_minutes=,max_subagents=,max_phases=)
  Mode Settings(mode=,checkpoint=,phases=,dead_end=,no_progress=,request=,delegate=,alerts=,retention_days=)
  defaults() parse_settings(written) settings_in(config) is_switched_on(config)
hermes_belay.settings.Configured: general on(platform=,*,interactive=) platforms refine(inherited,platform)
  warnings
hermes_belay.settings.Continue: ASK AUTO NEVER
hermes_belay.settings.Limits: max_minutes max_model_calls max_phases max_subagents max_tokens
  max_tool_calls
hermes_belay.settings.Mode: ADVISE ENFORCE OBSERVE
hermes_belay.settings.Settings: alerts checkpoint dead_end delegate mode no_progress phases
  request retention_days
pytest marks: advisory no_worse known_failure needs
pytest options: --hermes-python
settings: mode checkpoint.streak checkpoint.budget_ratio phases.continue dead_end.advise_after
  dead_end.refuse_after dead_end.search_tools no_progress.refuse_after request.max_model_calls
  request.max_tool_calls request.max_tokens request.max_minutes request.max_subagents request.max_phases
  delegate.kanban_profile delegate.max_minutes alerts.target retention_days
