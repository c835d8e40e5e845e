//! A quantity of what nodes offer.

use std::ops::{Add, Sub};

use gangway_wire::units::Size;

/// It may be negative, as when a node comes back smaller than what its jobs hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub cpus: i64,
    /// In bytes.
    pub memory: i64,
    pub gpus: i64,
}

impl Amount {
    /// Keeps sums of sizes far from overflowing.
    pub(super) fn bytes(size: Size) -> i64 {
        size.0.min(1 << 52) as i64
    }

    pub(super) fn min(self, other: Self) -> Self {
        self.zip(other, i64::min)
    }

    fn zip(self, other: Self, join: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            cpus: join(self.cpus, other.cpus),
            memory: join(self.memory, other.memory),
            gpus: join(self.gpus, other.gpus),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::add)
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::sub)
    }
}
