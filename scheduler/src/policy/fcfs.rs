//! First come, first served.

use std::collections::{BTreeMap, BTreeSet};

use gangway_wire::job::JobId;
use gangway_wire::native::DeviceSet;
use gangway_wire::spec::Resources;
use gangway_wire::units::{Size, Time};

use super::placement::{self, Misfit};
use super::{Allocation, Capacity, Event, Forecast, Load, NodeId, Obstacle, Policy};

/// Starts jobs strictly in the order of their ids.
///
/// The one exception is a job that needs nodes that are down, which would stop the queue for good.
#[derive(Clone, Debug, Default)]
pub struct Fcfs {
    nodes: BTreeMap<NodeId, Node>,
    waiting: BTreeMap<JobId, Resources>,
    placed: BTreeMap<JobId, Placed>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    capacity: Capacity,
    up: bool,
    load: Load,
}

#[derive(Clone, Debug)]
struct Placed {
    resources: Resources,
    seats: Vec<(NodeId, u32)>,
    /// The GPUs held at each seat.
    gpus: Vec<u32>,
    since: Time,
}

/// When a job's time runs out. `Never` sorts last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadline {
    At(Time),
    Never,
}

impl Deadline {
    fn of(resources: &Resources, start: Self) -> Self {
        match (start, resources.walltime.limit()) {
            (Self::At(start), Some(limit)) => Self::At(start.after(limit)),
            _ => Self::Never,
        }
    }

    fn time(self) -> Option<Time> {
        match self {
            Self::At(time) => Some(time),
            Self::Never => None,
        }
    }
}

impl Node {
    fn free(&self) -> Capacity {
        // A node may come back smaller while jobs still hold a share of it.
        Capacity {
            cpus: self.capacity.cpus.saturating_sub(self.load.used.cpus),
            memory: Size(
                self.capacity
                    .memory
                    .0
                    .saturating_sub(self.load.used.memory.0),
            ),
            gpus: self.capacity.gpus.saturating_sub(self.load.used.gpus),
            // A job that names its devices needs every GPU of the node.
            devices: match self.load.used.gpus {
                0 => self.capacity.devices,
                _ => DeviceSet::default(),
            },
            kernels: self.capacity.kernels,
        }
    }
}

impl Fcfs {
    fn place(
        &self,
        resources: &Resources,
        available: fn(&Node) -> Capacity,
    ) -> Option<Vec<(NodeId, u32)>> {
        let up = self.nodes.iter().filter(|(_, node)| node.up);
        placement::place(resources, up.map(|(&id, node)| (id, available(node))))
    }

    fn fits_when_idle(&self, resources: &Resources) -> bool {
        self.place(resources, |node| node.capacity).is_some()
    }

    fn try_allocate(&mut self, now: Time, job: JobId, resources: Resources) -> Option<Allocation> {
        let seats = self.place(&resources, Node::free)?;
        self.occupy(now, job, resources, seats.clone());
        Some(Allocation { job, seats })
    }

    fn occupy(&mut self, since: Time, job: JobId, resources: Resources, seats: Vec<(NodeId, u32)>) {
        let mut gpus = Vec::new();
        for &(node, ranks) in &seats {
            let Node { capacity, load, .. } = self.nodes.entry(node).or_default();
            let held = resources.gpus.held(ranks, capacity.gpus);
            gpus.push(held);
            load.used.gpus += held;
            load.used.cpus += ranks * resources.cpus_per_rank;
            load.used.memory.0 += resources.memory_reserved(ranks).0;
            load.jobs.push(job);
        }
        self.waiting.remove(&job);
        self.placed.insert(
            job,
            Placed {
                resources,
                seats,
                gpus,
                since,
            },
        );
    }

    fn forget(&mut self, job: JobId) {
        self.waiting.remove(&job);
        let Some(Placed {
            resources,
            seats,
            gpus,
            ..
        }) = self.placed.remove(&job)
        else {
            return;
        };
        for ((node, ranks), held) in seats.into_iter().zip(gpus) {
            let Some(Node { load, .. }) = self.nodes.get_mut(&node) else {
                continue;
            };
            load.used.gpus -= held;
            load.used.cpus -= ranks * resources.cpus_per_rank;
            load.used.memory.0 -= resources.memory_reserved(ranks).0;
            load.jobs.retain(|&other| other != job);
        }
    }
}

impl Policy for Fcfs {
    fn admit(&self, resources: &Resources) -> Result<(), Misfit> {
        let nodes: Vec<_> = self
            .nodes
            .iter()
            .map(|(&id, node)| (id, node.capacity))
            .collect();
        placement::check(resources, &nodes)
    }

    fn handle(&mut self, now: Time, event: Event) {
        match event {
            Event::Node {
                node,
                capacity,
                open,
            } => {
                let node = self.nodes.entry(node).or_default();
                (node.capacity, node.up) = (capacity, open);
            }
            Event::NodeRemoved { node } => _ = self.nodes.remove(&node),
            Event::Resumed {
                job,
                resources,
                seats,
                since,
            } => self.occupy(since, job, resources, seats),
            Event::Queued { job, resources } => {
                self.forget(job);
                self.waiting.insert(job, resources);
            }
            Event::Started { job } => {
                self.placed
                    .entry(job)
                    .and_modify(|placed| placed.since = now);
            }
            Event::Ended { job } => self.forget(job),
        }
    }

    fn poll_allocation(&mut self, now: Time) -> Option<Allocation> {
        let (&job, &resources) = self
            .waiting
            .iter()
            .find(|(_, resources)| self.fits_when_idle(resources))?;
        self.try_allocate(now, job, resources)
    }

    /// Plays the queue forward on a copy, ending each job at its deadline.
    fn forecast(&self, now: Time) -> BTreeMap<JobId, Forecast> {
        let mut future = self.clone();
        let mut clock = Deadline::At(now);
        let mut deadlines: BTreeSet<_> = (self.placed.iter())
            .map(|(&job, placed)| {
                (
                    Deadline::of(&placed.resources, Deadline::At(placed.since)),
                    job,
                )
            })
            .collect();
        let mut forecasts = BTreeMap::new();
        let mut ahead = None;
        for (&job, resources) in &self.waiting {
            if !self.fits_when_idle(resources) {
                forecasts.insert(
                    job,
                    Forecast {
                        obstacle: Obstacle::NodesDown,
                        start: None,
                    },
                );
                continue;
            }
            let mut last_to_end = None;
            while future.try_allocate(now, job, *resources).is_none()
                && let Some((deadline, ended)) = deadlines.pop_first()
            {
                future.forget(ended);
                clock = clock.max(deadline);
                last_to_end = Some(ended);
            }
            deadlines.insert((Deadline::of(resources, clock), job));
            let obstacle = match (ahead, last_to_end) {
                (Some(behind), _) => Obstacle::Priority { behind },
                (None, Some(held_by)) => Obstacle::Resources { held_by },
                (None, None) => continue,
            };
            forecasts.insert(
                job,
                Forecast {
                    obstacle,
                    start: clock.time(),
                },
            );
            ahead = Some(job);
        }
        forecasts
    }

    fn load(&self, node: NodeId) -> Load {
        self.nodes
            .get(&node)
            .map(|node| node.load.clone())
            .unwrap_or_default()
    }
}
