//! When each waiting job should start, found by playing the policy forward, and what is in its way.

use std::collections::HashMap;
use std::fmt;

use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use super::{Decision, Event, Job, NEVER, Policy};

/// How much work is spent playing forward: about a fifth of a second. Later starts are estimated.
const BUDGET: usize = 10_000_000;

/// What stands in a waiting job's way. It is shown with Slurm's name for it in front.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It holds a reservation, and fits once this job has ended.
    Resources {
        resource: &'static str,
        held_by: JobId,
    },
    /// It does not fit around this job's reservation.
    Priority {
        behind: JobId,
    },
    Booking {
        name: String,
    },
    /// The nodes that are open could not hold it even if they were idle.
    NodesDown,
    UserCpus {
        user: String,
        limit: u64,
    },
    QueueCpus {
        queue: String,
        limit: u64,
    },
    PartitionJobs {
        partition: String,
        limit: u32,
    },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resources { resource, held_by } => {
                write!(f, "Resources: needs {resource} that job {held_by} holds")
            }
            Self::Priority { behind } => write!(f, "Priority: job {behind} comes first"),
            Self::Booking { name } => {
                write!(f, "Reservation: it would run into the booking {name}")
            }
            Self::NodesDown => write!(
                f,
                "NodesDown: it needs nodes that are down, drained or removed"
            ),
            Self::UserCpus { user, limit } => {
                write!(f, "UserCpuLimit: {user} may run on {limit} CPUs at once")
            }
            Self::QueueCpus { queue, limit } => write!(
                f,
                "QueueCpuLimit: queue {queue} may run on {limit} CPUs at once"
            ),
            Self::PartitionJobs { partition, limit } => {
                write!(
                    f,
                    "PartitionJobLimit: partition {partition} may run {limit} jobs at once"
                )
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forecast {
    /// Absent if it can start now.
    pub obstacle: Option<Obstacle>,
    /// If every job uses all its time, and no more come. Unknown behind a job with no limit.
    pub start: Option<Time>,
}

impl Policy {
    /// The outlook for every waiting job. It is slow, so take a clone and call it off the decision path.
    pub fn forecast(mut self, now: Time) -> HashMap<JobId, Forecast> {
        self.ledger.advance(now);
        self.decisions.clear();
        self.stale |= self.machines.drop_bookings_before(now);
        // On a copy, as a pass that the real policy would not make must not change what follows.
        let (mut obstacles, mut copy) = (HashMap::new(), self.clone());
        copy.pass(now, Some(&mut obstacles));
        let unhindered: Vec<_> = (copy.decisions.into_iter())
            .filter_map(|decision| match decision {
                Decision::Start { job, .. } => Some(job),
                Decision::Preempt { .. } => None,
            })
            .collect();
        let holders: Vec<_> = self.reservations.iter().map(|&(job, _)| job).collect();
        let next_to_end = self.deadlines.keys().next().map(|&(_, job)| job);
        let starts = self.play(now, &obstacles);
        let forecast = |job, obstacle| {
            let start = starts.get(&job).copied();
            (job, Forecast { obstacle, start })
        };
        // The order has shifted since the last pass, and only the next will act on that.
        let overtaken = |job| match holders.iter().find(|&&other| other != job) {
            _ if starts.get(&job) == Some(&now) => None,
            Some(&behind) => Some(Obstacle::Priority { behind }),
            None => next_to_end.map(|held_by| Obstacle::Resources {
                resource: "nodes",
                held_by,
            }),
        };
        (obstacles
            .into_iter()
            .map(|(job, obstacle)| forecast(job, Some(obstacle))))
        .chain(
            unhindered
                .into_iter()
                .map(|job| forecast(job, overtaken(job))),
        )
        .collect()
    }

    /// When each job first starts, if each uses all its time.
    fn play(mut self, now: Time, obstacles: &HashMap<JobId, Obstacle>) -> HashMap<JobId, Time> {
        let (mut starts, mut clock, mut cost) = (HashMap::new(), now, 0);
        while cost <= BUDGET {
            while std::mem::take(&mut self.stale) && cost <= BUDGET {
                self.ledger.advance(clock);
                // Each start and end costs about as much as looking at this many nodes.
                cost += self.pass(clock, None) + 50 * (1 + self.decisions.len());
                while let Some(decision) = self.decisions.pop_front() {
                    if let Decision::Start { job, .. } = decision {
                        starts.entry(job).or_insert(clock);
                        self.handle(clock, Event::Started { job });
                    }
                }
            }
            let next_end = self.deadlines.keys().next().map(|&(deadline, _)| deadline);
            match next_end.into_iter().chain(self.wake_at()).min() {
                Some(next) if next < NEVER && !self.waiting.is_empty() => clock = clock.max(next),
                _ => return starts,
            }
            while let Some(&(deadline, job)) = self.deadlines.keys().next()
                && deadline <= clock
            {
                self.end_or_requeue(clock, job);
            }
            self.stale |= self.machines.drop_bookings_before(clock);
        }
        self.estimate_rest(clock, obstacles, &mut starts);
        starts
    }

    fn end_or_requeue(&mut self, now: Time, id: JobId) {
        let running = &self.running[&id];
        let again = running.doomed.then(|| Job {
            shape: self
                .shapes
                .acquire(self.shapes.get(running.job.shape).clone()),
            was_preempted: true,
            ..running.job
        });
        self.handle(now, Event::Ended { job: id });
        if let Some(job) = again {
            self.waiting.insert(job);
        }
    }

    /// As if the jobs that are left kept the whole cluster busy, one after another.
    fn estimate_rest(
        &self,
        clock: Time,
        obstacles: &HashMap<JobId, Obstacle>,
        starts: &mut HashMap<JobId, Time>,
    ) {
        let cpus = self.machines.cpus.max(1);
        let shares = self.ledger.shares(cpus, self.waiting.payers());
        let mut walk = self.waiting.walk(clock, &self.ledger, &shares, cpus, &[]);
        let limited = self.running.values().filter(|it| it.deadline < NEVER);
        let mut work: f64 = limited
            .map(|it| it.cpus as f64 * (it.deadline.0 - clock.0).max(0) as f64)
            .sum();
        while let Some(job) = walk.next(usize::MAX).map(|turn| turn.job) {
            if obstacles.get(&job.id) != Some(&Obstacle::NodesDown) {
                let start = Time(clock.0 + (work / cpus as f64) as i64);
                starts.entry(job.id).or_insert(start);
                work += if job.limit < NEVER.0 {
                    job.cpus as f64 * job.limit as f64
                } else {
                    0.0
                };
            }
        }
    }
}
