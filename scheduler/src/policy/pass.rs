//! One look at the queue, from the best job down.
//!
//! A job starts if it fits around the reservations made so far. The first in each partition that
//! does not fit gets a reservation, so the jobs after it can only fill gaps.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_wire::job::JobId;
use gangway_wire::native::Gpus;
use gangway_wire::units::Time;

use super::forecast::Obstacle;
use super::ledger::{Payer, Shares};
use super::limits::{Capped, Kept};
use super::order::Waiting;
use super::placement::{self, Seat};
use super::shape::{Hosts, Suitable};
use super::{Decision, Job, Order, Policy};

/// How many jobs a pass looks at when they are in order of score.
const DEPTH: usize = 1000;
/// How many nodes and seats a pass looks at before it stops backfilling: about two milliseconds.
const BUDGET: usize = 40_000;
/// Passing over this many full nodes costs as much as looking at one.
const SKIMMED_FOR_ONE: usize = 12;
/// A job that fits on one node chooses among the first so many that could take it.
const ENOUGH_HOMES: usize = 32;
/// After this many of one user's jobs were held back, their others are not looked at.
const MOST_HELD: u32 = 512;
/// A job at a cap on CPUs counts as this many, as its user's others are likely to be at it too.
const CAPPED: u32 = 16;
/// How many blocked jobs a pass tries to make room for.
const MOST_PREEMPTORS: usize = 4;

/// What one pass has learnt so far.
pub(super) struct Pass<'a> {
    pub now: Time,
    pub shares: Shares,
    pub cost: usize,
    /// For each partition, the job that has its reservation.
    holders: Vec<Option<JobId>>,
    /// Where reservations and bookings begin.
    pub edges: Vec<Time>,
    /// Where reservations end, and whose they are.
    pub reserved_until: Vec<(Time, JobId)>,
    /// The CPUs of the jobs that wait for their victims to go.
    pub promised: Vec<(Payer, i64)>,
    /// By shape, the earliest end at which a job is known not to fit.
    failures: Vec<Option<Time>>,
    kept: Kept,
    preemptors_tried: Vec<usize>,
    /// Filled in if the caller wants to know why each job waits.
    obstacles: Option<&'a mut HashMap<JobId, Obstacle>>,
}

