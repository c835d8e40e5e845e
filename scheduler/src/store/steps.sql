-- The steps that scripts and the holders of allocations have started.
CREATE TABLE steps (
    job INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    id INTEGER NOT NULL,
    -- What it counts for against its owner's storage.
    bytes INTEGER NOT NULL,
    step TEXT NOT NULL,
    PRIMARY KEY (job, attempt, id)
) STRICT;
