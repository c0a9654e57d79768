BEGIN TRANSACTION;
CREATE TABLE checkpoints (
    id TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    turn_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    step INTEGER NOT NULL,
    at REAL NOT NULL,
    author TEXT NOT NULL,             -- model or plugin
    decision TEXT NOT NULL,
    done TEXT NOT NULL,               -- JSON list, as are remaining and evidence
    remaining TEXT NOT NULL,
    evidence TEXT NOT NULL,
    next_step TEXT NOT NULL,
    question TEXT NOT NULL,
    open INTEGER NOT NULL             -- the session's latest, with work left
);
INSERT INTO "checkpoints" VALUES('9245fe009b4f45be99eed777f39e3236','c41ea7a5289d','20270101_211031_cd47ebae:20270101_211031_cd47ebae:e83e6efc','20270101_211031_cd47ebae',1,1798837841.4373956,'model','yield','["the first half"]','["the second half"]','[]','','Which one?',0);
INSERT INTO "checkpoints" VALUES('4ec41310ae91419ba85d2873381b5cc7','f936ee6b4231','20270101_211031_cd47ebae:20270101_211031_cd47ebae:9c12b92c','20270101_211031_cd47ebae',1,1798837842.6277769,'model','yield','["the first half"]','["the second half"]','[]','','Really?',1);
INSERT INTO "checkpoints" VALUES('f3c3fc7824a14ec4bfd7c95dc2b0a39b','3ee69e3e88bf','20270101_211043_eee2fe86:20270101_211043_eee2fe86:249163be','20270101_211043_eee2fe86',1,1798837844.6144693,'model','yield','["the first half"]','["the second half"]','[]','','',1);
INSERT INTO "checkpoints" VALUES('2a5fa639e0664671a52815e5593644ee','6dc7263e731c','20270101_211046_0d29b055:20270101_211046_0d29b055:a12a022b','20270101_211046_0d29b055',1,1798837847.0103657,'model','yield','["the first half"]','["the second half"]','[]','','',1);
CREATE TABLE continuations (
    nonce TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    checkpoint_id TEXT NOT NULL,
    state TEXT NOT NULL               -- to_ask, asked, pending, started, cancelled
, paused_at REAL);
INSERT INTO "continuations" VALUES('b9bc165fb33c470d9a0fb206b12666d8','3ee69e3e88bf','f3c3fc7824a14ec4bfd7c95dc2b0a39b','asked',NULL);
INSERT INTO "continuations" VALUES('bb21b9cf51824c8ca56586c146a8fa6f','6dc7263e731c','2a5fa639e0664671a52815e5593644ee','pending',NULL);
CREATE TABLE cron_jobs (
    id TEXT PRIMARY KEY,              -- profile/job
    failure TEXT NOT NULL,            -- how its latest run failed, as a hash, or ''
    runs INTEGER NOT NULL,            -- how many in a row ended so
    at REAL NOT NULL
);
CREATE TABLE days (
    profile TEXT NOT NULL,
    day TEXT NOT NULL,                -- 2026-07-30, in Hermes's time zone
    process_id TEXT NOT NULL,
    platform TEXT NOT NULL,           -- that of the request
    person TEXT NOT NULL,             -- its sender's id, or ''
    model_calls INTEGER NOT NULL,
    dollars REAL NOT NULL,
    PRIMARY KEY (profile, day, process_id, platform, person)
) WITHOUT ROWID;
INSERT INTO "days" VALUES('default','2027-01-01','21cae9a41e7d463caf9e64e0d8f89034','slack','U0ALICE000',4,0.0);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    step INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,               -- intervention, alert, compression, not_found
    name TEXT NOT NULL,               -- the rule; for an alert allowance_70, allowance_90, exhausted or end
    action TEXT,                      -- advise, refuse, end
    applied INTEGER NOT NULL,         -- 0: it would have happened in enforce mode
    detail TEXT                       -- an alert's sentence
);
CREATE TABLE links (
    work_id TEXT PRIMARY KEY,         -- a background delegation, process or Kanban task
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    turn_id TEXT NOT NULL,
    blocked_at REAL                   -- since when a Kanban card has waited for a person
);
CREATE TABLE notices (
    id TEXT PRIMARY KEY,              -- names an alert or reply that is given only once
    at REAL NOT NULL
);
CREATE TABLE posts (
    id TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    text TEXT NOT NULL,
    created_at REAL NOT NULL,
    buttons_for TEXT NOT NULL,
    replaces TEXT NOT NULL,
    not_before REAL NOT NULL,
    tried_at REAL
);
CREATE TABLE processes (
    id TEXT PRIMARY KEY,              -- also names its lock file under run/
    pid INTEGER NOT NULL,
    profile TEXT NOT NULL,
    plugin_version TEXT NOT NULL,
    hermes_version TEXT NOT NULL,
    started_at REAL NOT NULL,
    probes TEXT NOT NULL,             -- JSON: capability -> null if it works, or else why not
    reachable TEXT NOT NULL,          -- JSON: platform -> whether its last turn had both tools
    faults INTEGER NOT NULL           -- exceptions caught inside the plugin
);
INSERT INTO "processes" VALUES('20c03fa5a6774ecb8878f3aa7525e5f4',4159,'default','0.2.0','0.19.1',1798837816.2064,'{"journal_mode": null, "gateway": null, "direct_tools": null, "hold": null, "marks": null, "allowance": null, "compressions": null, "session_lineage": null, "agent": null, "early_stop": null, "api_key": null, "todos": null, "buttons": null, "shown_text": null, "continuation": null}','{"slack": true}',0);
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    profile TEXT NOT NULL,
    platform TEXT NOT NULL,
    session_id TEXT NOT NULL,
    session_key TEXT NOT NULL,        -- the gateway's name for the thread, or ''
    origin TEXT,                      -- JSON: the chat and the authorised sender
    status TEXT NOT NULL,
    end_reason TEXT,
    reported INTEGER NOT NULL DEFAULT 0,
    goal_paused INTEGER NOT NULL DEFAULT 0,
    started_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    waited_seconds REAL NOT NULL DEFAULT 0,
    waiting_since REAL,
    model_calls INTEGER NOT NULL DEFAULT 0,
    tool_calls INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    subagents INTEGER NOT NULL DEFAULT 0,
    phases INTEGER NOT NULL DEFAULT 0,
    limits TEXT NOT NULL,             -- JSON: the request.* settings
    loop_state TEXT NOT NULL DEFAULT '{}'
