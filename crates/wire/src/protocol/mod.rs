//! The messages that clients and nodes exchange with a controller.
//!
//! Each conversation has a QUIC stream of its own, and its first [frame](crate::frame) says what it
//! is. So a slow reader holds up nobody else, and a late message cannot reach a newer attempt.
//! Every conversation may be held again after a lost connection, and then has the same effect.
//! A change to any type here needs a new [`VERSION`].
//!
//! `requests` are made of a controller, some of them about `steps`, and `orders` are given to a node.

mod orders;
mod requests;
mod steps;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub use self::orders::*;
pub use self::requests::*;
pub use self::steps::*;
use crate::gang::Stream;

/// Both ends state this before anything else, and go on only if they agree.
pub const VERSION: u32 = 7;

/// Whole lines that a job's ranks wrote. Only a very long or an unfinished line lacks its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub stream: Stream,
    pub bytes: Bytes,
}

/// A piece of rank 0's standard input. One with no bytes is its end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputChunk {
    /// How many bytes came before. A piece that was already taken is ignored.
    pub offset: u64,
    pub bytes: Bytes,
}
