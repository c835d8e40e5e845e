//! Chooses the ranks, threads and memory that the flags leave open, and refuses what cannot fit.

use anyhow::ensure;
use gangway_hpl::Need;
use gangway_wire::hpl::Tests;
use gangway_wire::native::{Gpus, Kernel};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::Size;

use super::HplJob;
use super::site::Site;
use crate::job_flags::Venue;
use crate::machine::share;

/// How much of the memory a problem of unstated size is granted. The system needs the rest.
const GRANTED_PERCENT: u64 = 85;

pub fn resources(job: &HplJob, site: &Site) -> anyhow::Result<Resources> {
    let mut fit = Fit {
        job,
        venue: site.venue,
        machines: site.suited_to(job.gpus, job.flags.nodes)?,
        resources: Resources {
            gpus: job.gpus,
            kernel: Some(Kernel::Hpl),
            ..job.flags.resources(site.venue)
        },
    };
    fit.resources.ranks = job.ranks_asked_for().unwrap_or_else(|| fit.default_ranks());
    fit.resources.validate()?;
    job.spec.validate(fit.resources.ranks)?;
    if job.gpus != Gpus::None && job.flags.cpus_per_task.is_none() {
        fit.resources.cpus_per_rank = fit.cores_for_each_rank();
    }
    let Resources {
        ranks,
        cpus_per_rank,
        ..
    } = fit.resources;
    let need = gangway_hpl::memory_needed(
        &job.spec.tests,
        ranks,
        cpus_per_rank,
        job.gpus != Gpus::None,
    );
    if fit.resources.memory == Memory::Unreserved {
        fit.resources.memory = Memory::PerCpu(fit.default_memory_per_cpu(&need));
    }
    fit.check_devices(need.device)?;
    fit.check_memory(need.host)?;
    Ok(fit.resources)
}

/// A job's resources as far as they are settled, and the machines that it is likely to get.
struct Fit<'a> {
    job: &'a HplJob,
    venue: Venue,
    machines: Vec<&'a NodeOffer>,
    resources: Resources,
}

