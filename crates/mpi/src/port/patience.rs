//! How long a waiting rank stays awake.

use std::time::{Duration, Instant};

/// A few microseconds: longer than a reply from another core takes.
const SPINS: u32 = 256;
/// Waking costs tens of microseconds, so sleeping pays only for waits well beyond that.
const STAY_AWAKE: Duration = Duration::from_millis(1);
/// Among more ranks than cores, a few turns of the others usually bring the message.
const CROWDED_YIELDS: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    spins: u32,
    yields: u32,
    yielding_since: Option<Instant>,
}

impl Patience {
    #[inline]
    pub fn new(crowded: bool, polls_network: bool) -> Self {
        let spins = match (crowded, polls_network) {
            (true, _) => 1,
            // Each turn is a system call already.
            (false, true) => SPINS / 8,
            (false, false) => SPINS,
        };
        Self {
            spins,
            yields: if crowded { CROWDED_YIELDS } else { u32::MAX },
            yielding_since: None,
        }
    }

    /// Lets a moment pass. Returns false when it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        if self.spins > 0 {
            self.spins -= 1;
            std::hint::spin_loop();
            return true;
        }
        if self.yields == 0
            || self
                .yielding_since
                .get_or_insert_with(Instant::now)
                .elapsed()
                > STAY_AWAKE
        {
            return false;
        }
        self.yields -= 1;
        std::thread::yield_now();
        true
    }
}
