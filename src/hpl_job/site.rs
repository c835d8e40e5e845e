//! The machine or cluster that is to run HPL.

use std::cmp::Reverse;

use anyhow::anyhow;
use gangway_scheduler::policy::Misfit;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::native::{DeviceSet, Gpus, Kernel, Kernels};
use gangway_wire::node::{NodeInfo, NodeOffer};
use gangway_wire::wishes::Wishes;

use crate::job_flags::Venue;
use crate::{machine, views};

pub struct Site {
    pub venue: Venue,
    /// The nodes that allow HPL. Embedded, the one machine that all the nodes share.
    pub machines: Vec<NodeOffer>,
}

impl Site {
    pub fn this_machine(devices: Vec<DeviceInfo>) -> anyhow::Result<Self> {
        let offer = NodeOffer {
            name: String::new(),
            cpus: machine::cores(),
            memory: machine::memory()?.available,
            kernels: Kernels::ALL,
            devices,
            architecture: std::env::consts::ARCH.into(),
            features: Vec::new(),
            shared_root: None,
        };
        Ok(Self {
            venue: Venue::Embedded,
            machines: vec![offer],
        })
    }

    /// Nodes that are down or drained count only if no other will do, and then the job waits for them.
    pub fn cluster(mut nodes: Vec<NodeInfo>) -> Result<Self, Misfit> {
        let kernel = Kernel::Hpl;
        nodes.retain(|node| node.offer.kernels.contains(kernel));
        if nodes.is_empty() {
            return Err(Misfit::Kernel {
                kernel,
                allowing: 0,
            });
        }
        if nodes.iter().any(NodeInfo::is_open) {
            nodes.retain(NodeInfo::is_open);
        }
        let machines = nodes.into_iter().map(|node| node.offer).collect();
        Ok(Self {
            venue: Venue::Cluster,
            machines,
        })
    }

    /// At least one and at most `count` machines that have the devices asked for, largest first.
    pub fn suited_to(&self, gpus: Gpus, count: Option<u32>) -> anyhow::Result<Vec<&NodeOffer>> {
        let mut machines: Vec<_> = self.machines.iter().collect();
        let found = self.machines.iter().flat_map(|machine| &machine.devices);
        match gpus {
            Gpus::None => machines.sort_by_key(|machine| Reverse(machine.cpus)),
            Gpus::PerRank => {
                machines.retain(|machine| machine.gpu_count() > 0);
                anyhow::ensure!(!machines.is_empty(), no_gpu(found));
                machines.sort_by_key(|machine| Reverse((machine.gpu_count(), machine.cpus)));
            }
            Gpus::PerNode(count) => {
                let most = machines.iter().map(|machine| machine.gpu_count()).max();
                let (asked, have) = (count, most.unwrap_or(0).into());
                anyhow::ensure!(have > 0, no_gpu(found));
                machines.retain(|machine| machine.gpu_count() >= count);
                anyhow::ensure!(!machines.is_empty(), Misfit::GpusPerNode { asked, have });
                machines.sort_by_key(|machine| Reverse(machine.cpus));
            }
            Gpus::Named(devices) => {
                machines.retain(|machine| machine.device_set().includes(devices));
                anyhow::ensure!(!machines.is_empty(), no_such_device(devices, found));
                machines.sort_by_key(|machine| Reverse(machine.cpus));
            }
        }
        machines.truncate(count.map_or(usize::MAX, |count| count as usize));
        Ok(machines)
    }
}

/// Keeps them all if none suits, so that the controller is the one to say why.
pub fn keep_wished_for(nodes: &mut Vec<NodeInfo>, wishes: &Wishes) {
    let suits = |node: &NodeInfo| {
        let has_gpu = |kind: &String| {
            let mut names = node.offer.gpus().map(|gpu| gpu.name.to_lowercase());
            names.any(|name| name.contains(&kind.to_lowercase()))
        };
        (wishes.partition.iter()).all(|name| node.partitions.contains(name))
            && (wishes.constraint.iter()).all(|it| it.is_met_by(&node.offer.features))
            && wishes.gpu_type.iter().all(has_gpu)
    };
    if nodes.iter().any(suits) {
        nodes.retain(suits);
    }
}

pub fn no_gpu<'a>(found: impl IntoIterator<Item = &'a DeviceInfo>) -> anyhow::Error {
    anyhow!(
        "there is no GPU to run on; check its driver with nvidia-smi or clinfo, or name another \
         device with --device\n{}",
        listing(found)
    )
}

pub fn no_such_device<'a>(
    asked: DeviceSet,
    found: impl IntoIterator<Item = &'a DeviceInfo>,
) -> anyhow::Error {
    anyhow!(
        "no node has {asked}; give --device what one node has\n{}",
        listing(found)
    )
}

fn listing<'a>(found: impl IntoIterator<Item = &'a DeviceInfo>) -> String {
    let describe = |device| format!("  found {}", views::device(device));
    let mut lines: Vec<_> = found.into_iter().map(describe).collect();
    lines.sort_unstable();
    lines.dedup();
    if lines.is_empty() {
        return "  found no CUDA or OpenCL device".into();
    }
    lines.join("\n")
}
