//! Talks to a Gangway controller.
//!
//! | Module | Holds |
//! |---|---|
//! | `client` | [`Client`]: one connection, and a method for each request |
//! | `module` | [`Module`]: a program, read and checked |
//! | `attached` | [`Attached`]: a job in the foreground, with its input and output |

mod attached;
mod client;
mod module;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use attached::{Attached, Event, Input};
pub use client::{Client, Logs};
pub use module::Module;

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
    #[error("cannot connect to the controller at {address}: {cause}")]
    Unreachable {
        address: SocketAddr,
        cause: gangway_wire::link::LinkError,
    },
    /// The controller said no, and changed nothing.
    #[error("{0}")]
    Refused(String),
    /// The request may or may not have taken effect.
    #[error("lost contact with the controller: {0}")]
    Lost(io::Error),
}

impl ClientError {
    fn out_of_turn() -> Self {
        Self::Lost(io::Error::other("its answer made no sense"))
    }
}
