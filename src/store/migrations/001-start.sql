-- `summary` and `dossier` are JSON. The other columns repeat what queries need from them.
CREATE TABLE tasks (
    id            INTEGER PRIMARY KEY,
    state         TEXT NOT NULL,
    target        TEXT NOT NULL,
    finished_at   INTEGER,
    first_tier    TEXT,
    first_agent   TEXT,
    first_verdict TEXT,
    summary       TEXT NOT NULL,
    dossier       TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_finish ON tasks (finished_at);
CREATE INDEX tasks_by_first_verdict ON tasks (first_tier, first_agent, first_verdict);

CREATE TABLE history (
    id   INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    at   INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX history_by_task ON history (task);
CREATE TRIGGER history_is_never_changed BEFORE UPDATE ON history
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER history_is_never_removed BEFORE DELETE ON history
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;

CREATE TABLE findings (
    id     INTEGER PRIMARY KEY,
    task   INTEGER REFERENCES tasks,
    source TEXT NOT NULL,
    text   TEXT NOT NULL UNIQUE,
    at     INTEGER NOT NULL,
    open   INTEGER NOT NULL DEFAULT 1
) STRICT;
CREATE INDEX findings_by_open ON findings (open);

CREATE TABLE workflows (
    id       INTEGER PRIMARY KEY,
    finished INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
CREATE INDEX workflows_by_finished ON workflows (finished);

-- The only folders that Briefdeck may reset or remove.
CREATE TABLE worktrees (
    path       BLOB PRIMARY KEY,
    for_checks INTEGER NOT NULL,
    holder     INTEGER REFERENCES tasks
) STRICT;

CREATE TABLE spending (
    day   TEXT PRIMARY KEY,
    usage TEXT NOT NULL
) STRICT;
