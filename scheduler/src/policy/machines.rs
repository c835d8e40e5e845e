//! The nodes, and what is free on each: now, and around the reservations and bookings ahead.

use std::ops::Range;
use std::sync::Arc;

use gangway_wire::job::JobId;
use gangway_wire::node::{Booking, NodeOffer};
use gangway_wire::units::Time;

use super::placement::Seat;
use super::{Amount, NodeId};

#[derive(Clone, Default)]
pub(super) struct Machine {
    /// Absent once it has been removed.
    pub offer: Option<Arc<NodeOffer>>,
    pub open: bool,
    pub capacity: Amount,
    pub used: Amount,
    /// Those of the current pass.
    claims: Vec<Claim>,
    booked: Vec<Range<Time>>,
}

/// One node's part of a reservation.
#[derive(Clone)]
struct Claim {
    span: Range<Time>,
    amount: Amount,
    /// What will be free on the node as the reservation begins.
    spare: Amount,
}

/// What the jobs on a node hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub used: Amount,
    /// Each with the CPUs that it holds.
    pub jobs: Vec<(JobId, i64)>,
}

impl Machine {
    pub fn free(&self) -> Amount {
        self.capacity - self.used
    }

    pub fn is_booked(&self, span: &Range<Time>) -> bool {
        self.booked
            .iter()
            .any(|booked| booked.start < span.end && span.start < booked.end)
    }

    /// What a job could have for all of `span`, if running jobs hold `used` at its start.
    ///
    /// Use rises only where a reservation begins, so those are the only later moments to look at.
    pub fn available(&self, used: Amount, span: &Range<Time>) -> Amount {
        if self.is_booked(span) {
            return Amount::default();
        }
        let later = self
            .claims
            .iter()
            .filter(|claim| span.start < claim.span.start && claim.span.start < span.end);
        later.fold(self.free_at(used, span.start), |least, claim| {
            least.min(claim.spare)
        })
    }

    fn free_at(&self, used: Amount, time: Time) -> Amount {
        let covering = self
            .claims
            .iter()
            .filter(|claim| claim.span.contains(&time));
        covering.fold(self.capacity - used, |free, claim| free - claim.amount)
    }

    fn intrude(&mut self, amount: Amount, span: &Range<Time>) {
        for claim in self
            .claims
            .iter_mut()
            .filter(|claim| span.contains(&claim.span.start))
        {
            claim.spare = claim.spare - amount;
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Machines {
    all: Vec<Machine>,
    /// What is free on each node that is open, side by side, so that searching it is quick.
    free: Vec<Amount>,
    pub free_cpus: i64,
    /// Of the open nodes.
    pub cpus: i64,
    /// Counts the changes to which nodes there are, what they offer, and which are open.
    pub epoch: u64,
    claimed: Vec<NodeId>,
    bookings: Vec<Booking>,
}

impl std::ops::Index<NodeId> for Machines {
    type Output = Machine;

    fn index(&self, node: NodeId) -> &Machine {
        &self.all[node.0]
    }
}

impl Machines {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (NodeId, &Machine)> + Clone {
        self.all
            .iter()
            .enumerate()
            .map(|(id, machine)| (NodeId(id), machine))
    }

    /// Keeps the totals true through a change to one node.
    fn change(&mut self, node: NodeId, change: impl FnOnce(&mut Machine)) {
        let machine = &mut self.all[node.0];
        let cpus = |it: &Machine| {
            if it.open {
                (it.free().cpus.max(0), it.capacity.cpus)
            } else {
                (0, 0)
            }
        };
        let before = cpus(machine);
        change(machine);
        let after = cpus(machine);
        self.free_cpus += after.0 - before.0;
        self.cpus += after.1 - before.1;
        self.free[node.0] = if machine.open {
            machine.free()
        } else {
            Amount::default()
        };
    }

    /// The open nodes that have at least these CPUs and this memory free now.
    pub fn with_free(&self, least: Amount) -> impl Iterator<Item = NodeId> {
        // One test of the signs, as two would each be mispredicted.
        let has_enough =
            move |free: &Amount| (free.cpus - least.cpus) | (free.memory - least.memory) >= 0;
        (self.free.iter().enumerate())
            .filter_map(move |(node, free)| has_enough(free).then_some(NodeId(node)))
    }

    pub fn update(&mut self, node: NodeId, offer: &NodeOffer, open: bool) {
        self.all
            .resize_with(self.all.len().max(node.0 + 1), Machine::default);
        self.free.resize(self.all.len(), Amount::default());
        self.epoch += 1;
        let booked = booked(&self.bookings, &offer.name);
        self.change(node, |machine| {
            (machine.offer, machine.open, machine.booked) =
                (Some(Arc::new(offer.clone())), open, booked);
            machine.capacity = Amount {
                cpus: offer.cpus.into(),
                memory: Amount::bytes(offer.memory),
                gpus: offer.gpu_count().into(),
            };
        });
    }

    pub fn remove(&mut self, node: NodeId) {
        self.epoch += 1;
        self.change(node, |machine| {
            (machine.offer, machine.open) = (None, false)
        });
    }

    /// For a job that runs from now until `end`.
    pub fn take(&mut self, seats: &[Seat], end: Time) {
        for seat in seats {
            self.change(seat.node, |machine| {
                machine.used = machine.used + seat.amount;
                machine.intrude(seat.amount, &(Time(i64::MIN)..end));
            });
        }
    }

    pub fn give_back(&mut self, seats: &[Seat]) {
        for seat in seats {
            self.change(seat.node, |machine| {
                machine.used = machine.used - seat.amount
            });
        }
    }

    /// Reserves a seat for `span`, at whose start running jobs hold `used`.
    pub fn claim(&mut self, seat: &Seat, used: Amount, span: Range<Time>) {
        let (machine, amount) = (&mut self.all[seat.node.0], seat.amount);
        let spare = machine.free_at(used, span.start) - amount;
        machine.intrude(amount, &span);
        machine.claims.push(Claim {
            span,
            amount,
            spare,
        });
        self.claimed.push(seat.node);
    }

    pub fn clear_claims(&mut self) {
        for node in self.claimed.drain(..) {
            self.all[node.0].claims.clear();
        }
    }

    pub fn book(&mut self, bookings: &[Booking]) {
        self.bookings = bookings.into();
        for machine in &mut self.all {
            machine.booked = machine
                .offer
                .as_ref()
                .map_or_else(Vec::new, |offer| booked(bookings, &offer.name));
        }
    }

    pub fn bookings(&self) -> impl Iterator<Item = &Booking> {
        self.bookings.iter()
    }

    /// Says whether any had ended.
    pub fn drop_bookings_before(&mut self, now: Time) -> bool {
        let any = self.bookings.iter().any(|booking| booking.end <= now);
        if any {
            let left: Vec<_> = self
                .bookings()
                .filter(|booking| booking.end > now)
                .cloned()
                .collect();
            self.book(&left);
        }
        any
    }

    pub fn loads(&self) -> Vec<Load> {
        let load = |machine: &Machine| Load {
            used: machine.used,
            jobs: Vec::new(),
        };
        self.all.iter().map(load).collect()
    }
}

fn booked(bookings: &[Booking], node: &str) -> Vec<Range<Time>> {
    let own = bookings.iter().filter(|booking| booking.covers(node));
    own.map(|booking| booking.start..booking.end).collect()
}
