//! Fits a gang onto nodes, or says why it cannot be done.

use std::cmp::Reverse;

use gangway_wire::native::{DeviceSet, Gpus, Kernel};
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::Size;

use super::{Capacity, NodeId};

/// Why a request can never run on this cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("the job can never fit: no node has joined the cluster")]
    NoNodes,
    #[error(
        "the job can never fit: it runs the native kernel {kernel}, and too few nodes allow \
         that ({allowing}); start them with --allow-native {kernel}"
    )]
    Kernel { kernel: Kernel, allowing: usize },
    #[error(
        "the job can never fit: it needs {asked} GPUs, one for each rank, and the cluster has \
         {have}; lower -n, or let ranks share one with --device"
    )]
    Gpus { asked: u32, have: u64 },
    #[error("the job can never fit: no node has {0}; `gangway nodes` lists their devices")]
    Devices(DeviceSet),
    #[error("the job can never fit: it needs {asked} nodes and the cluster has {have}; lower -N")]
    Nodes { asked: u32, have: usize },
    #[error(
        "the job can never fit: each rank needs {asked} CPUs and the largest node has {have}; \
         lower -c"
    )]
    CpusPerRank { asked: u32, have: u32 },
    #[error(
        "the job can never fit: it needs {asked} of memory on one node and the largest has \
         {have}; lower --mem or --mem-per-cpu"
    )]
    Memory { asked: Size, have: Size },
    #[error(
        "the job can never fit: it needs {asked} CPUs and the cluster has {have}; lower -n or -c"
    )]
    Cpus { asked: u64, have: u64 },
    #[error(
        "the job can never fit: the nodes it may use have room for {have} of its {asked} ranks; \
         lower -n, or check -N, -c, --ntasks-per-node and the memory and GPUs asked for"
    )]
    Shape { asked: u32, have: u64 },
}

fn allows(resources: &Resources, node: &Capacity) -> bool {
    (resources.kernel).is_none_or(|kernel| node.kernels.contains(kernel))
}

/// How many of the job's ranks fit in `free`.
fn room(resources: &Resources, free: Capacity) -> u32 {
    let by_gpus = match resources.gpus {
        _ if !allows(resources, &free) => 0,
        Gpus::PerRank => free.gpus,
        Gpus::Named(devices) if !free.devices.includes(devices) => 0,
        Gpus::Named(_) | Gpus::None => u32::MAX,
    };
    let by_memory = match (resources.memory, resources.memory_reserved(1)) {
        (_, one_rank) if one_rank > free.memory => 0,
        (Memory::PerCpu(_), Size(one_rank @ 1..)) => {
            u32::try_from(free.memory.0 / one_rank).unwrap_or(u32::MAX)
        }
        _ => u32::MAX,
    };
    let by_cpus = free.cpus.checked_div(resources.cpus_per_rank).unwrap_or(0);
    by_cpus
        .min(by_memory)
        .min(by_gpus)
        .min(resources.ranks_per_node_limit())
}

/// The nodes that the job may use, with their room, roomiest first.
fn candidates(
    resources: &Resources,
    free: impl Iterator<Item = (NodeId, Capacity)>,
) -> Vec<(NodeId, u32)> {
    let rooms = free.map(|(node, free)| (node, room(resources, free)));
    let mut rooms: Vec<_> = rooms.filter(|&(_, room)| room > 0).collect();
    rooms.sort_by_key(|&(node, room)| (Reverse(room), node));
    rooms.truncate(resources.nodes.map_or(usize::MAX, |nodes| nodes as usize));
    rooms
}

/// Spreads the ranks evenly over the number of nodes asked for, or else over as few as will do.
pub(super) fn place(
    resources: &Resources,
    free: impl Iterator<Item = (NodeId, Capacity)>,
) -> Option<Vec<(NodeId, u32)>> {
    let mut seats = candidates(resources, free);
    let mut total = 0;
    let fewest = 1 + seats.iter().position(|&(_, room)| {
        total += u64::from(room);
        total >= u64::from(resources.ranks)
    })?;
    let count = resources.nodes.map_or(fewest, |nodes| nodes as usize);
    if seats.len() < count {
        return None;
    }
    seats.truncate(count);
    // Tightest first, so that what a node cannot take falls to roomier ones.
    let mut unseated = resources.ranks;
    for (roomier, (_, ranks)) in seats.iter_mut().enumerate().rev() {
        *ranks = (*ranks).min(unseated / (roomier as u32 + 1));
        unseated -= *ranks;
    }
    seats.sort_unstable();
    Some(seats)
}

/// Names the plainest reason why the job does not fit on `nodes`, if it does not.
pub(super) fn check(resources: &Resources, nodes: &[(NodeId, Capacity)]) -> Result<(), Misfit> {
    if place(resources, nodes.iter().copied()).is_some() {
        return Ok(());
    }
    let capacities = || nodes.iter().map(|(_, capacity)| capacity);
    let most_cpus = capacities()
        .map(|node| node.cpus)
        .max()
        .ok_or(Misfit::NoNodes)?;
    let most_memory = capacities()
        .map(|node| node.memory)
        .max()
        .ok_or(Misfit::NoNodes)?;
    let all_cpus = capacities().map(|node| u64::from(node.cpus)).sum();
    let nodes_asked = resources.nodes.unwrap_or(1);
    let most_nodes = resources.nodes.unwrap_or(nodes.len() as u32);
    let memory_asked = resources.memory_reserved(resources.ranks.div_ceil(most_nodes.max(1)));
    let all_gpus = capacities().map(|node| u64::from(node.gpus)).sum();
    let allowing = capacities().filter(|node| allows(resources, node)).count();
    let anywhere = Resources {
        kernel: None,
        ..*resources
    };
    Err(
        if let Some(kernel) = resources.kernel
            && (allowing == 0 || place(&anywhere, nodes.iter().copied()).is_some())
        {
            Misfit::Kernel { kernel, allowing }
        } else if resources.gpus == Gpus::PerRank && u64::from(resources.ranks) > all_gpus {
            Misfit::Gpus {
                asked: resources.ranks,
                have: all_gpus,
            }
        } else if let Gpus::Named(devices) = resources.gpus
            && !capacities().any(|node| node.devices.includes(devices))
        {
            Misfit::Devices(devices)
        } else if nodes_asked as usize > nodes.len() {
            Misfit::Nodes {
                asked: nodes_asked,
                have: nodes.len(),
            }
        } else if resources.cpus_per_rank > most_cpus {
            Misfit::CpusPerRank {
                asked: resources.cpus_per_rank,
                have: most_cpus,
            }
        } else if resources.cpus() > all_cpus {
            Misfit::Cpus {
                asked: resources.cpus(),
                have: all_cpus,
            }
        } else if memory_asked > most_memory {
            Misfit::Memory {
                asked: memory_asked,
                have: most_memory,
            }
        } else {
            let rooms = candidates(resources, nodes.iter().copied());
            Misfit::Shape {
                asked: resources.ranks,
                have: rooms.iter().map(|&(_, room)| u64::from(room)).sum(),
            }
        },
    )
}
