//! Gangway's queue and its record: which job runs where and when, and what became of it.
//!
//! | Module | Holds |
//! |---|---|
//! | [`policy`] | the decisions, as a pure state machine with no clock, socket or database |
//! | [`replay`] | the same policy, run over a recorded workload |
//! | `store` | the record of jobs, members and nodes in SQLite |
//! | `backup` | copies a live controller's directory |
//! | [`controller`] | serves clients and nodes over QUIC, and launches what the policy decides |

mod backup;
pub mod controller;
pub mod policy;
pub mod replay;
mod store;

pub use backup::{BackupError, backup};
