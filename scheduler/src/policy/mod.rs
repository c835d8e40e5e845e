//! Decides which job runs where and when. Events and the time go in, and decisions come out.

mod fcfs;
mod placement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use gangway_wire::job::JobId;
use gangway_wire::native::{DeviceSet, Kernels};
use gangway_wire::spec::Resources;
use gangway_wire::units::{Size, Time};

pub use fcfs::Fcfs;
pub use placement::Misfit;

/// Names a node for as long as the controller runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

/// An amount of what nodes offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub cpus: u32,
    pub memory: Size,
    pub gpus: u32,
    /// Those that a job may ask for by name.
    pub devices: DeviceSet,
    pub kernels: Kernels,
}

/// Something that happened to the cluster.
#[derive(Clone, Debug)]
pub enum Event {
    /// A node is new, or has changed. One that is not open takes no jobs, but those on it stay.
    Node {
        node: NodeId,
        capacity: Capacity,
        open: bool,
    },
    NodeRemoved {
        node: NodeId,
    },
    /// The job has held these seats since before the policy began.
    Resumed {
        job: JobId,
        resources: Resources,
        seats: Vec<(NodeId, u32)>,
        since: Time,
    },
    /// The job is waiting. A job that is queued again keeps its old place.
    Queued {
        job: JobId,
        resources: Resources,
    },
    /// The gang is past its preparation, and its walltime counts from now.
    Started {
        job: JobId,
    },
    /// The job neither waits nor holds anything any more.
    Ended {
        job: JobId,
    },
}

/// The decision to give a job its nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub job: JobId,
    /// Each node with its number of ranks. Ranks are numbered through the nodes in this order.
    pub seats: Vec<(NodeId, u32)>,
}

/// What stands in a waiting job's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is next, and fits once this job has ended.
    Resources { held_by: JobId },
    /// This job comes first.
    Priority { behind: JobId },
    /// The nodes that are up could not hold it even if they were idle.
    NodesDown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forecast {
    pub obstacle: Obstacle,
    /// When it starts if every job uses all its time. Unknown behind a job with no limit.
    pub start: Option<Time>,
}

/// What the jobs on a node hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub used: Capacity,
    pub jobs: Vec<JobId>,
}

/// A scheduling policy.
pub trait Policy: Send {
    /// Refuses a request that the known nodes could not hold even if all were up and idle.
    fn admit(&self, resources: &Resources) -> Result<(), Misfit>;

    fn handle(&mut self, now: Time, event: Event);

    /// The next job to launch. Call it after events, until it gives nothing.
    fn poll_allocation(&mut self, now: Time) -> Option<Allocation>;

    /// The outlook for each job that cannot start now. Slow, and never on the decision path.
    fn forecast(&self, now: Time) -> BTreeMap<JobId, Forecast>;

    fn load(&self, node: NodeId) -> Load;
}
