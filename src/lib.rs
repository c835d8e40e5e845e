//! The `gangway` command. It parses, calls a crate, and prints.
//!
//! | Module | Holds |
//! |---|---|
//! | `commands` | one file for each command |
//! | `fronts` | the commands of Slurm and PBS |
//! | `job_flags`, `resource_flags`, `wish_flags`, `directories` | the flags that describe a job, and the directories it may see |
//! | `batch`, `script_job` | a job that is queued; one that is made from a Slurm or PBS script |
//! | `mpirun` | turns `mpirun`'s command line into `run`'s |
//! | `job_name` | a job or an array's task, as a user names it |
//! | `hpl_job` | sizes a run of HPL, and delivers its report |
//! | `foreground`, `steps` | follows a job to its end; runs a step in what `salloc` holds |
//! | `transfer` | a job's files, on their way to a cluster and back |
//! | `config`, `values` | the operator's configuration, and the values that it shares with flags |
//! | `daemon`, `controller_site` | a daemon's log and directory; a lasting controller's keys and address |
//! | `node_flags`, `node_plan`, `machine` | what a node offers, and what this machine has |
//! | `keys`, `membership` | keys and tokens; how a node joins, and comes back |
//! | `cluster` | finds the configured cluster, and connects to it |
//! | `embedded`, `local_cluster` | a controller and nodes inside this process |
//! | `hosts`, `volcano` | a job on another scheduler's hosts; its manifest for Kubernetes |
//! | `signals` | Ctrl-C and its relatives |
//! | `link_problems`, `doctor` | judges what `netcheck` measured; checks this machine |
//! | `scale` | times a program at several sizes, and recommends one |
//! | `views`, `node_views`, `terminal` | jobs and nodes as text and JSON; writing that text safely |

mod batch;
mod cluster;
mod commands;
mod config;
mod controller_site;
mod daemon;
mod directories;
mod doctor;
mod embedded;
mod foreground;
mod fronts;
mod hosts;
mod hpl_job;
mod job_flags;
mod job_name;
mod keys;
mod link_problems;
mod local_cluster;
mod machine;
mod membership;
mod mpirun;
mod node_flags;
mod node_plan;
mod node_views;
mod resource_flags;
mod scale;
mod script_job;
mod signals;
mod steps;
mod terminal;
mod transfer;
mod values;
mod views;
mod volcano;
mod wish_flags;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use gangway_client::ClientError;
use gangway_wire::job::exit;

use crate::commands::Command;

/// What the fuzz targets reach.
#[cfg(feature = "fuzzing")]
pub mod fuzzing {
    pub use crate::job_flags::Venue;
    pub use crate::job_name::JobName;
    pub use crate::node_views::table as nodes_table;
    pub use crate::resource_flags::ResourceFlags;
    pub use crate::views::{history, queue, status, swf};
}

/// Run MPI programs as sandboxed WebAssembly gangs across QUIC nodes
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

pub fn main() -> ExitCode {
    gangway_host::run_child_if_asked();
    parse()
        .and_then(|cli| cli.command.run())
        .unwrap_or_else(|error| {
            terminal::say(format_args!("{error:#}"));
            ExitCode::from(match error.downcast_ref() {
                Some(ClientError::Lost(_)) => exit::ENDED_BY_GANGWAY,
                _ => exit::REFUSED,
            })
        })
}

fn parse() -> anyhow::Result<Cli> {
    let mut words: Vec<_> = std::env::args_os().collect();
    // Some makefiles need the compiler to be one word.
    if (words.first()).is_some_and(|name| Path::new(name).ends_with("mpicc")) {
        words.insert(1, "cc".into());
    }
    match words.get(1).and_then(|word| word.to_str()) {
        // All that follows is the compiler's, even `--help` and `--`.
        Some("cc" | "c++" | "f77") => words.insert(2, "--".into()),
        // Their options are read like the directives of a script.
        Some("sbatch" | "salloc" | "srun" | "qsub") => words.insert(2, "--".into()),
        Some("mpirun") => {
            let translated = mpirun::translate(words.split_off(2))?;
            words.splice(1.., translated);
        }
        _ => {}
    }
    Ok(Cli::parse_from(words))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::Cli;

    #[test]
    fn building_a_command_keeps_its_description() {
        for command in Cli::command().get_subcommands() {
            let mut built = command.clone();
            built.build();
            assert_eq!(built.get_about(), command.get_about(), "{command}");
            assert_eq!(
                built.get_long_about(),
                command.get_long_about(),
                "{command}"
            );
        }
    }
}
