//! Refuses a request that could never run, and names the plainest reason.

use std::time::Duration;

use gangway_wire::native::{DeviceSet, Gpus, Kernel};
use gangway_wire::node::NodeOffer;
use gangway_wire::units::{Clock, Size, Walltime};
use gangway_wire::wishes::{Constraint, Wishes};

use super::machines::Machine;
use super::placement::{self, Seat};
use super::shape::{Hosts, Shape, Taste};
use super::{Amount, NodeId, Policy, Request};

/// For a job that gives no limit, where its partition does not say.
const DEFAULT_TIME: Duration = Duration::from_secs(3600);

/// Why a request can never run on this cluster.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misfit {
    #[error("there is no partition {name}; choose from {}", .known.join(", "))]
    NoSuchPartition { name: String, known: Vec<String> },
    #[error("there is no queue {name} that you may use; {}", match &.known[..] {
        [] => "leave --account out".into(),
        known => format!("choose from {}", known.join(", ")),
    })]
    NoSuchQueue { name: String, known: Vec<String> },
    #[error("--time={asked} exceeds partition {partition}'s limit of {}; {}", Clock(*.limit), match .instead {
        Some(other) => format!("try -p {other}"),
        None => "lower it".into(),
    })]
    Time {
        asked: Walltime,
        partition: String,
        limit: Duration,
        instead: Option<String>,
    },
    #[error(
        "the job can never fit: it needs {asked} nodes, and partition {partition} allows a job {limit}"
    )]
    PartitionNodes {
        asked: usize,
        partition: String,
        limit: u32,
    },
    #[error("the job can never fit: it holds {asked} CPUs, and {whose} may run on {limit} at once")]
    CpuLimit {
        asked: i64,
        whose: String,
        limit: u64,
    },
    #[error("the job can never fit: no node has joined {0}")]
    NoNodes(String),
    #[error(
        "the job can never fit: no node meets --constraint {0}; `gangway nodes` lists their features"
    )]
    Constraint(Constraint),
    #[error(
        "the job can never fit: no node has GPUs of type {0}; `gangway nodes` lists their devices"
    )]
    GpuType(String),
    #[error(
        "the job can never fit: it runs the native kernel {kernel}, and too few nodes allow \
         that ({allowing}); start them with --allow-native {kernel}"
    )]
    Kernel { kernel: Kernel, allowing: usize },
    #[error(
        "the job can never fit: it needs {asked} GPUs, one for each rank, and the cluster has \
         {have}; lower -n, or let ranks share one with --device"
    )]
    Gpus { asked: u32, have: i64 },
    #[error(
        "the job can never fit: it needs {asked} GPUs on a node, and the most is {have}; lower --gres"
    )]
    GpusPerNode { asked: u32, have: i64 },
    #[error("the job can never fit: no node has {0}; `gangway nodes` lists their devices")]
    Devices(DeviceSet),
    #[error("the job can never fit: it needs {asked} nodes and {pool} has {have}; lower -N")]
    Nodes {
        asked: u32,
        have: usize,
        pool: String,
    },
    #[error(
        "the job can never fit: each rank needs {asked} CPUs and the largest node has {have}; lower -c"
    )]
    CpusPerRank { asked: u32, have: i64 },
    #[error(
        "the job can never fit: it needs {asked} of memory on one node and the largest has \
         {have}; lower --mem or --mem-per-cpu"
    )]
    Memory { asked: Size, have: Size },
    #[error("the job can never fit: it needs {asked} CPUs and {pool} has {have}; lower -n or -c")]
    Cpus { asked: u64, have: i64, pool: String },
    #[error(
        "the job can never fit: the nodes it may use have room for {have} of its {asked} ranks; \
         lower -n, or check -N, -c, --ntasks-per-node and the memory and GPUs asked for"
    )]
    Shape { asked: u32, have: u64 },
}

impl Misfit {
    /// Whether the cause is a setting, and not the nodes that there are.
    pub fn is_by_settings(&self) -> bool {
        use Misfit::*;
        matches!(
            self,
            NoSuchPartition { .. }
                | NoSuchQueue { .. }
                | Time { .. }
                | PartitionNodes { .. }
                | CpuLimit { .. }
        )
    }
}

impl Policy {
    /// The time limit of a job that gives none.
    pub fn default_time(&self, wishes: &Wishes) -> Walltime {
        let partition = &self.settings.partitions[self.partition_of(wishes).unwrap_or(0)];
        let usual = Walltime::Limited(
            partition
                .max_time
                .map_or(DEFAULT_TIME, |most| most.min(DEFAULT_TIME)),
        );
        partition.default_time.unwrap_or(usual)
    }

