//! Chooses a gang's nodes, given how many of its ranks each has room for.

use std::cmp::Reverse;

use gangway_wire::native::Gpus;

use super::machines::Machines;
use super::shape::Shape;
use super::{Amount, NodeId};

/// What a job holds on one node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat {
    pub node: NodeId,
    pub ranks: u32,
    pub amount: Amount,
}

impl Seat {
    pub fn cpus(seats: &[Self]) -> i64 {
        seats.iter().map(|seat| seat.amount.cpus).sum()
    }
}

/// Finds a fit whenever there is one, on as few nodes as will do unless the job names a number.
/// A job that uses no GPU takes a node with one only if it cannot do without.
pub(super) fn place(
    shape: &Shape,
    machines: &Machines,
    mut rooms: Vec<(NodeId, u32)>,
) -> Option<Vec<Seat>> {
    rooms.retain(|&(_, room)| room > 0);
    let is_plain = |&(node, _): &(NodeId, u32)| machines[node].capacity.gpus == 0;
    let is_mixed = shape.resources.gpus == Gpus::None && !rooms.iter().all(is_plain);
    let on_plain =
        is_mixed.then(|| spread(shape, rooms.iter().copied().filter(is_plain).collect()));
    let seats = on_plain.flatten().or_else(|| spread(shape, rooms))?;
    Some(
        seats
            .into_iter()
            .map(|(node, ranks)| shape.seat(machines, node, ranks))
            .collect(),
    )
}

/// Whether [`place`] would succeed. It stops early where it can.
pub(super) fn can_hold(shape: &Shape, rooms: impl Iterator<Item = u32>) -> bool {
    let (mut tally, mut seen) = (Tally::default(), 0usize);
    for room in rooms {
        tally.replace(0, room);
        seen += 1;
        if seen.is_power_of_two() && tally.can_hold(shape) {
            return true;
        }
    }
    tally.can_hold(shape)
}

/// How many nodes have each amount of room, which is all that decides whether a gang fits.
#[derive(Default)]
pub(super) struct Tally {
    nodes_with: Vec<u32>,
    nodes: u32,
    ranks: u64,
}

impl Tally {
    /// One node's room has changed.
    pub fn replace(&mut self, old: u32, new: u32) {
        self.nodes_with
            .resize(self.nodes_with.len().max(new as usize + 1), 0);
        if old > 0 {
            self.nodes_with[old as usize] -= 1;
            self.nodes -= 1;
        }
        if new > 0 {
            self.nodes_with[new as usize] += 1;
            self.nodes += 1;
        }
        self.ranks = self.ranks + u64::from(new) - u64::from(old);
    }

    pub fn can_hold(&self, shape: &Shape) -> bool {
        let (ranks, asked) = (u64::from(shape.resources.ranks), shape.resources.nodes);
        if self.ranks < ranks || asked > Some(self.nodes.min(shape.max_nodes)) {
            return false;
        }
        let (mut nodes_left, mut held) = (asked.unwrap_or(shape.max_nodes), 0);
        for (room, &count) in self.nodes_with.iter().enumerate().rev() {
            let taken = count.min(nodes_left);
            (nodes_left, held) = (nodes_left - taken, held + u64::from(taken) * room as u64);
        }
        held >= ranks
    }
}

fn spread(shape: &Shape, mut rooms: Vec<(NodeId, u32)>) -> Option<Vec<(NodeId, u32)>> {
    let (ranks, asked) = (shape.resources.ranks, shape.resources.nodes);
    // The tightest node that takes all of it leaves roomier ones for wider jobs.
    let tightest = rooms
        .iter()
        .filter(|&&(_, room)| room >= ranks)
        .min_by_key(|&&(_, room)| room);
    if let Some(&(node, _)) = tightest.filter(|_| asked.is_none_or(|nodes| nodes == 1)) {
        return Some(vec![(node, ranks)]);
    }
    if !can_hold(shape, rooms.iter().map(|&(_, room)| room)) {
        return None;
    }
    rooms.sort_by_key(|&(_, room)| Reverse(room));
    let mut total = 0;
    let is_enough = |&(_, room): &(NodeId, u32)| {
        total += u64::from(room);
        total >= u64::from(ranks)
    };
    rooms.truncate(
        asked.map_or(1 + rooms.iter().position(is_enough)?, |nodes| {
            nodes as usize
        }),
    );
    // Evenly, and tightest first, so that what a node cannot take falls to roomier ones.
    let mut unseated = ranks;
    for (roomier, (_, ranks)) in rooms.iter_mut().enumerate().rev() {
        *ranks = (*ranks).min(unseated / (roomier as u32 + 1));
        unseated -= *ranks;
    }
    rooms.sort_unstable();
    Some(rooms)
}
