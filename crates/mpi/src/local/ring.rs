//! A lock-free queue of small messages, from many writers to one reader at a time.
//!
//! A short message and its header share one cache line, which is all that moves between cores: the
//! reader never writes to a slot, and writers look at its position only once per lap.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Apart;
use crate::Buffer;
use crate::matching::Envelope;

const SLOTS: u64 = 64;
pub(super) const MAX_PAYLOAD: usize = 992;
const LINE: usize = 64;
/// The bytes of a payload that share a cache line with the header.
const IN_FIRST_LINE: usize = LINE - (size_of::<Slot>() - MAX_PAYLOAD);

#[repr(C, align(128))]
struct Slot {
    /// One more than the position of the message in it.
    stamp: AtomicU64,
    contents: UnsafeCell<Contents>,
}

#[repr(C)]
struct Contents {
    envelope: Envelope,
    len: usize,
    /// Or its address, if it is too long for this.
    payload: [u8; MAX_PAYLOAD],
}

impl Slot {
    /// The next message is often as long as the last, so this core takes the lines for it now.
    /// The first line is left to the reader, which spins on it.
    #[inline(always)]
    fn prepare_for(&self, len: usize) {
        let start = std::ptr::from_ref(self).cast::<u8>();
        for line in 1..=len.saturating_sub(IN_FIRST_LINE).div_ceil(LINE) {
            prefetch_to_write(start.wrapping_add(line * LINE));
        }
    }
}

/// `_mm_prefetch` asks only to read, unless the whole build assumes this instruction.
#[inline(always)]
fn prefetch_to_write(at: *const u8) {
    // SAFETY: a prefetch changes no memory and never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) at, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = at;
}

#[derive(Default)]
struct Writers {
    claimed: AtomicU64,
    /// Positions below this are known to be free.
    free_below: AtomicU64,
}

pub(super) struct Ring {
    slots: Box<[Slot; SLOTS as usize]>,
    writers: Apart<Writers>,
    read: Apart<AtomicU64>,
}

/// The right to read a ring. There is one for each.
pub(super) struct Reader(());

// SAFETY: a slot's contents belong to the writer that claimed its position until the stamp is
// stored, and then to the reader until `read` passes it.
unsafe impl Sync for Ring {}

impl Ring {
    pub fn new() -> (Self, Reader) {
        // SAFETY: a slot is integers and bytes, for which zero is valid.
        let slots = unsafe { Box::new_zeroed().assume_init() };
        (
            Self {
                slots,
                writers: Apart::default(),
                read: Apart::default(),
            },
            Reader(()),
        )
    }

    #[inline]
    fn slot(&self, position: u64) -> &Slot {
        &self.slots[(position % SLOTS) as usize]
    }

    /// Gives the message's position, unless the ring is full.
    ///
    /// # Safety
    /// A payload of over [`MAX_PAYLOAD`] bytes is only lent. It must be one run, which stays as it is
    /// until the reader [has passed](Self::has_passed) it.
    #[inline(always)]
    pub unsafe fn push(&self, envelope: Envelope, payload: &Buffer) -> Option<u64> {
        let position = self.claim()?;
        let slot = self.slot(position);
        // SAFETY: we claimed the position, and the reader has left its slot.
        let contents = unsafe { &mut *slot.contents.get() };
        if payload.len() > MAX_PAYLOAD {
            let address = payload.as_run().map_or(0, |run| run.expose_provenance());
            contents.payload[..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
        } else {
            // The reader spins on the first line, so write that one last and all at once.
            let (first, rest) =
                contents.payload[..payload.len()].split_at_mut(payload.len().min(IN_FIRST_LINE));
            payload.read(first.len(), rest);
            payload.read(0, first);
        }
        contents.envelope = envelope;
        contents.len = payload.len();
        slot.stamp.store(position + 1, Ordering::Release);
        if payload.len() <= MAX_PAYLOAD {
            self.slot(position + 1).prepare_for(payload.len());
        }
        Some(position)
    }

    #[inline]
    pub fn has_passed(&self, position: u64) -> bool {
        self.read.0.load(Ordering::Acquire) > position
    }

    #[inline]
    fn claim(&self) -> Option<u64> {
        let writers = &self.writers.0;
        let next = |position: u64| {
            if position >= writers.free_below.load(Ordering::Acquire) {
                let free_below = self.read.0.load(Ordering::Acquire) + SLOTS;
                writers.free_below.store(free_below, Ordering::Release);
                if position >= free_below {
                    return None;
                }
            }
            Some(position + 1)
        };
        writers
            .claimed
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, next)
            .ok()
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        let position = self.read.0.load(Ordering::Relaxed);
        self.slot(position).stamp.load(Ordering::Relaxed) > position
    }

    /// Lends the next message to `take`, if it has been written. `reader` must be this ring's.
    #[inline(always)]
    pub fn pop(&self, _reader: &mut Reader, take: impl FnOnce(Envelope, &Buffer)) -> bool {
        let position = self.read.0.load(Ordering::Relaxed);
        let slot = self.slot(position);
        if slot.stamp.load(Ordering::Acquire) != position + 1 {
            return false;
        }
        // SAFETY: the stamp shows that the writer is done, and no other may start before `read` moves.
        let contents = unsafe { &*slot.contents.get() };
        let start = match contents.payload.first_chunk() {
            Some(&address) if contents.len > MAX_PAYLOAD => {
                std::ptr::with_exposed_provenance_mut(usize::from_ne_bytes(address))
            }
            _ => contents.payload.as_ptr().cast_mut(),
        };
        // SAFETY: the slot, or the run that was lent, stays until `read` moves. It is only read.
        take(contents.envelope, &unsafe {
            Buffer::from_raw(start, contents.len)
        });
        self.read.0.store(position + 1, Ordering::Release);
        true
    }

    /// How many messages have been claimed but not read.
    pub fn backlog(&self, _reader: &Reader) -> u64 {
        let claimed = self.writers.0.claimed.load(Ordering::Relaxed);
        claimed.saturating_sub(self.read.0.load(Ordering::Relaxed))
    }
}
