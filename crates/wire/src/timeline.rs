//! Every MPI call of a traced step. The controller stores these as postcard, so their shape is fixed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::profile::Errand;

/// The most spans of one step. Its ranks have equal shares.
pub const MAX_SPANS: usize = 500_000;
/// A rank has this many, however large its step.
const MIN_SPANS: usize = 16;
/// So that one always fits a frame.
pub const MAX_SPANS_AT_ONCE: usize = 16_384;

pub fn spans_per_rank(ranks: usize) -> usize {
    (MAX_SPANS / ranks.max(1)).max(MIN_SPANS)
}

/// Some consecutive calls of one rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub node: String,
    pub rank: u32,
    /// When the step began there, since 1970 by the node's clock.
    pub epoch: Duration,
    pub functions: Vec<String>,
    pub spans: Vec<Span>,
    /// Whether the rank has used up its share, and so records no more.
    pub is_cut: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// An index into [`Timeline::functions`].
    pub function: u32,
    /// In nanoseconds from the epoch.
    pub start: u64,
    pub end: u64,
    pub errand: Option<Errand>,
    pub sent: u64,
    /// More than one for a burst of calls that only look, as `MPI_Test` does. None for a call that
    /// has only begun, which is given again if it ends.
    pub calls: u32,
}
