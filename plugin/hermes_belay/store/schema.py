"""The tables. A later version may add tables and columns, and may change or remove none.

Times are seconds since the epoch. Only checkpoints, unsent posts and the briefs of open requests hold what a
user or model wrote.
"""

import sqlite3

APPLICATION_ID = 0x42454C59  # "BELY"

_VERSION_1 = """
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
CREATE INDEX requests_by_session ON requests (session_key, started_at);
CREATE INDEX requests_by_age ON requests (updated_at);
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
CREATE INDEX turns_by_request ON turns (request_id);
CREATE INDEX turns_by_start ON turns (started_at);
CREATE INDEX turns_open ON turns (process_id) WHERE ended_at IS NULL;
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
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    turn_id TEXT NOT NULL REFERENCES turns ON DELETE CASCADE,
    step INTEGER NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,               -- intervention, alert, compression, not_found, provider_error
    name TEXT NOT NULL,               -- the rule; for an alert allowance_70, allowance_90, exhausted or end
    action TEXT,                      -- advise, refuse, end
    applied INTEGER NOT NULL,         -- 0: it would have happened in enforce mode
    detail TEXT                       -- an alert's sentence
);
CREATE INDEX events_by_turn ON events (turn_id);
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
CREATE INDEX checkpoints_by_request ON checkpoints (request_id);
CREATE INDEX checkpoints_by_turn ON checkpoints (turn_id);
CREATE INDEX checkpoints_open ON checkpoints (session_id) WHERE open;
CREATE TABLE continuations (
    nonce TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    checkpoint_id TEXT NOT NULL,
    state TEXT NOT NULL               -- to_ask, asked, pending, started, cancelled
);
CREATE INDEX continuations_by_request ON continuations (request_id);
CREATE TABLE links (
    work_id TEXT PRIMARY KEY,         -- a background delegation, process or Kanban task
    request_id TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
    turn_id TEXT NOT NULL,
    blocked_at REAL                   -- since when a Kanban card has waited for a person
);
CREATE INDEX links_by_request ON links (request_id);
"""

_VERSION_2 = """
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
ALTER TABLE continuations ADD COLUMN paused_at REAL;
ALTER TABLE requests ADD COLUMN why TEXT;
ALTER TABLE requests ADD COLUMN successor TEXT;
ALTER TABLE requests ADD COLUMN message_ts TEXT;
ALTER TABLE requests ADD COLUMN status_ts TEXT;
ALTER TABLE requests ADD COLUMN shown TEXT;
CREATE INDEX steered_turns_by_session ON turns (session_id) WHERE mode != 'observe';
-- A row that an older plugin wrote has one unpriced call, so its cost reads as unknown.
ALTER TABLE requests ADD COLUMN dollars REAL NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN priced_calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN included_calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 1;
ALTER TABLE turns ADD COLUMN dollars REAL NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN priced_calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN included_calls INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 1;
-- JSON: the daily limits, time zone and prices of the request's profile, for a worker in another.
ALTER TABLE requests ADD COLUMN terms TEXT NOT NULL DEFAULT '{}';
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
CREATE TABLE notices (
    id TEXT PRIMARY KEY,              -- names an alert or reply that is given only once
    at REAL NOT NULL
);
CREATE TABLE cron_jobs (
    id TEXT PRIMARY KEY,              -- profile/job
    failure TEXT NOT NULL,            -- how its latest run failed, as a hash, or ''
    runs INTEGER NOT NULL,            -- how many in a row ended so
    at REAL NOT NULL
);
"""

_VERSION_3 = """
ALTER TABLE requests ADD COLUMN due TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN nonce TEXT;
ALTER TABLE requests ADD COLUMN pushes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN is_heard INTEGER NOT NULL DEFAULT 0;
ALTER TABLE requests ADD COLUMN brief TEXT;
-- A request's own row now says what is due, so nothing more is written to continuations.
UPDATE requests SET (status, due, nonce) = (
    SELECT CASE state WHEN 'pending' THEN 'continuing' ELSE 'waiting' END,
        CASE WHEN state = 'to_ask' THEN 'question' WHEN state = 'asked' THEN 'click'
            WHEN paused_at IS NULL THEN 'phase' ELSE 'resume' END, nonce
    FROM continuations WHERE request_id = requests.id AND state IN ('to_ask', 'asked', 'pending')
) WHERE status != 'ended' AND id IN (
    SELECT request_id FROM continuations WHERE state IN ('to_ask', 'asked', 'pending')
);
CREATE TABLE unread (
    profile TEXT NOT NULL,
    session_key TEXT NOT NULL,
    platform TEXT NOT NULL,
    origin TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (profile, session_key)
);
"""

_VERSION_4 = """
ALTER TABLE requests ADD COLUMN opening TEXT;
ALTER TABLE requests ADD COLUMN sequel TEXT;
CREATE TABLE names (
    profile TEXT NOT NULL,
    platform TEXT NOT NULL,
    id TEXT NOT NULL,                 -- of a person or a channel
    name TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (profile, platform, id)
);
"""

_MIGRATIONS = (_VERSION_1, _VERSION_2, _VERSION_3, _VERSION_4)
VERSION = len(_MIGRATIONS)

_OTHER_KEYS = {
    "steps": "turn_id, step",
    "tool_calls": "turn_id, number",
    "unread": "profile, session_key",
    "names": "profile, platform, id",
    "links": "work_id",
    "days": "profile, day, process_id, platform, person",
}
_OTHER_CONSTANTS = {"turns": ("request_id", "process_id", "session_id", "mode", "started_at")}


def key_of(table: str) -> str:
    return _OTHER_KEYS.get(table, "id")


def constants_of(table: str) -> tuple[str, ...]:
    """These columns keep the value that a row was inserted with."""
    return *key_of(table).split(", "), *_OTHER_CONSTANTS.get(table, ())


def migrate(db: sqlite3.Connection) -> None:
    """Call it inside a write transaction. A newer store is used as it is: it has all that we know."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    for number, script in enumerate(_MIGRATIONS[version:], start=version + 1):
        for statement in script.split(";\n"):  # executescript would end the transaction
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def is_foreign(db: sqlite3.Connection) -> bool:
    (owner,) = db.execute("PRAGMA application_id").fetchone()
    return owner != APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone() is not None
