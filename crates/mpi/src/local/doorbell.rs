//! Lets a rank sleep, at no cost to its peers while it is awake.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use rustix::thread::futex;

const AWAKE: u32 = 0;
const ARMED: u32 = 1;

/// The owner arms it, looks for work once more, and then sleeps. Others make work, and then ring.
/// The two fences guarantee that one side sees the other's write.
#[derive(Default)]
pub(crate) struct Doorbell {
    state: AtomicU32,
    /// Odd while the owner sleeps.
    naps: AtomicU64,
}

impl Doorbell {
    pub fn arm(&self) {
        self.state.store(ARMED, Ordering::Relaxed);
        fence(Ordering::SeqCst);
    }

    pub fn disarm(&self) {
        self.state.store(AWAKE, Ordering::Relaxed);
    }

    /// Returns once the bell has rung since it was armed.
    pub fn sleep(&self) {
        self.naps.fetch_add(1, Ordering::SeqCst);
        while self.state.load(Ordering::Acquire) == ARMED {
            // An error means that the value changed or a signal came; the loop covers both.
            let _ = futex::wait(&self.state, futex::Flags::PRIVATE, ARMED, None);
        }
        self.naps.fetch_add(1, Ordering::SeqCst);
    }

    /// If the owner sleeps and nobody has rung: a count that is higher for each later sleep.
    pub fn nap(&self) -> Option<u64> {
        let nap = self.naps.load(Ordering::SeqCst);
        let is_unrung = self.state.load(Ordering::SeqCst) == ARMED;
        (nap % 2 == 1 && is_unrung && self.naps.load(Ordering::SeqCst) == nap).then_some(nap)
    }

    pub fn naps(&self) -> u64 {
        self.naps.load(Ordering::SeqCst)
    }

    #[inline]
    pub fn ring(&self) {
        fence(Ordering::SeqCst);
        self.ring_after_fence();
    }

    #[inline]
    pub fn ring_after_fence(&self) {
        if self.state.load(Ordering::Relaxed) == ARMED
            && self.state.swap(AWAKE, Ordering::Release) == ARMED
        {
            // Waking cannot fail on a valid address.
            let _ = futex::wake(&self.state, futex::Flags::PRIVATE, 1);
        }
    }
}
