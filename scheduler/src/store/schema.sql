-- Times are milliseconds since the Unix epoch. Specs, endings and node lists are JSON.

CREATE TABLE jobs (
    -- AUTOINCREMENT, so that an id is not used again even after its row is deleted.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    spec TEXT NOT NULL,
    -- Whether the job belongs to a `gangway run`, and so cannot outlive a restart.
    foreground INTEGER NOT NULL,
    submitted_at INTEGER NOT NULL,
    ended_at INTEGER,
    ending TEXT
) STRICT;

CREATE INDEX unfinished_jobs ON jobs (id) WHERE ended_at IS NULL;

-- The attempts in which a gang started. One that failed to prepare ran nothing, and leaves no row.
CREATE TABLE attempts (
    job INTEGER NOT NULL REFERENCES jobs,
    attempt INTEGER NOT NULL,
    nodes TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    PRIMARY KEY (job, attempt)
) STRICT, WITHOUT ROWID;

CREATE TABLE steps (
    job INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    step INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    ending TEXT,
    PRIMARY KEY (job, attempt, step),
    FOREIGN KEY (job, attempt) REFERENCES attempts
) STRICT, WITHOUT ROWID;
