//! What the commands that list or end jobs share.
//!
//! | Module | Holds |
//! |---|---|
//! | `survey` | asks the controller for the jobs in question |
//! | `entry` | one row's job or tasks, and the facts about it |
//! | `choice` | the ids and options that choose among them |
//! | `spelling`, `moment` | Slurm's words and numbers; the times that its users type |
//! | `layout` | format strings, and the tables that they describe |

mod choice;
mod entry;
pub mod layout;
pub mod moment;
pub mod spelling;
mod survey;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

pub use self::choice::{Choice, Pick, Picks, admits, one_cluster, user_names};
pub use self::entry::{Entry, Tasks};
pub use self::survey::{RECENT, Survey};
use crate::terminal::escape;

/// What the cluster is called wherever Slurm or PBS would name it.
pub const CLUSTER: &str = "gangway";

/// Writes to standard error under the name of `command`.
pub fn say(command: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(escape).collect();
    let _ = writeln!(std::io::stderr(), "{command}: {}", lines.join("\n"));
}

/// Reports a failure as Slurm's commands do, which exit with 1.
pub fn conclude(command: &str, outcome: anyhow::Result<ExitCode>) -> anyhow::Result<ExitCode> {
    Ok(outcome.unwrap_or_else(|error| {
        say(command, format_args!("error: {error:#}"));
        ExitCode::FAILURE
    }))
}

/// The code to exit with.
pub fn verdict(succeeded: bool) -> ExitCode {
    ExitCode::from(u8::from(!succeeded))
}
