CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    cwd TEXT NOT NULL,
    title TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    -- JSON, written with the entries that it sums up, so that a listing reads no log.
    summary TEXT NOT NULL,
    -- A branch holds its own copy of the log, so its source may be deleted.
    source_id TEXT,
    source_seq INTEGER,
    -- The id of the session that its tree of branches began with.
    family TEXT NOT NULL
) STRICT;

CREATE INDEX sessions_by_family ON sessions (family);
CREATE INDEX sessions_by_time ON sessions (updated_ms);
CREATE INDEX sessions_by_folder ON sessions (cwd, updated_ms);

CREATE TABLE entries (
    session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    agent INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT;

CREATE INDEX entries_by_agent ON entries (session, agent, seq);
-- So that a search reads the user's messages and nothing else.
CREATE INDEX entries_from_user ON entries (session) WHERE record GLOB '{"type":"mail","from":"user",*';
