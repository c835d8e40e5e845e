//! Makes room for a blocked job by having whole gangs requeued, but only if it can then start.
//!
//! It cannot go back and forth. Priorities are in a strict order. For a share, the victim's queue is
//! left with all that it is owed and the other's gets no more than that; and a job that has been
//! preempted once takes no further part, on either side.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::{Add, Sub};
use std::time::Duration;

use gangway_wire::job::JobId;

use super::pass::Pass;
use super::placement::{self, Seat, Tally};
use super::shape::Suitable;
use super::{Amount, Decision, Job, NodeId, Policy, Running};

/// Rounding must not make a queue seem a hair short of its share.
const TOLERANCE: f64 = 1e-6;
/// The job must still end before a booking if its victims take this long to go.
const LEAVING: Duration = Duration::from_secs(30);

/// A waiting job for which others were preempted.
#[derive(Clone)]
pub(super) struct Preemptor {
    pub job: JobId,
    /// Where room was made. As it goes first, it could otherwise take nodes reserved for another.
    pub nodes: Suitable,
    /// Once the machines have changed since this, it may go anywhere.
    pub epoch: u64,
}

impl Policy {
    /// Says whether the job now has victims, and so goes first.
    pub(super) fn preempt(&mut self, pass: &mut Pass, job: &Job, hosts: &Suitable) -> bool {
        let Some((victims, seats)) = self.victims(pass, job, hosts) else {
            return false;
        };
        for victim in &victims {
            self.retime(*victim, |running| running.doomed = true);
            self.decisions.push_back(Decision::Preempt {
                victim: *victim,
                by: job.id,
            });
        }
        let mut nodes = vec![false; hosts.len()];
        seats.iter().for_each(|seat| nodes[seat.node.0] = true);
        self.preemptors.push(Preemptor {
            job: job.id,
            nodes: nodes.into(),
            epoch: self.machines.epoch,
        });
        true
    }

    /// At least one, and the seats that the job can have when they have gone.
    fn victims(
        &self,
        pass: &mut Pass,
        job: &Job,
        hosts: &Suitable,
    ) -> Option<(Vec<JobId>, Vec<Seat>)> {
        let is_in_way = |it: &&Running| it.seats.iter().any(|seat| hosts[seat.node.0]);
        let mut taken = vec![0; self.ledger.accounts.len()];
        let mut candidates: Vec<_> = (self.running.values())
            .filter(|it| {
                it.job.requeueable
                    && it.has_started
                    && !it.doomed
                    && self.yields(pass, it, job, &taken)
            })
            .filter(is_in_way)
            .collect();
        pass.cost += self.running.len() / 4;
        // The least important first, and of those the one that would lose the least work.
        candidates.sort_by_key(|it| (it.job.priority, Reverse(it.since), Reverse(it.job.id)));
        candidates.first()?;

        let (shape, span) = (
            self.shapes.get(job.shape),
            pass.now..job.end_from(pass.now.after(LEAVING)),
        );
        let mut freed: HashMap<NodeId, Amount> = HashMap::new();
        let room = |node: NodeId, freed: Amount| match &self.machines[node] {
            machine if hosts[node.0] => shape.room(
                machine.capacity,
                machine.available(machine.used - freed, &span),
            ),
            _ => 0,
        };
        let mut tally = Tally::default();
        self.machines
            .iter()
            .for_each(|(node, _)| tally.replace(0, room(node, Amount::default())));
        let mut change =
            |tally: &mut Tally, running: &Running, sign: fn(Amount, Amount) -> Amount| {
                for seat in running.seats.iter() {
                    let freed = freed.entry(seat.node).or_default();
                    let before = room(seat.node, *freed);
                    *freed = sign(*freed, seat.amount);
                    tally.replace(before, room(seat.node, *freed));
                }
            };
        // What is already being given up needs no further victim.
        self.doomed(pass)
            .for_each(|leaving| change(&mut tally, leaving, Amount::add));
        let mut victims = Vec::new();
        for candidate in candidates {
            if !tally.can_hold(shape) && self.yields(pass, candidate, job, &taken) {
                self.ledger
                    .path(candidate.job.payer)
                    .iter()
                    .for_each(|&it| taken[it] += candidate.cpus);
                change(&mut tally, candidate, Amount::add);
                victims.push(candidate);
            }
        }
        if !tally.can_hold(shape) {
            return None;
        }
        // Spare each one that turns out not to be needed, the most important first.
        victims.reverse();
        victims.retain(|victim| {
            change(&mut tally, victim, Amount::sub);
            let is_needed = !tally.can_hold(shape);
            if is_needed {
                change(&mut tally, victim, Amount::add);
            }
            is_needed
        });
        victims.first()?;
        let rooms = self.machines.iter().map(|(node, _)| {
            (
                node,
                room(node, freed.get(&node).copied().unwrap_or_default()),
            )
        });
        let seats = placement::place(shape, &self.machines, rooms.collect())?;
        Some((victims.iter().map(|victim| victim.job.id).collect(), seats))
    }

    /// The victims that have not gone yet. Their deadlines are in the past.
    fn doomed(&self, pass: &Pass) -> impl Iterator<Item = &Running> {
        let due = self.deadlines.range(..=(pass.now, JobId(u64::MAX)));
        due.map(|((_, id), _)| &self.running[id])
            .filter(|it| it.doomed)
    }

    /// Whether `running` must make way for `job`, if each queue has already lost the CPUs in `taken`.
    fn yields(&self, pass: &Pass, running: &Running, job: &Job, taken: &[i64]) -> bool {
        let victim = &running.job;
        if victim.priority != job.priority || victim.was_preempted || job.was_preempted {
            return victim.priority < job.priority;
        }
        // The two queues that are siblings decide it.
        let [theirs, ours] = [victim, job].map(|it| self.ledger.path(it.payer).iter().rev());
        let Some((&theirs, &ours)) = theirs.zip(ours).find(|(theirs, ours)| theirs != ours) else {
            return false;
        };
        let doomed = |queue| {
            let leaving = self
                .doomed(pass)
                .filter(|it| self.ledger.path(it.job.payer).contains(&queue));
            leaving.map(|it| it.cpus).sum::<i64>()
        };
        let promised = |queue| {
            let waiting = pass
                .promised
                .iter()
                .filter(|(payer, _)| self.ledger.path(*payer).contains(&queue));
            waiting.map(|(_, cpus)| cpus).sum::<i64>()
        };
        let left = self.ledger.cpus_of(theirs) - doomed(theirs) - taken[theirs] - running.cpus;
        let grown = self.ledger.cpus_of(ours) + promised(ours) + job.cpus;
        left as f64 + TOLERANCE >= pass.shares.owed[theirs]
            && grown as f64 <= pass.shares.owed[ours] + TOLERANCE
    }
}