impl Fit<'_> {
    fn default_ranks(&self) -> u32 {
        let nodes = self.resources.nodes;
        let ranks = match (self.job.flags.ntasks_per_node, self.job.gpus) {
            (Some(each), _) => each.saturating_mul(nodes.unwrap_or(self.machines.len() as u32)),
            (None, Gpus::Named(devices)) => devices.count().saturating_mul(nodes.unwrap_or(1)),
            (None, Gpus::PerNode(count)) => count.saturating_mul(nodes.unwrap_or(1)),
            (None, _) => self.machines.iter().map(|machine| self.room(machine)).sum(),
        };
        ranks.max(nodes.unwrap_or(1))
    }

    /// How many ranks fill a machine.
    fn room(&self, machine: &NodeOffer) -> u32 {
        let by_cpus = machine.cpus / self.resources.cpus_per_rank;
        let room = match (self.job.gpus, self.venue) {
            (Gpus::PerRank, Venue::Embedded) => machine.gpu_count(),
            (Gpus::PerRank, Venue::Cluster) => machine.gpu_count().min(by_cpus),
            _ => by_cpus,
        };
        room.min(self.resources.ranks_per_node_limit())
    }

    /// The most ranks that a node will run.
    fn ranks_per_node(&self) -> u32 {
        let Resources { ranks, nodes, .. } = self.resources;
        let rooms = self.machines.iter().map(|machine| self.room(machine));
        ranks.div_ceil(match (self.venue, nodes) {
            (Venue::Cluster, None) => ranks.div_ceil(rooms.max().unwrap_or(0).max(1)),
            _ => self.resources.fewest_nodes(),
        })
    }

    fn ranks_per_machine(&self) -> u32 {
        match self.venue {
            Venue::Embedded => self.resources.ranks,
            Venue::Cluster => self.ranks_per_node(),
        }
    }

    fn cores_for_each_rank(&self) -> u32 {
        let most = self.ranks_per_machine();
        let cores = |machine: &&NodeOffer| machine.cpus / most.min(self.seats(machine));
        self.machines.iter().map(cores).min().unwrap_or(1).max(1)
    }

    /// The most ranks that a machine's devices can serve.
    fn seats(&self, machine: &NodeOffer) -> u32 {
        match self.job.gpus {
            Gpus::PerRank => machine.gpu_count(),
            Gpus::None | Gpus::PerNode(_) | Gpus::Named(_) => u32::MAX,
        }
    }

    fn size_is_open(&self) -> bool {
        self.job.spec.tests == Tests::Chosen { size: None }
    }

    fn default_memory_per_cpu(&self, need: &Need) -> Size {
        if !self.size_is_open() {
            return Size(need.host.0.div_ceil(self.resources.cpus_per_rank.into()));
        }
        let per_cpu = |machine: &&NodeOffer| {
            let granted = Size(machine.memory.0 / 100 * GRANTED_PERCENT);
            match self.venue {
                Venue::Embedded => share(granted, self.resources.cpus()),
                Venue::Cluster => share(granted, machine.cpus.into()),
            }
        };
        self.machines.iter().map(per_cpu).min().unwrap_or_default()
    }

    fn check_devices(&self, need: Size) -> anyhow::Result<()> {
        let machines = self.machines.iter();
        let (sharers, memory) = match self.job.gpus {
            Gpus::None => return Ok(()),
            Gpus::PerRank => (
                1,
                machines
                    .flat_map(|machine| machine.gpus())
                    .map(|gpu| gpu.memory)
                    .max(),
            ),
            Gpus::PerNode(count) => (
                self.ranks_per_node().div_ceil(count.max(1)),
                (machines
                    .flat_map(|machine| machine.gpus())
                    .map(|gpu| gpu.memory))
                .max(),
            ),
            Gpus::Named(set) => {
                let smallest = |machine: &&NodeOffer| {
                    let named = machine.devices.iter().filter(|it| set.contains(it.id));
                    named.map(|device| device.memory).min()
                };
                let sharers = self.ranks_per_machine().div_ceil(set.count().max(1));
                (sharers, machines.filter_map(smallest).max())
            }
        };
        let (need, memory) = (times(need, sharers), memory.unwrap_or_default());
        ensure!(
            need <= memory,
            "the problem cannot fit: it needs {need} on each device, and a device has {memory}; \
             lower N, or use more devices"
        );
        Ok(())
    }

    fn check_memory(&self, need: Size) -> anyhow::Result<()> {
        let grant = self.resources.memory_per_rank(self.ranks_per_node());
        let memories = self.machines.iter().map(|machine| machine.memory.0);
        let there_is = Size(memories.fold(0, u64::saturating_add));
        let place = match self.venue {
            Venue::Embedded => format!("this machine has {there_is} available"),
            Venue::Cluster => format!("the nodes that it may use have {there_is}"),
        };
        let in_all = |each| times(each, self.resources.ranks);
        ensure!(
            in_all(need) <= there_is,
            "the problem cannot fit: it needs {} of memory, and {place}; lower N",
            in_all(need)
        );
        ensure!(
            need <= grant,
            "the problem cannot fit: each rank needs {need} of memory, and is granted {grant}; \
             raise --mem or --mem-per-cpu, or lower N"
        );
        // A cluster's controller refuses this itself. Embedded nodes each offer the whole machine.
        ensure!(
            in_all(grant) <= there_is || !self.size_is_open() || self.venue == Venue::Cluster,
            "the problem cannot fit: it would fill the {} of memory asked for, and {place}; \
             lower --mem or --mem-per-cpu",
            in_all(grant)
        );
        Ok(())
    }
}

fn times(size: Size, count: u32) -> Size {
    Size(size.0.saturating_mul(count.into()))
}
