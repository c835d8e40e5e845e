//! Finds the earliest that a blocked job can start, if running jobs use all their time, and holds
//! its nodes from then.

use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use super::forecast::Obstacle;
use super::machines::Machines;
use super::pass::Pass;
use super::placement::{self, Tally};
use super::shape::{Shape, Suitable};
use super::{Amount, Job, NEVER, NodeId, Policy};

/// The nodes as they will be at some moment to come.
struct Outlook<'a> {
    machines: &'a Machines,
    shape: &'a Shape,
    hosts: &'a Suitable,
    job: &'a Job,
    time: Time,
    used: Vec<Amount>,
    rooms: Vec<u32>,
    tally: Tally,
}

impl Outlook<'_> {
    fn look_at(&mut self, node: NodeId) {
        if self.hosts[node.0] {
            let (machine, span) = (
                &self.machines[node],
                self.time..self.job.end_from(self.time),
            );
            let room = self.shape.room(
                machine.capacity,
                machine.available(self.used[node.0], &span),
            );
            self.tally
                .replace(std::mem::replace(&mut self.rooms[node.0], room), room);
        }
    }

    fn look_at_all(&mut self) -> usize {
        (0..self.rooms.len()).for_each(|node| self.look_at(NodeId(node)));
        self.rooms.len()
    }
}

impl Policy {
    /// Gives what the job is waiting for.
    pub(super) fn reserve(&mut self, pass: &mut Pass, job: &Job, hosts: &Suitable) -> Obstacle {
        let shape = self.shapes.get(job.shape);
        // A job that is past its deadline is about to end, but has not yet.
        let soon = Time(pass.now.0 + 1);
        let mut outlook = Outlook {
            machines: &self.machines,
            shape,
            hosts,
            job,
            time: soon,
            used: self
                .machines
                .iter()
                .map(|(_, machine)| machine.used)
                .collect(),
            rooms: vec![0; hosts.len()],
            tally: Tally::default(),
        };
        pass.cost += outlook.look_at_all();
        let mut openings = self.openings(pass).into_iter().peekable();
        let mut ends = self.deadlines.iter().peekable();
        let (mut obstacle, mut last_to_end) = (Obstacle::NodesDown, None::<JobId>);
        loop {
            // Only the nodes that were freed have been looked at since the time moved on.
            if outlook.tally.can_hold(shape) {
                pass.cost += if pass.edges.is_empty() {
                    0
                } else {
                    outlook.look_at_all()
                };
                if outlook.tally.can_hold(shape) {
                    break;
                }
            }
            let next_end = ends.peek().map(|((deadline, _), _)| *deadline);
            if let Some((time, cause)) =
                openings.next_if(|(time, _)| next_end.is_none_or(|end| *time < end))
            {
                (outlook.time, obstacle, last_to_end) = (time.max(soon), cause, None);
                pass.cost += outlook.look_at_all();
                continue;
            }
            let Some(next_end) = next_end else {
                return obstacle;
            };
            // Just short of never, so that more jobs with no limit cannot take the nodes.
            let until = next_end.max(soon);
            outlook.time = until.min(Time(NEVER.0 - 1));
            while let Some((&(_, ended), seats)) =
                ends.next_if(|((deadline, _), _)| *deadline <= until)
            {
                pass.cost += seats.len();
                for seat in seats.iter() {
                    outlook.used[seat.node.0] = outlook.used[seat.node.0] - seat.amount;
                    outlook.look_at(seat.node);
                    last_to_end = Some(ended).filter(|_| hosts[seat.node.0]).or(last_to_end);
                }
            }
        }
        let Outlook {
            time, used, rooms, ..
        } = outlook;
        let rooms = rooms
            .into_iter()
            .enumerate()
            .map(|(node, room)| (NodeId(node), room));
        let seats = placement::place(shape, &self.machines, rooms.collect()).unwrap_or_default();
        if let Some(held_by) = last_to_end {
            let short = |lacks: fn(Amount, Amount) -> bool| {
                seats
                    .iter()
                    .any(|it| lacks(self.machines[it.node].free(), it.amount))
            };
            let resource = match () {
                () if short(|free, needed| free.gpus < needed.gpus) => "GPUs",
                () if short(|free, needed| free.cpus < needed.cpus) => "CPUs",
                () if short(|free, needed| free.memory < needed.memory) => "memory",
                () => "nodes",
            };
            obstacle = Obstacle::Resources { resource, held_by };
        }
        let end = job.end_from(time);
        for seat in &seats {
            self.machines.claim(seat, used[seat.node.0], time..end);
        }
        pass.edges.push(time);
        pass.reserved_until.push((end, job.id));
        self.reservations.push((job.id, time));
        obstacle
    }

    /// The moments at which bookings and other reservations end, in order.
    fn openings(&self, pass: &Pass) -> Vec<(Time, Obstacle)> {
        let booked = self.machines.bookings().map(|booking| {
            (
                booking.end,
                Obstacle::Booking {
                    name: booking.name.clone(),
                },
            )
        });
        let reserved = pass
            .reserved_until
            .iter()
            .map(|&(end, behind)| (end, Obstacle::Priority { behind }));
        let mut openings: Vec<_> = booked.chain(reserved).collect();
        openings.sort_by_key(|(time, _)| *time);
        openings
    }
}
