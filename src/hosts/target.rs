//! Chooses where a foreground job runs.

use std::path::PathBuf;

use anyhow::Context;
use gangway_wire::cluster::Credentials;

use super::slurm::{self, Allocation};
use super::{Hosts, PBS_NODEFILE, hostfile, pods, variable};
use crate::{cluster, steps, terminal};

#[derive(Clone, clap::Args)]
pub struct TargetFlags {
    /// Run on this machine alone, even with a cluster or inside an allocation
    #[arg(long)]
    local: bool,
    /// Run on the hosts in this file, over ssh or the command in GANGWAY_SSH
    #[arg(long, value_name = "FILE", conflicts_with = "local")]
    hostfile: Option<PathBuf>,
}

pub enum Target {
    ThisMachine,
    Cluster(Credentials),
    Hosts(Hosts),
    /// As a step of the job with this id, which Gangway's own `salloc` holds.
    Step(String),
    /// `srun` started several copies of this command, and another one runs the job.
    AnotherCopy,
}

impl TargetFlags {
    /// What was asked for by name outranks an allocation, and that outranks a saved login.
    pub fn target(&self) -> anyhow::Result<Target> {
        if self.local {
            return Ok(Target::ThisMachine);
        }
        if let Some(path) = &self.hostfile {
            return hostfile::read(path, None).map(Target::Hosts);
        }
        if let Some(id) = steps::allocation() {
            return Ok(Target::Step(id));
        }
        if cluster::named_file().is_none() {
            if let Some(target) = allocation()? {
                return Ok(target);
            }
        } else if variable(slurm::NODES).or(variable(PBS_NODEFILE)).is_some() {
            terminal::say(format_args!(
                "using the cluster in {}; unset that to run on this allocation's nodes",
                cluster::VARIABLE
            ));
        }
        Ok(cluster::configured()?.map_or(Target::ThisMachine, Target::Cluster))
    }
}

fn allocation() -> anyhow::Result<Option<Target>> {
    if let Some(hosts) = pods::hosts()? {
        return Ok(Some(Target::Hosts(hosts)));
    }
    let unusable = "cannot use this allocation (--local runs on this machine alone)";
    Ok(match slurm::allocation().context(unusable)? {
        Some(Allocation::Ours(hosts)) => Some(Target::Hosts(hosts)),
        Some(Allocation::AnotherCopys) => Some(Target::AnotherCopy),
        None => (variable(PBS_NODEFILE).map(|path| hostfile::read(path.as_ref(), Some(1))))
            .transpose()
            .context(PBS_NODEFILE)
            .context(unusable)?
            .map(Target::Hosts),
    })
}
