//! A large copy that the sender and the receiver work on together.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crate::Status;
use crate::request::Transfer;

const MIN_CHUNK: usize = 16 << 10;
const MAX_CHUNKS: usize = 32;

pub(crate) struct SharedCopy {
    pub send: Arc<Transfer>,
    pub receive: Arc<Transfer>,
    pub status: Status,
    chunk: usize,
    /// The chunks that nobody has taken: the first in the low half, the end in the high half.
    untaken: AtomicU64,
    unfinished: AtomicUsize,
}

impl SharedCopy {
    /// Below this, one core has finished before a second could join.
    pub const WORTHWHILE: usize = 2 * MIN_CHUNK;

    pub fn new(send: Arc<Transfer>, receive: Arc<Transfer>, status: Status) -> Self {
        let chunk = (status.len / MAX_CHUNKS)
            .next_multiple_of(4096)
            .max(MIN_CHUNK);
        let chunks = status.len.div_ceil(chunk);
        let untaken = AtomicU64::new((chunks as u64) << 32);
        Self {
            send,
            receive,
            status,
            chunk,
            untaken,
            unfinished: AtomicUsize::new(chunks),
        }
    }

    /// Copies until no chunk is left. Returns true to the worker that finishes the last.
    pub fn work(&self, worker: usize) -> bool {
        // The lower rank always starts at the front, so data that goes to and fro stays in one cache.
        let from_front = worker == self.send.owner.min(self.receive.owner);
        let mut copied = 0;
        while let Some(range) = self.take(from_front) {
            self.receive
                .buffer
                .copy_range_from(&self.send.buffer, range);
            copied += 1;
        }
        copied > 0 && self.unfinished.fetch_sub(copied, Ordering::AcqRel) == copied
    }

    fn take(&self, from_front: bool) -> Option<Range<usize>> {
        let ends = |both: u64| (both as u32 as usize, (both >> 32) as usize);
        let shrink = |both| {
            let (first, end) = ends(both);
            (first < end).then(|| {
                if from_front {
                    both + 1
                } else {
                    both - (1 << 32)
                }
            })
        };
        let (first, end) = ends(
            self.untaken
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, shrink)
                .ok()?,
        );
        let start = self.chunk * if from_front { first } else { end - 1 };
        Some(start..self.status.len.min(start + self.chunk))
    }
}
