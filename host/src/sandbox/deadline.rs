//! The end of a job's walltime, which an admin may move while its ranks run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;

/// Clones move together. At first there is no limit.
#[derive(Clone, Default)]
pub(crate) struct Deadline(Arc<RwLock<Option<Instant>>>);

impl Deadline {
    pub(crate) fn get(&self) -> Option<Instant> {
        *self.0.read()
    }

    pub(crate) fn set(&self, time_left: Option<Duration>) {
        *self.0.write() = time_left.and_then(|left| Instant::now().checked_add(left));
    }
}