impl Policy {
    /// With `obstacles`, it looks at every job, whatever that costs. Gives the work that it took.
    pub(super) fn pass(
        &mut self,
        now: Time,
        obstacles: Option<&mut HashMap<JobId, Obstacle>>,
    ) -> usize {
        let thorough = obstacles.is_some();
        let is_hopeless =
            |policy: &Self| policy.machines.free_cpus == 0 && !policy.settings.preempt && !thorough;
        if self.waiting.is_empty() || is_hopeless(self) {
            return 1;
        }
        // Set aside, so that the rest can change while it is walked.
        let waiting = std::mem::replace(&mut self.waiting, Waiting::new(&self.settings));
        let mut unreached = std::mem::take(&mut self.reservations);
        let standing: Vec<_> = unreached.iter().map(|&(job, _)| job).collect();
        let mut pass = Pass {
            now,
            shares: self.ledger.shares(self.machines.cpus, waiting.payers()),
            cost: 0,
            holders: vec![None; self.settings.partitions.len()],
            edges: self
                .machines
                .bookings()
                .map(|booking| booking.start)
                .collect(),
            reserved_until: Vec::new(),
            promised: Vec::new(),
            failures: Vec::new(),
            kept: Kept::default(),
            preemptors_tried: Vec::new(),
            obstacles,
        };
        let first_decision = self.decisions.len();
        let mut considered: Vec<_> = self.preemptors.iter().map(|it| it.job).collect();
        for job in considered.iter().filter_map(|&id| waiting.get(id)) {
            self.consider(&mut pass, job, true);
            // It was tried on its own nodes only, which says nothing of its shape.
            pass.failures.clear();
        }
        let mut walk = waiting.walk(
            now,
            &self.ledger,
            &pass.shares,
            self.machines.cpus,
            &standing,
        );
        let depth = if thorough || self.settings.order != Order::Default {
            usize::MAX
        } else {
            DEPTH
        };
        // The order calls no job overdue while its user or queue has plenty, which comes and goes.
        // One that lost its reservation each time might never start.
        let overdue_before = now.before(self.settings.weights.overdue);
        let mut tenured: Vec<_> = (standing.iter().filter_map(|&id| waiting.get(id)))
            .filter(|job| job.submitted_at < overdue_before && !considered.contains(&job.id))
            .collect();
        let (mut seen, mut held) = (0, HashMap::new());
        let (mut decided, mut last_useful) = (self.decisions.len(), 0);
        while let Some(turn) = walk.next(depth).filter(|_| seen < depth) {
            let place = |job: &Job, is_overdue: bool| {
                (
                    -i64::from(job.priority),
                    !is_overdue,
                    job.submitted_at,
                    job.id,
                )
            };
            for job in tenured.extract_if(.., |job| {
                place(job, true) <= place(turn.job, turn.is_overdue)
            }) {
                self.consider(&mut pass, job, true);
                considered.push(job.id);
                unreached.retain(|&(other, _)| other != job.id);
            }
            let hold = match considered.contains(&turn.job.id) {
                true => 0,
                false => self.consider(&mut pass, turn.job, turn.is_overdue),
            };
            if hold > 0 && depth == DEPTH {
                let count = held.entry(turn.job.payer).or_insert(0);
                *count += hold;
                if *count > MOST_HELD {
                    walk.abandon(&turn);
                }
            }
            unreached.retain(|&(job, _)| job != turn.job.id);
            seen += 1;
            if std::mem::replace(&mut decided, self.decisions.len()) < decided {
                last_useful = pass.cost + seen + walk.skipped;
            }
            let is_blocked =
                self.settings.order == Order::Fcfs && pass.holders.iter().all(Option::is_some);
            if is_hopeless(self) || !thorough && (is_blocked || pass.cost > BUDGET) {
                break;
            }
        }
        let is_cut_short = seen == depth || walk.skipped == depth || pass.cost > BUDGET;
        let cost = pass.cost + seen + walk.skipped;
        // Another is worth its time if this one was still starting jobs when it stopped.
        self.stale |= is_cut_short && 2 * last_useful > cost;
        self.machines.clear_claims();
        self.waiting = waiting;
        for decision in self.decisions.range(first_decision..) {
            if let Decision::Start { job, .. } = decision {
                self.waiting.remove(*job);
                self.preemptors.retain(|it| it.job != *job);
            }
        }
        // One that was not reached keeps its standing.
        if self.reservations.is_empty() {
            unreached.retain(|&(job, _)| self.waiting.get(job).is_some());
            self.reservations = unreached;
        }
        cost
    }

