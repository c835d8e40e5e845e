//! What a node offers, and what the controller tells about it.

use serde::{Deserialize, Serialize};

use crate::gpu::DeviceInfo;
use crate::job::JobId;
use crate::native::{DeviceSet, Kernels};
use crate::units::{Size, Time, Walltime};

/// What a node brings to the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeOffer {
    pub name: String,
    pub cpus: u32,
    pub memory: Size,
    /// As Rust names it: `x86_64`, `aarch64`.
    pub architecture: String,
    /// The processor's, such as `avx512f`, and those that the operator gave it.
    pub features: Vec<String>,
    pub kernels: Kernels,
    pub devices: Vec<DeviceInfo>,
    /// Where it sees users' own directories. `{user}` stands for a job's owner.
    pub shared_root: Option<String>,
}

impl NodeOffer {
    /// The devices that `--gpu` may choose.
    pub fn gpus(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.devices.iter().filter(|device| device.is_gpu)
    }

    pub fn gpu_count(&self) -> u32 {
        self.gpus().count() as u32
    }

    pub fn device_set(&self) -> DeviceSet {
        self.devices.iter().map(|device| device.id).collect()
    }

    pub fn shared_root_of(&self, user: &str) -> Option<String> {
        Some(self.shared_root.as_ref()?.replace("{user}", user))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeInfo {
    pub offer: NodeOffer,
    pub up: bool,
    /// Why it takes no new jobs, if an admin has drained it.
    pub drained: Option<String>,
    pub partitions: Vec<String>,
    pub cpus_used: u32,
    pub memory_reserved: Size,
    pub gpus_used: u32,
    pub jobs: Vec<JobId>,
    /// The CPUs that each of `jobs` holds here, in the same order.
    pub job_cpus: Vec<u32>,
}

impl NodeInfo {
    /// The node's state, under Slurm's name.
    pub fn state(&self) -> &'static str {
        match (self.cpus_used, &self.drained) {
            _ if !self.up => "DOWN",
            (0, Some(_)) => "DRAINED",
            (_, Some(_)) => "DRAINING",
            (0, None) => "IDLE",
            (used, None) if used < self.offer.cpus => "MIXED",
            _ => "ALLOCATED",
        }
    }

    /// Whether new jobs may start on it.
    pub fn is_open(&self) -> bool {
        self.up && self.drained.is_none()
    }
}

/// A partition's limits. Each node says which partitions it is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionInfo {
    pub name: String,
    pub is_default: bool,
    pub max_time: Walltime,
    /// For a job that gives no limit.
    pub default_time: Option<Walltime>,
    /// For one job.
    pub max_nodes: Option<u32>,
}

/// A time in which no job may run on some nodes, as for maintenance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Booking {
    pub name: String,
    /// With none, every node.
    pub nodes: Vec<String>,
    pub start: Time,
    pub end: Time,
}

impl Booking {
    pub fn covers(&self, node: &str) -> bool {
        self.nodes.is_empty() || self.nodes.iter().any(|name| name == node)
    }
}
