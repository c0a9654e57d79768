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
INSERT INTO "checkpoints" VALUES('c02af768e47049bea6dd799320f6f786','992ece8b0821','20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf','20261225_123755_d30d6c56',2,1.79820229187722659116e+09,'model','yield','["the first half"]','["the second half"]','[]','','',0);
CREATE TABLE continuations (
    nonce TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    checkpoint_id TEXT NOT NULL,
    state TEXT NOT NULL               -- to_ask, asked, pending, started, cancelled
);
INSERT INTO "continuations" VALUES('0a4fde52189c4af1bb6ab6880a7dbf0d','992ece8b0821','c02af768e47049bea6dd799320f6f786','started');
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
INSERT INTO "events" VALUES(1,'20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf',2,1.7982022917718844414e+09,'intervention','checkpoint','advise',1,NULL);
INSERT INTO "events" VALUES(2,'20261225_123755_d30d6c56:20261225_123755_d30d6c56:a44be993',2,1.79820229311886262894e+09,'intervention','checkpoint','advise',1,NULL);
CREATE TABLE links (
    work_id TEXT PRIMARY KEY,         -- a background delegation, process or Kanban task
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    turn_id TEXT NOT NULL,
    blocked_at REAL                   -- since when a Kanban card has waited for a person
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
INSERT INTO "processes" VALUES('942ba24d22bd4590b5d101f7d49cd2a5',10608,'default','0.1.0','0.19.0',1.79820226388481354713e+09,'{"gateway": null, "direct_tools": null, "agent": null, "allowance": null, "compressions": null, "session_lineage": null, "todos": null, "continuation": null}','{"slack": true}',0);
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
);
INSERT INTO "requests" VALUES('992ece8b0821','default','slack','20261225_123755_d30d6c56','agent:main:slack:group:C0GENERAL0:1798202274.194339','{"chat_id": "C0GENERAL0", "thread_id": "1798202274.194339", "user_id": "U0ALICE000", "platform": "slack"}','done',NULL,0,0,1.79820228931817245477e+09,1.79820229321991753579e+09,0.0,NULL,4,2,64892,0,2,'{"max_model_calls": 600, "max_tool_calls": 1500, "max_tokens": 0, "max_minutes": 180.0, "max_subagents": 20, "max_phases": 8}','{"dead_end": {"empty_steps": 0, "reworded_steps": 0, "similar": false, "waited": false, "means": [], "identities": [], "skeletons": [], "closed": []}, "no_progress": {"trail": [["8560b7896ac1a5fc", "bb93892d3053c4a5"], ["b094d0d08232c70f", "d3fd8a2ab614f621"]], "stale": 1, "answers": [["find_page", "65c947876dff7206"]]}, "seen": ["bb93892d3053c4a5", "04c733021ed3597e", "4d1bd14457244540", "79218a04814ad018", "d3fd8a2ab614f621", "65c947876dff7206"], "refused_steps": {}, "reported_in_vain": false}');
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
INSERT INTO "steps" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf',1,1.798202289475787878e+09,2.17431506999992052442e+00,1,15977,1);
INSERT INTO "steps" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf',2,1.79820229177192711833e+09,6.65631130000292614568e-02,1,16151,1);
INSERT INTO "steps" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:a44be993',1,1.79820229300272870064e+09,5.91128280002521933056e-02,1,16295,1);
INSERT INTO "steps" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:a44be993',2,1.79820229311890435221e+09,7.09778639998148719314e-02,1,16469,0);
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
INSERT INTO "tool_calls" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf',1,1,'find_page',0,0,'8560b7896ac1a5fc','04c733021ed3597e','found',1.79820229173751425745e+09,1.8947124481201171875e-02);
INSERT INTO "tool_calls" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf',2,2,'checkpoint',0,0,'999b3320bec15fee','aede4f1bb81fe2f9','found',1.79820229187633943554e+09,2.54726409912109375e-03);
INSERT INTO "tool_calls" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:a44be993',1,1,'find_page',0,0,'b094d0d08232c70f','65c947876dff7206','found',1.79820229309633064268e+09,0.00757598876953125);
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
);
INSERT INTO "turns" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:0c4a6bdf','992ece8b0821',NULL,'942ba24d22bd4590b5d101f7d49cd2a5','default','slack','20261225_123755_d30d6c56','chat','message','enforce','scripted',1.79820228931898236273e+09,1.79820229193051552779e+09,1.79820229193026542664e+09,'yielded',90,2,1,2,'{"find_page": 1, "checkpoint": 1}',2,0,0,0,32128,2.24087818299995,2.150726318359375e-02);
INSERT INTO "turns" VALUES('20261225_123755_d30d6c56:20261225_123755_d30d6c56:a44be993','992ece8b0821',NULL,'942ba24d22bd4590b5d101f7d49cd2a5','default','slack','20261225_123755_d30d6c56','chat','phase','enforce','scripted',1.79820229297309279437e+09,1.79820229322929239267e+09,1.79820229321986961362e+09,'answered',90,2,1,1,'{"find_page": 1}',1,0,0,0,32764,1.30090692000067065237e-01,0.00757908821105957);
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
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 1111837785;