, why TEXT, successor TEXT, message_ts TEXT, status_ts TEXT, shown TEXT, dollars REAL NOT NULL DEFAULT 0, priced_calls INTEGER NOT NULL DEFAULT 0, included_calls INTEGER NOT NULL DEFAULT 0, unpriced_calls INTEGER NOT NULL DEFAULT 1, terms TEXT NOT NULL DEFAULT '{}');
INSERT INTO "requests" VALUES('c41ea7a5289d','default','slack','20270101_211031_cd47ebae','agent:main:slack:group:T0SANDBOX1:C0GENERAL0:1798837830.393396','{"chat_id": "C0GENERAL0", "thread_id": "1798837830.393396", "user_id": "U0ALICE000", "platform": "slack"}','done',NULL,0,0,1798837839.9084537,1798837844.0554059,0.0,1798837841.6329939,1,0,16881,0,1,'{"max_model_calls": 600, "max_tool_calls": 1500, "max_tokens": 0, "max_minutes": 180.0, "max_subagents": 20, "max_phases": 8, "max_cost": 0.0}','{"dead_end": {"empty_steps": 0, "reworded_steps": 0, "series_steps": 0, "expected": 0, "similar": false, "waited": false, "means": [], "identities": [], "marks": [], "closed": []}, "no_progress": {"cycle": [], "repeats": {}, "duplicates": {}, "fruitless": {}, "marks": {}, "unanswered": [], "polls": []}, "seen": ["e51d40f669051547", "dd61922a207e2f4c", "ac735abaf531b447", "=aede4f1bb81fe2f9"], "refused_steps": {}, "reopenings_left": 3, "reopened": 0, "noted_steps": {}, "reported_in_vain": false}','question','f936ee6b4231','1798837830.393396',NULL,'waiting',0.0,0,0,1,'{"limits": [], "zone": "", "prices": {}}');
INSERT INTO "requests" VALUES('f936ee6b4231','default','slack','20270101_211031_cd47ebae','agent:main:slack:group:T0SANDBOX1:C0GENERAL0:1798837830.393396','{"chat_id": "C0GENERAL0", "thread_id": "1798837830.393396", "user_id": "U0ALICE000", "platform": "slack"}','waiting',NULL,0,0,1798837842.5188994,1798837844.0502231,0.0,1798837842.8347406,1,0,17111,0,1,'{"max_model_calls": 600, "max_tool_calls": 1500, "max_tokens": 0, "max_minutes": 180.0, "max_subagents": 20, "max_phases": 8, "max_cost": 0.0}','{"dead_end": {"empty_steps": 0, "reworded_steps": 0, "series_steps": 0, "expected": 0, "similar": false, "waited": false, "means": [], "identities": [], "marks": [], "closed": []}, "no_progress": {"cycle": [], "repeats": {}, "duplicates": {}, "fruitless": {}, "marks": {}, "unanswered": [], "polls": []}, "seen": ["57a89533fe6d04cd", "e8d60ea82803fca4", "ac735abaf531b447", "=aede4f1bb81fe2f9"], "refused_steps": {}, "reopenings_left": 3, "reopened": 0, "noted_steps": {}, "reported_in_vain": false}','question',NULL,NULL,NULL,NULL,0.0,0,0,2,'{"limits": [], "zone": "", "prices": {}}');
INSERT INTO "requests" VALUES('3ee69e3e88bf','default','slack','20270101_211043_eee2fe86','agent:main:slack:group:T0SANDBOX1:C0GENERAL0:1798837843.151304','{"chat_id": "C0GENERAL0", "thread_id": "1798837843.151304", "user_id": "U0ALICE000", "platform": "slack"}','waiting',NULL,0,0,1798837844.413023,1798837847.1074653,0.0,1798837844.8342438,1,0,16627,0,1,'{"max_model_calls": 600, "max_tool_calls": 1500, "max_tokens": 0, "max_minutes": 180.0, "max_subagents": 20, "max_phases": 8, "max_cost": 0.0}','{"dead_end": {"empty_steps": 0, "reworded_steps": 0, "series_steps": 0, "expected": 0, "similar": false, "waited": false, "means": [], "identities": [], "marks": [], "closed": []}, "no_progress": {"cycle": [], "repeats": {}, "duplicates": {}, "fruitless": {}, "marks": {}, "unanswered": [], "polls": []}, "seen": ["4d1bd14457244540", "7bf38ca31aa3ffd0", "ac735abaf531b447", "=aede4f1bb81fe2f9"], "refused_steps": {}, "reopenings_left": 3, "reopened": 0, "noted_steps": {}, "reported_in_vain": false}','yielded',NULL,'1798837843.151304',NULL,'waiting',0.0,0,0,2,'{"limits": [], "zone": "", "prices": {}}');
INSERT INTO "requests" VALUES('6dc7263e731c','default','slack','20270101_211046_0d29b055','agent:main:slack:group:T0SANDBOX1:C0GENERAL0:1798837845.771618','{"chat_id": "C0GENERAL0", "thread_id": "1798837845.771618", "user_id": "U0ALICE000", "platform": "slack"}','continuing',NULL,0,0,1798837846.8587101,1798837847.1051905,0.0,NULL,1,0,16627,0,1,'{"max_model_calls": 600, "max_tool_calls": 1500, "max_tokens": 0, "max_minutes": 180.0, "max_subagents": 20, "max_phases": 8, "max_cost": 0.0}','{"dead_end": {"empty_steps": 0, "reworded_steps": 0, "series_steps": 0, "expected": 0, "similar": false, "waited": false, "means": [], "identities": [], "marks": [], "closed": []}, "no_progress": {"cycle": [], "repeats": {}, "duplicates": {}, "fruitless": {}, "marks": {}, "unanswered": [], "polls": []}, "seen": ["4d1bd14457244540", "7bf38ca31aa3ffd0", "ac735abaf531b447", "=aede4f1bb81fe2f9"], "refused_steps": {}, "reopenings_left": 3, "reopened": 0, "noted_steps": {}, "reported_in_vain": false}','yielded',NULL,'1798837845.771618',NULL,NULL,0.0,0,0,1,'{"limits": [], "zone": "", "prices": {}}');
CREATE TABLE steps (
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    step INTEGER NOT NULL,            -- from 1
    started_at REAL NOT NULL,
    model_seconds REAL NOT NULL,
    attempts INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    PRIMARY KEY (turn_id, step)
) WITHOUT ROWID;
INSERT INTO "steps" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:9c12b92c',1,1798837842.5600984,0.037695091999921715,1,17111,1);
INSERT INTO "steps" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:e83e6efc',1,1798837839.9909751,1.3522248430003856,1,16881,1);
INSERT INTO "steps" VALUES('20270101_211043_eee2fe86:20270101_211043_eee2fe86:249163be',1,1798837844.4820645,0.09983604400031254,1,16627,1);
INSERT INTO "steps" VALUES('20270101_211046_0d29b055:20270101_211046_0d29b055:a12a022b',1,1798837846.8705292,0.13030290999995486,1,16627,1);
CREATE TABLE tool_calls (
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    number INTEGER NOT NULL,
    step INTEGER NOT NULL,
    tool TEXT NOT NULL,
    nested INTEGER NOT NULL,          -- made from inside execute_code
    mutating INTEGER NOT NULL,
    arguments_hash TEXT NOT NULL,
    result_hash TEXT,
    outcome TEXT,                     -- found, empty, error, refused; null until it returns
    started_at REAL NOT NULL,
    seconds REAL,
    PRIMARY KEY (turn_id, number)
) WITHOUT ROWID;
INSERT INTO "tool_calls" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:9c12b92c',1,1,'checkpoint',0,0,'6700e65a18121d67','aede4f1bb81fe2f9','found',1798837842.6272755,0.0015943050384521484);
INSERT INTO "tool_calls" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:e83e6efc',1,1,'checkpoint',0,0,'b6ba4da9886b6c02','aede4f1bb81fe2f9','found',1798837841.4171209,0.038882732391357422);
INSERT INTO "tool_calls" VALUES('20270101_211043_eee2fe86:20270101_211043_eee2fe86:249163be',1,1,'checkpoint',0,0,'999b3320bec15fee','aede4f1bb81fe2f9','found',1798837844.614033,0.001239776611328125);
INSERT INTO "tool_calls" VALUES('20270101_211046_0d29b055:20270101_211046_0d29b055:a12a022b',1,1,'checkpoint',0,0,'999b3320bec15fee','aede4f1bb81fe2f9','found',1798837847.0100348,0.00096583366394042969);
CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    parent_turn_id TEXT,
    process_id TEXT NOT NULL,
    profile TEXT NOT NULL,
    platform TEXT NOT NULL,
    session_id TEXT NOT NULL,
    surface TEXT NOT NULL,            -- chat, goal, cron, terminal, one_shot, subagent, kanban
    cause TEXT NOT NULL,              -- message, phase, goal, wake_up, restart, subagent, kanban
    mode TEXT NOT NULL,
    model TEXT NOT NULL,
    started_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    ended_at REAL,                    -- null: running if its process lives, or else killed
    exit_reason TEXT,
    allowance INTEGER,
    steps INTEGER NOT NULL,           -- calls that went to the provider, retries aside
    max_streak INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,      -- those the model asked for, refused or not
    calls_by_tool TEXT NOT NULL,      -- JSON
    batches INTEGER NOT NULL,         -- steps that ended in tool calls
    parallel_batches INTEGER NOT NULL,
    compressions INTEGER NOT NULL,
    provider_errors INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    model_seconds REAL NOT NULL,
    tool_seconds REAL NOT NULL
