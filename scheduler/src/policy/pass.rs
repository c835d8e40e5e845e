//! One look at the queue, from the best job down.
//!
//! A job starts if it fits around the reservations made so far. The first in each partition that
//! does not fit gets a reservation, so the jobs after it can only fill gaps.

use std::collections::HashMap;
use std::sync::Arc;

use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use super::forecast::Obstacle;
use super::ledger::{Payer, Shares};
use super::order::Waiting;
use super::placement::{self, Seat};
use super::shape::Suitable;
use super::{Decision, Job, Order, Policy};

/// How many jobs a pass looks at when they are in order of score.
const DEPTH: usize = 2000;
/// How many nodes and seats a pass looks at before it stops backfilling: about two milliseconds.
const BUDGET: usize = 100_000;
/// After this many of one user's jobs were held by a limit, their others are not looked at.
const MOST_HELD: u32 = 32;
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
    /// The users and queues that are at a limit with an overdue job, which later jobs must not pass.
    closed: Vec<Obstacle>,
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
        let standing: Vec<_> = self.reservations.drain(..).map(|(job, _)| job).collect();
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
            closed: Vec::new(),
            preemptors_tried: Vec::new(),
            obstacles,
        };
        let first_decision = self.decisions.len();
        let preemptors = self.preemptors.clone();
        for job in preemptors.iter().filter_map(|&id| waiting.get(id)) {
            self.consider(&mut pass, job, true);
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
        let (mut seen, mut held) = (0, HashMap::new());
        while let Some(turn) = walk.next(depth).filter(|_| seen < depth) {
            if !preemptors.contains(&turn.job.id)
                && !self.consider(&mut pass, turn.job, turn.is_overdue)
            {
                let count = held.entry(turn.job.payer).or_insert(0);
                *count += 1;
                if *count > MOST_HELD && depth == DEPTH {
                    walk.abandon(&turn);
                }
            }
            seen += 1;
            let is_blocked =
                self.settings.order == Order::Fcfs && pass.holders.iter().all(Option::is_some);
            if is_hopeless(self) || !thorough && (is_blocked || pass.cost > BUDGET) {
                break;
            }
        }
        let is_cut_short = seen == depth || walk.skipped == depth || pass.cost > BUDGET;
        let cost = pass.cost + seen + walk.skipped;
        self.machines.clear_claims();
        self.waiting = waiting;
        for decision in self.decisions.range(first_decision..) {
            if let Decision::Start { job, .. } = decision {
                self.waiting.remove(*job);
                self.preemptors.retain(|other| other != job);
                self.stale |= is_cut_short;
            }
        }
        // One that was not reached keeps its standing.
        if self.reservations.is_empty() {
            let kept = standing
                .into_iter()
                .filter(|&job| self.waiting.get(job).is_some());
            self.reservations
                .extend(kept.map(|job| (job, super::NEVER)));
        }
        cost
    }

    /// Starts the job, or reserves for it, or leaves it. Gives false if a limit or missing nodes hold it.
    fn consider(&mut self, pass: &mut Pass, job: &Job, is_overdue: bool) -> bool {
        let partition = self.shapes.get(job.shape).partition;
        let is_urgent = self.preemptors.contains(&job.id);
        let holder = pass.holders[partition].filter(|_| !is_urgent);
        let fails = |pass: &Pass| {
            pass.failures
                .get(job.shape.0)
                .is_some_and(|it| it.is_some_and(|end| job.end_from(pass.now) >= end))
        };
        let may_fit = job.cpus <= self.machines.free_cpus && !fails(pass);
        if holder.is_some() && !may_fit && !self.settings.preempt && pass.obstacles.is_none() {
            return true;
        }
        if let Some(limit) = self.limit_in_way(pass, job, job.cpus) {
            pass.closed.extend(is_overdue.then(|| limit.clone()));
            return pass.note(job, limit, false);
        }
        let Some(hosts) =
            self.shapes
                .hosts(&self.settings, &self.machines, job.shape, &mut pass.cost)
        else {
            return pass.note(job, Obstacle::NodesDown, false);
        };
        let may_pass = holder.is_none() || self.settings.order != Order::Fcfs;
        if may_fit
            && may_pass
            && let Some(seats) = self.fit_now(pass, job, &hosts)
        {
            if let Some(limit) = self.limit_in_way(pass, job, Seat::cpus(&seats)) {
                return pass.note(job, limit, false);
            }
            self.machines.take(&seats, job.end_from(pass.now));
            self.decisions.push_back(Decision::Start {
                job: job.id,
                seats: seats.iter().map(|seat| (seat.node, seat.ranks)).collect(),
            });
            self.occupy(pass.now, *job, Arc::from(seats));
            return true;
        }
        let has_preempted =
            !is_urgent && self.may_preempt(pass, job) && self.preempt(pass, job, &hosts);
        if is_urgent || has_preempted {
            pass.promised.push((job.payer, job.cpus));
        }
        let obstacle = match holder {
            Some(behind) if !has_preempted => Obstacle::Priority { behind },
            _ => {
                pass.holders[partition].get_or_insert(job.id);
                self.reserve(pass, job, &hosts)
            }
        };
        pass.note(job, obstacle, true)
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
        let room = |&node| {
            let machine = &self.machines[node];
            (
                node,
                shape.room(machine.capacity, machine.available(machine.used, &span)),
            )
        };
        pass.cost += self.machines.with_room.len();
        let rooms = self
            .machines
            .with_room
            .iter()
            .filter(|node| hosts[node.0])
            .map(room);
        let seats = placement::place(shape, &self.machines, rooms.collect());
        if seats.is_none() {
            // Room only shrinks during a pass, and changes with the end only at an edge.
            let last_edge = pass.edges.iter().filter(|&&edge| edge < span.end).max();
            pass.failures
                .resize(pass.failures.len().max(job.shape.0 + 1), None);
            pass.failures[job.shape.0] = Some(last_edge.map_or(pass.now, |edge| Time(edge.0 + 1)));
        }
        seats
    }

    /// The limit that `cpus` more for this job would pass.
    fn limit_in_way(&self, pass: &Pass, job: &Job, cpus: i64) -> Option<Obstacle> {
        let passes =
            |limit: Option<u64>, held: i64| limit.filter(|&limit| (held + cpus) as u64 > limit);
        let partition = self.shapes.get(job.shape).partition;
        let (settings, user) = (
            &self.settings.partitions[partition],
            self.ledger.user(job.payer),
        );
        if let Some(limit) = settings
            .max_jobs
            .filter(|&limit| self.partition_jobs[partition] >= limit)
        {
            return Some(Obstacle::PartitionJobs {
                partition: settings.name.clone(),
                limit,
            });
        }
        if let Some(limit) = passes(self.settings.user_limits.max_running_cpus, user.cpus) {
            return Some(Obstacle::UserCpus {
                user: user.name.clone(),
                limit,
            });
        }
        let queues = || {
            self.ledger
                .path(job.payer)
                .iter()
                .map(|&it| (&self.ledger.accounts[it].queue, self.ledger.cpus_of(it)))
        };
        let full = queues()
            .find_map(|(queue, held)| Some((queue.name.clone(), passes(queue.max_cpus, held)?)));
        let applies = |closed: &&Obstacle| match closed {
            Obstacle::UserCpus { user: name, .. } => *name == user.name,
            Obstacle::QueueCpus { queue: name, .. } => {
                queues().any(|(queue, _)| queue.name == *name)
            }
            _ => false,
        };
        (full.map(|(queue, limit)| Obstacle::QueueCpus { queue, limit }))
            .or_else(|| pass.closed.iter().find(applies).cloned())
    }
}

impl Pass<'_> {
    fn note(&mut self, job: &Job, obstacle: Obstacle, result: bool) -> bool {
        self.closed.dedup();
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.insert(job.id, obstacle);
        }
        result
    }
}
