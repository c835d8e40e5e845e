//! Keeps the policy's view of the nodes true to the roster.

use gangway_wire::node::{Booking, NodeInfo, NodeOffer, PartitionInfo};
use gangway_wire::units::{Size, Walltime};
use quinn::Connection;
use tokio::time::Instant;

use super::Queue;
use crate::controller::roster::Node;
use crate::policy::{Event, NodeId, Partition};

impl Queue {
    /// Says whether there is such a node.
    pub fn change_node(&mut self, name: &str, change: impl FnOnce(&mut Node)) -> bool {
        let Some((id, node)) = self.roster.find(name) else {
            return false;
        };
        change(node);
        let (offer, open) = (node.offer.clone(), node.is_up() && node.drained.is_none());
        self.tell_policy(Event::Node {
            node: id,
            offer: &offer,
            open,
        });
        true
    }

    pub fn on_node_joined(&mut self, offer: NodeOffer, connection: Connection) {
        let name = offer.name.clone();
        self.roster.note(offer, Instant::now());
        self.change_node(&name, |node| node.arrive(connection));
    }

    /// The node's gangs notice by themselves, through their lines to it.
    pub fn on_node_away(&mut self, name: &str, connection: Option<&Connection>, lost_at: Instant) {
        self.change_node(name, |node| node.leave(connection, lost_at));
    }

    pub fn on_node_removed(&mut self, name: &str) {
        if let Some(node) = self.roster.remove(name) {
            self.tell_policy(Event::NodeRemoved { node });
        }
    }

    pub fn on_bookings(&mut self, bookings: &[Booking]) {
        self.tell_policy(Event::Bookings(bookings));
    }

    pub fn partitions(&self) -> Vec<PartitionInfo> {
        let describe = |(place, partition): (usize, &Partition)| PartitionInfo {
            name: partition.name.clone(),
            is_default: place == 0,
            max_time: partition
                .max_time
                .map_or(Walltime::Unlimited, Walltime::Limited),
            default_time: partition.default_time,
            max_nodes: partition.max_nodes,
        };
        let partitions = &self.policy.settings().partitions;
        partitions.iter().enumerate().map(describe).collect()
    }

    pub fn nodes(&self) -> Vec<NodeInfo> {
        let loads = self.policy.loads();
        let describe = |(id, node): (NodeId, &Node)| {
            let load = loads.get(id.0).cloned().unwrap_or_default();
            NodeInfo {
                offer: node.offer.clone(),
                up: node.is_up(),
                drained: node.drained.clone(),
                partitions: self.policy.partitions_of(&node.offer),
                cpus_used: load.used.cpus as u32,
                memory_reserved: Size(load.used.memory as u64),
                gpus_used: load.used.gpus as u32,
                jobs: load.jobs.iter().map(|&(job, _)| job).collect(),
                job_cpus: load.jobs.iter().map(|&(_, cpus)| cpus as u32).collect(),
            }
        };
        self.roster.iter().map(describe).collect()
    }
}