, dollars REAL NOT NULL DEFAULT 0, priced_calls INTEGER NOT NULL DEFAULT 0, included_calls INTEGER NOT NULL DEFAULT 0, unpriced_calls INTEGER NOT NULL DEFAULT 1);
INSERT INTO "turns" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:e83e6efc','c41ea7a5289d',NULL,'20c03fa5a6774ecb8878f3aa7525e5f4','default','slack','20270101_211031_cd47ebae','chat','message','enforce','scripted',1798837839.9089313,1798837841.6331019,1798837841.632977,'question',150,1,0,1,'{"checkpoint": 1}',1,0,0,0,16881,1.3522248430003856,0.038883209228515625,0.0,0,0,1);
INSERT INTO "turns" VALUES('20270101_211031_cd47ebae:20270101_211031_cd47ebae:9c12b92c','f936ee6b4231',NULL,'20c03fa5a6774ecb8878f3aa7525e5f4','default','slack','20270101_211031_cd47ebae','chat','message','enforce','scripted',1798837842.5294023,1798837844.0504627,1798837842.8347256,'question',150,1,0,1,'{"checkpoint": 1}',1,0,0,0,17111,0.037695091999921715,0.0015966892242431641,0.0,0,0,2);
INSERT INTO "turns" VALUES('20270101_211043_eee2fe86:20270101_211043_eee2fe86:249163be','3ee69e3e88bf',NULL,'20c03fa5a6774ecb8878f3aa7525e5f4','default','slack','20270101_211043_eee2fe86','chat','message','enforce','scripted',1798837844.4340303,1798837847.1075437,1798837844.8342261,'yielded',150,1,0,1,'{"checkpoint": 1}',1,0,0,0,16627,0.09983604400031254,0.0012407302856445313,0.0,0,0,2);
INSERT INTO "turns" VALUES('20270101_211046_0d29b055:20270101_211046_0d29b055:a12a022b','6dc7263e731c',NULL,'20c03fa5a6774ecb8878f3aa7525e5f4','default','slack','20270101_211046_0d29b055','chat','message','enforce','scripted',1798837846.8634698,1798837847.1055503,1798837847.1051643,'yielded',150,1,0,1,'{"checkpoint": 1}',1,0,0,0,16627,0.13030290999995486,0.00096654891967773438,0.0,0,0,1);
CREATE INDEX requests_by_session ON requests (session_key, started_at);
CREATE INDEX requests_by_age ON requests (updated_at);
CREATE INDEX turns_by_request ON turns (request_id);
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_open ON turns (process_id) WHERE ended_at IS NULL;
CREATE INDEX events_by_turn ON events (turn_id);
CREATE INDEX checkpoints_by_request ON checkpoints (request_id);
CREATE INDEX checkpoints_by_turn ON checkpoints (turn_id);
CREATE INDEX checkpoints_open ON checkpoints (session_id) WHERE open;
CREATE INDEX continuations_by_request ON continuations (request_id);
CREATE INDEX links_by_request ON links (request_id);
CREATE INDEX steered_turns_by_session ON turns (session_id) WHERE mode != 'observe';
COMMIT;
PRAGMA user_version = 2;
PRAGMA application_id = 1111837785;
