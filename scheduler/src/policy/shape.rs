//! What a job needs of nodes. Jobs that need the same share one shape, and what is known about it.

use std::cell::{RefCell, RefMut};
use std::collections::HashMap;
use std::sync::Arc;

use gangway_wire::native::{DeviceSet, Gpus, Kernel};
use gangway_wire::node::NodeOffer;
use gangway_wire::spec::{Memory, Resources};
use gangway_wire::units::Walltime;
use gangway_wire::wishes::Constraint;

use super::machines::{Machine, Machines};
use super::placement::{self, Seat};
use super::{Amount, NodeId, Request, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ShapeId(pub usize);

/// What makes a node suitable, however full it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Taste {
    pub partition: usize,
    pub constraint: Option<Constraint>,
    pub gpu_type: Option<String>,
    pub kernel: Option<Kernel>,
    pub devices: DeviceSet,
}

impl Taste {
    pub fn suits(&self, settings: &Settings, node: &NodeOffer) -> bool {
        let is_of_type = |word: &String| node.gpus().all(|gpu| gpu.is_of_type(word));
        settings.partitions[self.partition].includes(&node.name, &node.features)
            && self
                .constraint
                .as_ref()
                .is_none_or(|it| it.is_met_by(&node.features))
            && self.gpu_type.as_ref().is_none_or(is_of_type)
            && self
                .kernel
                .is_none_or(|kernel| node.kernels.contains(kernel))
            && node.device_set().includes(self.devices)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// With no time limit, which is the job's own.
    pub resources: Resources,
    pub taste: Taste,
    pub partition: usize,
    pub exclusive: bool,
    pub max_nodes: u32,
    /// The tightest cap on an exclusive job, which holds more CPUs on larger nodes.
    pub max_cpus: Option<u64>,
}

impl Shape {
    pub fn of(
        settings: &Settings,
        partition: usize,
        max_cpus: Option<u64>,
        request: &Request,
    ) -> Self {
        let Request {
            resources, wishes, ..
        } = *request;
        Self {
            resources: Resources {
                walltime: Walltime::Unlimited,
                ..resources
            },
            taste: Taste {
                partition,
                constraint: wishes.constraint.clone(),
                gpu_type: wishes.gpu_type.clone(),
                kernel: resources.kernel,
                devices: match resources.gpus {
                    Gpus::Named(devices) => devices,
                    _ => DeviceSet::default(),
                },
            },
            partition,
            exclusive: wishes.exclusive,
            max_nodes: settings.partitions[partition].max_nodes.unwrap_or(u32::MAX),
            max_cpus: max_cpus.filter(|_| wishes.exclusive),
        }
    }

    /// A node with fewer CPUs or less memory free than this has no room.
    pub fn least_seat(&self) -> Amount {
        let memory = Amount::bytes(self.resources.memory_reserved(1));
        Amount {
            cpus: self.resources.cpus_per_rank.into(),
            memory: if memory > 0 { memory } else { i64::MIN / 2 },
            gpus: 0,
        }
    }

    /// How many ranks fit in `free`, on a node of that `capacity`.
    #[inline]
    pub fn room(&self, capacity: Amount, free: Amount) -> u32 {
        let resources = &self.resources;
        if free.cpus < resources.cpus_per_rank.into() || self.exclusive && free != capacity {
            return 0;
        }
        let all_or_none = |enough: bool| if enough { i64::MAX } else { 0 };
        let by_gpus = match resources.gpus {
            Gpus::None => i64::MAX,
            Gpus::PerRank => free.gpus,
            Gpus::PerNode(count) => all_or_none(free.gpus >= count.into()),
            Gpus::Named(_) => all_or_none(free.gpus == capacity.gpus),
        };
        let one_rank = Amount::bytes(resources.memory_reserved(1));
        let by_memory = match resources.memory {
            Memory::PerCpu(_) if one_rank > 0 => free.memory / one_rank,
            _ => all_or_none(one_rank == 0 || one_rank <= free.memory),
        };
        let by_cpus = free.cpus / i64::from(resources.cpus_per_rank.max(1));
        by_cpus
            .min(by_memory)
            .min(by_gpus)
            .clamp(0, resources.ranks_per_node_limit().into()) as u32
    }

