//! Talks to a Gangway controller.
//!
//! | Module | Holds |
//! |---|---|
//! | `client` | [`Client`]: a connection that is made again when it is lost |
//! | `requests` | a method for each of a user's simple requests |
//! | `log` | [`Log`]: a job's output and news |
//! | `upload`, `download` | submits a job with the [`Blobs`] that it needs; fetches those that it left |
//! | `step` | [`Step`]: a run inside an allocation that the caller holds |
//! | `module` | [`Module`]: a program, read and checked |

mod client;
mod download;
mod log;
mod module;
mod requests;
mod step;
#[cfg(test)]
mod tests;
mod upload;

use std::io;
use std::path::PathBuf;

pub use client::{Client, Replies};
pub use log::{Event, Log};
pub use module::Module;
pub use step::Step;
pub use upload::Blobs;

type Result<T> = std::result::Result<T, ClientError>;

/// How many blobs travel at once, so that small ones do not each wait for a round trip.
pub const BLOBS_IN_FLIGHT: usize = 16;

/// Hears how a transfer is going. `()` does not listen.
pub trait Meter: Clone + Send + Sync + 'static {
    /// Starts again from nothing, with this many bytes to go.
    fn begin(&self, _bytes: u64) {}
    fn advance(&self, _bytes: u64) {}
}

impl Meter for () {}

/// Why a request came to nothing.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot read the program {path}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path}: {cause}")]
    NotRunnable {
        path: PathBuf,
        cause: gangway_abi::ModuleError,
    },
    #[error("cannot read the input {path}: {cause}")]
    UnreadableInput { path: PathBuf, cause: io::Error },
    #[error("{0} changed while it was being sent; submit again once nothing is writing to it")]
    Changed(PathBuf),
    /// This machine failed, as when its disk is full.
    #[error("{0}")]
    Local(io::Error),
    #[error("cannot connect to the controller at {address}: {cause}")]
    Unreachable {
        address: String,
        cause: gangway_wire::link::LinkError,
    },
    /// The controller said no, and changed nothing.
    #[error("{0}")]
    Refused(String),
    /// The user has too much open to be answered just now.
    #[error("{0}")]
    Busy(String),
    /// The request may or may not have taken effect.
    #[error("lost contact with the controller: {0}")]
    Lost(String),
    #[error("the controller's answer made no sense: {0}")]
    Garbled(String),
}

impl ClientError {
    /// For a reply that does not answer the request.
    pub fn out_of_turn() -> Self {
        Self::Garbled("it does not fit the request".into())
    }

    /// Adds to a loss what it means for the request.
    fn meaning(self, outcome: &str) -> Self {
        match self {
            Self::Lost(cause) => Self::Lost(format!("{cause}; {outcome}")),
            other => other,
        }
    }
}