    /// The names of the partition and the queue that a job is in. The queue's may be empty.
    pub fn whereabouts(&self, owner: &str, wishes: &Wishes) -> (&str, &str) {
        let partition = &self.settings.partitions[self.partition_of(wishes).unwrap_or(0)];
        let account = self
            .ledger
            .account(owner, wishes.account.as_deref())
            .unwrap_or(0);
        (&partition.name, &self.ledger.accounts[account].queue.name)
    }

    /// Whether there is such a queue, and `owner` may use it.
    pub fn may_charge(&self, owner: &str, account: Option<&str>) -> bool {
        (self.ledger.account(owner, account)).is_some_and(|it| self.ledger.admits(it, owner))
    }

    /// The partitions that a node is in.
    pub fn partitions_of(&self, node: &NodeOffer) -> Vec<String> {
        let own = self
            .settings
            .partitions
            .iter()
            .filter(|it| it.includes(&node.name, &node.features));
        own.map(|partition| partition.name.clone()).collect()
    }

    /// Refuses a request that the known nodes could not hold even if all were up and idle, or that a
    /// limit would never let start.
    pub fn admit(&self, request: &Request) -> Result<(), Misfit> {
        let (wishes, partitions) = (request.wishes, &self.settings.partitions);
        let index = self
            .partition_of(wishes)
            .ok_or_else(|| Misfit::NoSuchPartition {
                name: wishes.partition.clone().unwrap_or_default(),
                known: partitions.iter().map(|it| it.name.clone()).collect(),
            })?;
        let asked = request.resources.walltime;
        let allows = |most: Option<Duration>| {
            most.is_none_or(|most| asked.limit().is_some_and(|it| it <= most))
        };
        if let Some(limit) = partitions[index]
            .max_time
            .filter(|&most| !allows(Some(most)))
        {
            let instead = partitions
                .iter()
                .find(|it| allows(it.max_time))
                .map(|it| it.name.clone());
            return Err(Misfit::Time {
                asked,
                partition: partitions[index].name.clone(),
                limit,
                instead,
            });
        }
        let may_use = |&account: &usize| self.ledger.admits(account, request.owner);
        let account = self
            .ledger
            .account(request.owner, wishes.account.as_deref())
            .filter(may_use);
        let account = account.ok_or_else(|| Misfit::NoSuchQueue {
            name: wishes.account.clone().unwrap_or_default(),
            known: (1..self.ledger.accounts.len())
                .filter(may_use)
                .map(|it| self.ledger.accounts[it].queue.name.clone())
                .collect(),
        })?;

        let shape = self.shape(index, account, request);
        let hosts = match shape.max_cpus {
            // Which nodes keep it under its cap must not depend on which are down today.
            Some(cap) => {
                let mut suitable = vec![false; self.machines.iter().len()];
                for (node, _) in self.suiting(&shape.taste) {
                    suitable[node.0] = true;
                }
                Hosts::within(cap, &shape, &self.machines, &suitable.into())
            }
            None => self
                .shapes
                .idle_hosts(&self.settings, &self.machines, &shape),
        };
        let held = match hosts {
            Some(hosts) => hosts.most_cpus,
            None => Seat::cpus(
                &self
                    .place_on_idle(&shape)
                    .ok_or_else(|| self.diagnose(&shape))?,
            ),
        };
        let queues = self.ledger.accounts[account]
            .path
            .iter()
            .map(|&it| &self.ledger.accounts[it].queue);
        let limits = queues.map(|queue| (format!("queue {}", queue.name), queue.max_cpus));
        for (whose, limit) in
            limits.chain([("a user".into(), self.settings.user_limits.max_running_cpus)])
        {
            if let Some(limit) = limit.filter(|&limit| held as u64 > limit) {
                return Err(Misfit::CpuLimit {
                    asked: held,
                    whose,
                    limit,
                });
            }
        }
        Ok(())
    }

    fn suiting(&self, taste: &Taste) -> Vec<(NodeId, &Machine)> {
        let suits = |machine: &Machine| {
            machine
                .offer
                .as_ref()
                .is_some_and(|offer| taste.suits(&self.settings, offer))
        };
        self.machines
            .iter()
            .filter(|(_, machine)| suits(machine))
            .collect()
    }

    fn place_on_idle(&self, shape: &Shape) -> Option<Vec<Seat>> {
        let rooms = self
            .suiting(&shape.taste)
            .into_iter()
            .map(|(node, it)| (node, shape.room(it.capacity, it.capacity)));
        placement::place(shape, &self.machines, rooms.collect())
    }

