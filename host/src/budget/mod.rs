//! Counts what a guest makes its runner or compiler spend, and ends the process past a limit.
//!
//! - [`heap`]: memory, whichever object or thread takes it.
//! - [`disk`]: the bytes and files written.

pub(crate) mod disk;
pub(crate) mod heap;

use crate::child;

/// What ran out. The process says so by its exit code alone, since the thread that finds out may be
/// inside the allocator, and hold any lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spent {
    Memory = 80,
    Disk,
    Files,
    OpenFiles,
    RoomOnDisk,
}

/// What is done when something runs out. If it returns, the call that asked for more fails.
pub(crate) type OnSpent = fn(Spent);

impl Spent {
    const ALL: [Self; 5] = [
        Self::Memory,
        Self::Disk,
        Self::Files,
        Self::OpenFiles,
        Self::RoomOnDisk,
    ];

    pub(crate) fn end_process(self) {
        child::exit(self as i32)
    }

    pub(crate) fn told_by(status: std::process::ExitStatus) -> Option<Self> {
        (Self::ALL.into_iter()).find(|&spent| status.code() == Some(spent as i32))
    }
}
