//! Runs one job on hosts that belong to another scheduler, or to none.
//!
//! The command that was typed is the head. It starts a controller, and a node on each host, and all
//! of them end with it.
//!
//! | Module | Holds |
//! |---|---|
//! | `target` | chooses between this machine, a cluster and such hosts |
//! | `slurm`, `hostfile`, `pods` | the hosts of an allocation, of a file, and of a Volcano Job |
//! | `shape` | the job's size, where the flags leave it open |
//! | `head`, `address` | the cluster's life; where its controller listens |
//! | `launchers`, `ssh` | the commands that start the nodes |
//! | `briefing` | what the head and a node say through such a command |
//! | `node` | a node's life |
//! | `swept_dir` | a directory that does not outlast its process |

mod address;
mod briefing;
mod head;
mod hostfile;
mod launchers;
pub mod node;
pub mod pods;
mod shape;
mod slurm;
mod ssh;
mod swept_dir;
mod target;

use std::path::PathBuf;

use gangway_wire::units::{Size, Walltime};

pub use self::address::INTERFACE;
pub use self::head::{TemporaryCluster, Work};
pub use self::shape::Shape;
pub use self::target::{Target, TargetFlags};

const PBS_NODEFILE: &str = "PBS_NODEFILE";
/// The most hosts of one job.
const MAX_HOSTS: usize = 4096;

pub struct Hosts {
    list: Vec<Host>,
    /// The default for `-c`.
    cpus_per_task: Option<u32>,
    way: Way,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Host {
    name: String,
    /// The account to log in to, if it is not the usual one.
    user: Option<String>,
    /// The ranks that it is meant to run. Otherwise as many as its CPUs allow.
    slots: Option<u32>,
    /// Otherwise what its slots need, or else all that it has.
    cpus: Option<u32>,
    memory: Option<Size>,
}

/// How the nodes come to be started.
enum Way {
    Slurm {
        srun: PathBuf,
    },
    Ssh,
    /// Kubernetes starts all but the first, and gives each the secret.
    Pods {
        secret: String,
    },
}

impl Hosts {
    pub fn are_from_pbs(&self) -> bool {
        matches!(self.way, Way::Ssh) && variable(PBS_NODEFILE).is_some()
    }

    /// How long the hosts are still to be had, if their scheduler says.
    pub async fn time_left(&self) -> Option<Walltime> {
        match self.way {
            Way::Slurm { .. } => slurm::time_left().await,
            Way::Ssh | Way::Pods { .. } => None,
        }
    }
}

/// A variable that is set and not empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