    /// Starts the job, or reserves for it, or leaves it. Gives what it counts towards [`MOST_HELD`].
    fn consider(&mut self, pass: &mut Pass, job: &Job, is_overdue: bool) -> u32 {
        let partition = self.shapes.get(job.shape).partition;
        let preemptor = self.preemptors.iter().find(|it| it.job == job.id);
        let is_urgent = preemptor.is_some();
        let holder = pass.holders[partition].filter(|_| !is_urgent);
        let fails = |pass: &Pass| {
            pass.failures
                .get(job.shape.0)
                .is_some_and(|it| it.is_some_and(|end| job.end_from(pass.now) >= end))
        };
        let may_fit = job.cpus <= self.machines.free_cpus && !fails(pass);
        let is_capped = self.cap_in_way(&pass.kept, job, job.cpus).is_some();
        if holder.is_some()
            && !may_fit
            && !is_capped
            && !self.settings.preempt
            && pass.obstacles.is_none()
        {
            return 0;
        }
        let Some(Hosts {
            nodes: hosts,
            most_cpus,
        }) = self
            .shapes
            .hosts(&self.settings, &self.machines, job.shape, &mut pass.cost)
        else {
            pass.note(job, || Obstacle::NodesDown);
            return 1;
        };
        let own = preemptor.filter(|it| it.epoch == self.machines.epoch);
        let hosts = own.map_or(hosts, |it| Arc::clone(&it.nodes));
        let may_pass = holder.is_none() || self.settings.order != Order::Fcfs;
        if may_fit
            && may_pass
            && !is_capped
            && let Some(seats) = self.fit_now(pass, job, &hosts)
            && self
                .cap_in_way(&pass.kept, job, Seat::cpus(&seats))
                .is_none()
        {
            self.machines.take(&seats, job.end_from(pass.now));
            self.decisions.push_back(Decision::Start {
                job: job.id,
                seats: seats.iter().map(|seat| (seat.node, seat.ranks)).collect(),
            });
            self.occupy(pass.now, *job, Arc::from(seats));
            return 0;
        }
        if let Some(cap) = self.cap_in_way(&pass.kept, job, most_cpus) {
            // By age too, as the order calls no job overdue while its user has plenty.
            if is_overdue || job.submitted_at < pass.now.before(self.settings.weights.overdue) {
                self.drain_to(&mut pass.kept, job, cap, most_cpus);
            }
            pass.note(job, || self.obstacle_of(job, cap));
            return if matches!(cap.on, Capped::Partition(_)) {
                1
            } else {
                CAPPED
            };
        }
        let has_preempted =
            !is_urgent && self.may_preempt(pass, job) && self.preempt(pass, job, &hosts);
        let own = self.preemptors.last().filter(|_| has_preempted);
        let hosts = own.map_or(hosts, |it| Arc::clone(&it.nodes));
        if is_urgent || has_preempted {
            pass.promised.push((job.payer, job.cpus));
        }
        let obstacle = match holder {
            Some(behind) if !has_preempted => Obstacle::Priority { behind },
            _ => {
                pass.holders[partition].get_or_insert(job.id);
                self.keep_room(&mut pass.kept, job, most_cpus);
                self.reserve(pass, job, &hosts)
            }
        };
        pass.note(job, || obstacle);
        0
    }

    /// The first blocked job of each queue gets a try.
    fn may_preempt(&self, pass: &mut Pass, job: &Job) -> bool {
        let account = self.ledger.account_of(job.payer);
        let tried = &mut pass.preemptors_tried;
        let may =
            self.settings.preempt && tried.len() < MOST_PREEMPTORS && !tried.contains(&account);
        tried.extend(may.then_some(account));
        may
    }

    fn fit_now(&self, pass: &mut Pass, job: &Job, hosts: &Suitable) -> Option<Vec<Seat>> {
        let (shape, span) = (self.shapes.get(job.shape), pass.now..job.end_from(pass.now));
        let (resources, mut rooms, mut homes) = (&shape.resources, Vec::new(), 0);
        pass.cost += hosts.len() / SKIMMED_FOR_ONE;
        for node in self
            .machines
            .with_free(shape.least_seat())
            .filter(|node| hosts[node.0])
        {
            let machine = &self.machines[node];
            let room = shape.room(machine.capacity, machine.available(machine.used, &span));
            rooms.push((node, room));
            let spares_gpus = machine.capacity.gpus == 0 || resources.gpus != Gpus::None;
            homes +=
                usize::from(room >= resources.ranks && resources.nodes <= Some(1) && spares_gpus);
            if homes == ENOUGH_HOMES {
                break;
            }
        }
        pass.cost += rooms.len();
        let seats = placement::place(shape, &self.machines, rooms);
        if seats.is_none() {
            // Room only shrinks during a pass, and changes with the end only at an edge.
            let last_edge = pass.edges.iter().filter(|&&edge| edge < span.end).max();
            pass.failures
                .resize(pass.failures.len().max(job.shape.0 + 1), None);
            pass.failures[job.shape.0] = Some(last_edge.map_or(pass.now, |edge| Time(edge.0 + 1)));
        }
        seats
    }
}

impl Pass<'_> {
    fn note(&mut self, job: &Job, obstacle: impl FnOnce() -> Obstacle) {
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.insert(job.id, obstacle());
        }
    }
}
