//! What all of a job's files on this node come to, against its limits and the disk's free space.

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gangway_wire::limits::{Limit, Limits};
use rustix::fs::fstatvfs;
use rustix::io::Errno;

use crate::budget::{OnSpent, Spent};

/// What a file or directory takes, however short it is.
pub(super) const BLOCK: u64 = 4 << 10;
/// The free space is looked at whenever the job has written this much.
const LOOK_EVERY: u64 = 1 << 20;
/// The last twentieth of a disk, or this much if that is less, is for jobs that need little.
const MOST_KEPT_FREE: u64 = 1 << 30;

pub(super) struct Totals {
    bytes: Total,
    files: Total,
    /// Never refunded. Kept only if the files lie on the node's own disk, which other jobs need too.
    written: Option<AtomicU64>,
    on_spent: OnSpent,
}

struct Total {
    used: AtomicU64,
    limit: u64,
    spent: Spent,
}

impl Totals {
    pub fn new(limits: &Limits, leaves_room: bool, on_spent: OnSpent) -> Self {
        let total = |limit, spent| Total {
            used: AtomicU64::new(0),
            limit: limits.get(limit),
            spent,
        };
        Self {
            bytes: total(Limit::Disk, Spent::Disk),
            files: total(Limit::Files, Spent::Files),
            written: leaves_room.then(AtomicU64::default),
            on_spent,
        }
    }

    /// The bytes and the files.
    pub fn used(&self) -> [u64; 2] {
        [&self.bytes, &self.files].map(|total| total.used.load(Relaxed))
    }

    pub fn count(&self, [bytes, files]: [u64; 2]) {
        self.bytes.used.fetch_add(bytes, Relaxed);
        self.files.used.fetch_add(files, Relaxed);
    }

    pub fn charge_bytes(&self, bytes: u64) -> io::Result<()> {
        self.charge(&self.bytes, bytes)
    }

    pub fn refund_bytes(&self, bytes: u64) {
        self.bytes.used.fetch_sub(bytes, Relaxed);
    }

    /// `place` is anything on the same disk.
    pub fn charge_file(&self, place: impl AsFd) -> io::Result<()> {
        self.check_room(place, BLOCK)?;
        self.charge_bytes(BLOCK)?;
        (self.charge(&self.files, 1)).inspect_err(|_| self.refund_bytes(BLOCK))
    }

    pub fn refund_file(&self) {
        self.refund_bytes(BLOCK);
        self.files.used.fetch_sub(1, Relaxed);
    }

    /// Refuses to write `len` bytes on a disk that is nearly full, if the job holds more than is left.
    pub fn check_room(&self, place: impl AsFd, len: u64) -> io::Result<()> {
        let before = (self.written.as_ref()).map(|written| written.fetch_add(len, Relaxed));
        if before.is_some_and(|before| before % LOOK_EVERY + len >= LOOK_EVERY)
            && let Ok(disk) = fstatvfs(place)
        {
            // A file system with no fixed size, or no fixed number of files, reports none.
            let is_greedy = |held, size: u64, free, most_kept: u64| {
                size > 0 && free < (size / 20).min(most_kept).min(held)
            };
            let [size, free] = [disk.f_blocks, disk.f_bavail].map(|it| it * disk.f_frsize);
            let [bytes, files] = self.used();
            if is_greedy(bytes, size, free.saturating_sub(len), MOST_KEPT_FREE)
                || is_greedy(files, disk.f_files, disk.f_favail, MOST_KEPT_FREE / BLOCK)
            {
                return Err(self.refuse(Spent::RoomOnDisk));
            }
        }
        Ok(())
    }

    fn charge(&self, total: &Total, amount: u64) -> io::Result<()> {
        let more = |used: u64| used.checked_add(amount).filter(|&it| it <= total.limit);
        let charged = total.used.fetch_update(Relaxed, Relaxed, more);
        charged.map(drop).map_err(|_| self.refuse(total.spent))
    }

    fn refuse(&self, spent: Spent) -> io::Error {
        (self.on_spent)(spent);
        Errno::DQUOT.into()
    }
}
