//! Remembers the hashes of a scratch directory's files, for a job that lists it before every step.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use cap_std::fs::{Metadata, MetadataExt};
use gangway_wire::blob::BlobHash;

/// A file system's clock may be this coarse, so a younger file could change and look the same.
const SETTLED: Duration = Duration::from_secs(2);

/// A job can set a file's other times, but not that of its last change.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    inode: u64,
    size: u64,
    changed_at: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Option<Self> {
        let changed_at = Duration::from_secs(u64::try_from(file.ctime()).ok()? + 1);
        let age = SystemTime::UNIX_EPOCH
            .elapsed()
            .ok()?
            .checked_sub(changed_at)?;
        (age >= SETTLED).then(|| Self {
            inode: file.ino(),
            size: file.len(),
            changed_at: (file.ctime(), file.ctime_nsec()),
        })
    }
}

pub(super) type Hashes = HashMap<Stamp, BlobHash>;
