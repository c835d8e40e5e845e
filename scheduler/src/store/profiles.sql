-- Where the time of each step of a job's last attempt went, and its calls if it was traced.
CREATE TABLE profiles (
    job INTEGER NOT NULL,
    step INTEGER NOT NULL,
    -- The longest time of any of its ranks.
    milliseconds INTEGER NOT NULL,
    profile TEXT NOT NULL,
    PRIMARY KEY (job, step)
) STRICT;

CREATE TABLE timelines (
    job INTEGER NOT NULL,
    step INTEGER NOT NULL,
    -- As postcard.
    timeline BLOB NOT NULL
) STRICT;

CREATE INDEX timelines_by_job ON timelines (job, step);
