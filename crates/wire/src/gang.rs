//! What the runners of a gang tell their nodes, and learn about each other.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::identity::Fingerprint;
use crate::limits::Breach;

/// Where a runner listens, and the key it made for this attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerCard {
    pub address: SocketAddr,
    pub fingerprint: Fingerprint,
}

/// One of a job's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// How one runner's share of a gang ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// Every rank of this runner finished well.
    Success,
    RankFailed {
        rank: u32,
        /// What `gangway run` exits with: the rank's own code, 134 for a trap, 125 for a limit.
        exit_code: u8,
        /// Reads on from "rank 3 on node2 ", as "exited with code 3" does.
        summary: String,
        /// Innermost frame first.
        backtrace: Vec<String>,
    },
    /// The runner on this node of the gang went away. A symptom: that node may know the cause.
    PeerLost {
        node: u32,
    },
    /// The runner itself failed or died.
    Broken {
        reason: String,
    },
    OverLimit(Breach),
    /// Every rank of the gang was blocked for good. Their profiles say where.
    Deadlock,
}
