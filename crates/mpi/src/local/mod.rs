//! How the ranks of one node reach each other.

pub(crate) mod board;
mod doorbell;
mod mailbox;
mod neighbours;
mod ring;
mod shared_copy;

pub(crate) use mailbox::{Mailbox, Message};
pub(crate) use neighbours::{EAGER_LIMIT, Neighbours};
use shared_copy::SharedCopy;

/// Keeps a value on cache lines of its own. CPUs fetch lines in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);