    /// Takes back the job's wishes one at a time, to find the one that cannot be met.
    fn diagnose(&self, shape: &Shape) -> Misfit {
        let (resources, taste) = (&shape.resources, &shape.taste);
        let partition = &self.settings.partitions[shape.partition];
        let pool = match (self.settings.partitions.len(), &taste.constraint) {
            (_, Some(constraint)) => format!("--constraint {constraint}"),
            (1, None) => "the cluster".to_owned(),
            _ => format!("partition {}", partition.name),
        };
        if let Some(seats) = self.place_on_idle(&Shape {
            max_nodes: u32::MAX,
            ..shape.clone()
        }) {
            return Misfit::PartitionNodes {
                asked: seats.len(),
                partition: partition.name.clone(),
                limit: shape.max_nodes,
            };
        }
        let anywhere = Taste {
            kernel: None,
            ..taste.clone()
        };
        if let Some(kernel) = taste.kernel
            && self
                .place_on_idle(&Shape {
                    taste: anywhere,
                    max_nodes: u32::MAX,
                    ..shape.clone()
                })
                .is_some()
        {
            return Misfit::Kernel {
                kernel,
                allowing: self.suiting(taste).len(),
            };
        }
        let plain = Taste {
            gpu_type: None,
            kernel: None,
            devices: DeviceSet::default(),
            ..taste.clone()
        };
        let any = Taste {
            constraint: None,
            ..plain.clone()
        };
        let nodes: Vec<_> = self
            .suiting(&Taste {
                kernel: None,
                ..taste.clone()
            })
            .into_iter()
            .map(|(_, it)| it.capacity)
            .collect();
        let most = |of: fn(&Amount) -> i64| nodes.iter().map(of).max().unwrap_or(0);
        let (all_cpus, all_gpus) = nodes
            .iter()
            .fold((0, 0), |(cpus, gpus), it| (cpus + it.cpus, gpus + it.gpus));
        let most_nodes = resources.nodes.unwrap_or(nodes.len() as u32).max(1);
        let memory = resources.memory_reserved(resources.ranks.div_ceil(most_nodes));
        match (resources.gpus, &taste.constraint, &taste.gpu_type) {
            _ if self.suiting(&any).is_empty() => {
                Misfit::NoNodes(match self.settings.partitions.len() {
                    1 => "the cluster".into(),
                    _ => format!("partition {}", partition.name),
                })
            }
            (_, Some(constraint), _) if self.suiting(&plain).is_empty() => {
                Misfit::Constraint(constraint.clone())
            }
            (_, _, Some(word)) if all_gpus == 0 => Misfit::GpuType(word.clone()),
            (Gpus::Named(devices), ..) if nodes.is_empty() => Misfit::Devices(devices),
            (Gpus::PerRank, ..) if i64::from(resources.ranks) > all_gpus => Misfit::Gpus {
                asked: resources.ranks,
                have: all_gpus,
            },
            (Gpus::PerNode(asked), ..) if i64::from(asked) > most(|it| it.gpus) => {
                Misfit::GpusPerNode {
                    asked,
                    have: most(|it| it.gpus),
                }
            }
            _ if most_nodes as usize > nodes.len() => Misfit::Nodes {
                asked: most_nodes,
                have: nodes.len(),
                pool,
            },
            _ if i64::from(resources.cpus_per_rank) > most(|it| it.cpus) => Misfit::CpusPerRank {
                asked: resources.cpus_per_rank,
                have: most(|it| it.cpus),
            },
            _ if resources.cpus() > all_cpus as u64 => Misfit::Cpus {
                asked: resources.cpus(),
                have: all_cpus,
                pool,
            },
            _ if memory.0 > most(|it| it.memory) as u64 => Misfit::Memory {
                asked: memory,
                have: Size(most(|it| it.memory) as u64),
            },
            _ => {
                let mut rooms: Vec<_> = nodes
                    .iter()
                    .map(|&it| u64::from(shape.room(it, it)))
                    .collect();
                rooms.retain(|&room| room > 0);
                if let Some(asked) = resources.nodes.filter(|&it| it as usize > rooms.len()) {
                    return Misfit::Nodes {
                        asked,
                        have: rooms.len(),
                        pool: format!("{pool}, of those with room for a rank,"),
                    };
                }
                rooms.sort_unstable();
                Misfit::Shape {
                    asked: resources.ranks,
                    have: rooms.iter().rev().take(most_nodes as usize).sum(),
                }
            }
        }
    }
}