    pub fn seat(&self, machines: &Machines, node: NodeId, ranks: u32) -> Seat {
        let (resources, capacity) = (&self.resources, machines[node].capacity);
        let asked = Amount {
            cpus: i64::from(ranks) * i64::from(resources.cpus_per_rank),
            memory: Amount::bytes(resources.memory_reserved(ranks)),
            gpus: resources.gpus.held(ranks, capacity.gpus as u32).into(),
        };
        let amount = if self.exclusive { capacity } else { asked };
        Seat {
            node,
            ranks,
            amount,
        }
    }
}

/// For each node, whether it is open and suits a taste.
pub(super) type Suitable = Arc<[bool]>;

/// The nodes that a shape may use.
#[derive(Clone)]
pub(super) struct Hosts {
    pub nodes: Suitable,
    /// The most CPUs that a cap could be charged for it on them.
    pub most_cpus: i64,
}

impl Hosts {
    /// Leaves out nodes until no placement of an exclusive job can pass `cap`, or it could be offered
    /// nodes that are too large for ever.
    pub fn within(
        cap: u64,
        shape: &Shape,
        machines: &Machines,
        suitable: &Suitable,
    ) -> Option<Self> {
        let rooms: Vec<_> = (machines.iter().filter(|(node, _)| suitable[node.0]))
            .map(|(node, it)| (node, shape.room(it.capacity, it.capacity)))
            .filter(|&(_, room)| room > 0)
            .collect();
        let size = |node: NodeId| machines[node].capacity.cpus;
        let hosts = |nodes: &mut dyn Iterator<Item = NodeId>, most_cpus| {
            let mut chosen = vec![false; suitable.len()];
            nodes.for_each(|node| chosen[node.0] = true);
            Self {
                nodes: chosen.into(),
                most_cpus,
            }
        };
        let mut sizes: Vec<_> = rooms.iter().map(|&(node, _)| size(node)).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let ranks = shape.resources.ranks;
        let up_to = |largest: i64| {
            let kept = || rooms.iter().filter(|&&(node, _)| size(node) <= largest);
            let tightest = kept().map(|&(_, room)| room).min()?;
            let nodes = shape.resources.nodes.unwrap_or(ranks.div_ceil(tightest));
            let most = largest * i64::from(nodes.min(shape.max_nodes));
            (most as u64 <= cap && placement::can_hold(shape, kept().map(|&(_, room)| room)))
                .then(|| hosts(&mut kept().map(|&(node, _)| node), most))
        };
        sizes.into_iter().rev().find_map(up_to).or_else(|| {
            let seats = placement::place(shape, machines, rooms.clone())?;
            let most = Seat::cpus(&seats);
            (most as u64 <= cap).then(|| hosts(&mut seats.iter().map(|seat| seat.node), most))
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Shapes {
    /// Each with the number of jobs that have it. A slot with none is free to be used again.
    slots: Vec<(Shape, usize)>,
    vacant: Vec<ShapeId>,
    ids: HashMap<Shape, ShapeId>,
    known: RefCell<Known>,
}

/// What holds until the nodes change.
#[derive(Clone, Default)]
struct Known {
    epoch: u64,
    suitable: HashMap<Taste, Suitable>,
    /// By shape. Nothing, if those nodes could not hold it even when idle.
    hosts: Vec<Option<Option<Hosts>>>,
}

impl Shapes {
    pub fn get(&self, id: ShapeId) -> &Shape {
        &self.slots[id.0].0
    }

    pub fn acquire(&mut self, shape: Shape) -> ShapeId {
        let id = *self
            .ids
            .entry(shape)
            .or_insert_with_key(|shape| match self.vacant.pop() {
                Some(id) => {
                    self.slots[id.0].0 = shape.clone();
                    id
                }
                None => {
                    self.slots.push((shape.clone(), 0));
                    ShapeId(self.slots.len() - 1)
                }
            });
        self.slots[id.0].1 += 1;
        id
    }

    pub fn release(&mut self, id: ShapeId) {
        const MOST_TASTES: usize = 256;
        let (shape, jobs) = &mut self.slots[id.0];
        *jobs -= 1;
        if *jobs == 0 {
            self.ids.remove(shape);
            self.vacant.push(id);
            let known = self.known.get_mut();
            known.hosts.get_mut(id.0).map(Option::take);
            if known.suitable.len() > MOST_TASTES {
                known.suitable.clear();
            }
        }
    }

    /// The open nodes that suit `shape`, unless they could not hold it even if they were idle.
    pub fn idle_hosts(
        &self,
        settings: &Settings,
        machines: &Machines,
        shape: &Shape,
    ) -> Option<Hosts> {
        let mut known = self.known(machines);
        let suits = |machine: &Machine| {
            machine.open
                && machine
                    .offer
                    .as_ref()
                    .is_some_and(|offer| shape.taste.suits(settings, offer))
        };
        let suitable = known.suitable.entry(shape.taste.clone());
        let suitable = suitable
            .or_insert_with(|| machines.iter().map(|(_, machine)| suits(machine)).collect());
        if let Some(cap) = shape.max_cpus {
            return Hosts::within(cap, shape, machines, suitable);
        }
        let idle = machines.iter().filter(|(node, _)| suitable[node.0]);
        let rooms = idle.map(|(_, machine)| shape.room(machine.capacity, machine.capacity));
        placement::can_hold(shape, rooms).then(|| Hosts {
            nodes: Arc::clone(suitable),
            most_cpus: shape.resources.cpus() as i64,
        })
    }

    /// The same, remembered. The work that it took is added to `cost`.
    pub fn hosts(
        &self,
        settings: &Settings,
        machines: &Machines,
        id: ShapeId,
        cost: &mut usize,
    ) -> Option<Hosts> {
        if let Some(Some(hosts)) = self.known(machines).hosts.get(id.0) {
            return hosts.clone();
        }
        *cost += machines.iter().len();
        let hosts = self.idle_hosts(settings, machines, self.get(id));
        let mut known = self.known(machines);
        known.hosts.resize(self.slots.len(), None);
        known.hosts[id.0] = Some(hosts.clone());
        hosts
    }

    fn known(&self, machines: &Machines) -> RefMut<'_, Known> {
        let mut known = self.known.borrow_mut();
        if known.epoch != machines.epoch {
            *known = Known {
                epoch: machines.epoch,
                ..Known::default()
            };
        }
        known
    }
}
