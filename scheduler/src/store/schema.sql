-- Times are milliseconds since the Unix epoch. Specs, states, offers and invitees are JSON.

CREATE TABLE jobs (
    -- AUTOINCREMENT, so that an id is not used again even after its row is deleted.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    -- Chosen by the client, so that a submit which it repeats finds the job that it made.
    nonce TEXT NOT NULL,
    -- An array's task has its array's, so it is stored once.
    spec TEXT,
    array INTEGER,
    task INTEGER,
    -- A hold or a new time limit. Apart from `state`, which a running attempt writes.
    tweaks TEXT NOT NULL,
    submitted_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    -- These two repeat what `state` says, for the indexes.
    ended_at INTEGER,
    expiring INTEGER NOT NULL DEFAULT 0,
    UNIQUE (owner, nonce)
) STRICT;

CREATE INDEX jobs_by_end ON jobs (ended_at);
CREATE INDEX tasks ON jobs (array, id) WHERE array IS NOT NULL;
CREATE INDEX expiring_jobs ON jobs (owner) WHERE expiring;

CREATE TABLE members (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    -- The digest of the one that admitted it.
    invitation TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE invitations (
    -- The hash of the token's secret.
    digest TEXT PRIMARY KEY,
    invitee TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    uses_left INTEGER NOT NULL,
    issuer TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    offer TEXT NOT NULL,
    -- Why it takes no new jobs, if it was drained.
    drained TEXT
) STRICT;

CREATE TABLE bookings (
    name TEXT PRIMARY KEY,
    booking TEXT NOT NULL,
    ends_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
