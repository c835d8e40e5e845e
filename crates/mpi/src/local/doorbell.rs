//! Lets a rank sleep, at no cost to its peers while it is awake.

use std::sync::atomic::{AtomicU32, Ordering, fence};

use rustix::thread::futex;

const AWAKE: u32 = 0;
const ARMED: u32 = 1;

/// The owner arms it, looks for work once more, and then sleeps. Others make work, and then ring.
/// The two fences guarantee that one side sees the other's write.
#[derive(Default)]
pub(crate) struct Doorbell(AtomicU32);

impl Doorbell {
    pub fn arm(&self) {
        self.0.store(ARMED, Ordering::Relaxed);
        fence(Ordering::SeqCst);
    }

    pub fn disarm(&self) {
        self.0.store(AWAKE, Ordering::Relaxed);
    }

    /// Returns once the bell has rung since it was armed.
    pub fn sleep(&self) {
        while self.0.load(Ordering::Acquire) == ARMED {
            // An error means that the value changed or a signal came; the loop covers both.
            let _ = futex::wait(&self.0, futex::Flags::PRIVATE, ARMED, None);
        }
    }

    #[inline]
    pub fn ring(&self) {
        fence(Ordering::SeqCst);
        self.ring_after_fence();
    }

    #[inline]
    pub fn ring_after_fence(&self) {
        if self.0.load(Ordering::Relaxed) == ARMED && self.0.swap(AWAKE, Ordering::Release) == ARMED
        {
            // Waking cannot fail on a valid address.
            let _ = futex::wake(&self.0, futex::Flags::PRIVATE, 1);
        }
    }
}
