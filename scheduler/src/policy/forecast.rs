//! When each waiting job should start, found by playing the policy forward, and what is in its way.

use std::collections::HashMap;
use std::fmt;

use gangway_wire::job::JobId;
use gangway_wire::units::Time;

use super::{Decision, Event, NEVER, Policy};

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
        let (mut obstacles, mut starts) = (HashMap::new(), HashMap::new());
        let (mut clock, mut cost) = (now, 0);
        self.ledger.advance(now);
        self.decisions.clear();
        self.pass(now, Some(&mut obstacles));
        loop {
            while let Some(decision) = self.decisions.pop_front() {
                if let Decision::Start { job, .. } = decision {
                    starts.insert(job, clock);
                    self.handle(clock, Event::Started { job });
                }
            }
            if !std::mem::take(&mut self.stale) {
                let next_end = self
                    .deadlines
                    .first_key_value()
                    .map(|((deadline, _), _)| *deadline);
                match next_end.into_iter().chain(self.wake_at()).min() {
                    Some(next) if next < NEVER && !self.waiting.is_empty() => {
                        clock = clock.max(next)
                    }
                    _ => break,
                }
                while let Some((&(deadline, job), _)) = self.deadlines.first_key_value()
                    && deadline <= clock
                {
                    self.handle(clock, Event::Ended { job });
                }
                self.machines.drop_bookings_before(clock);
                self.stale = false;
            }
            if cost > BUDGET {
                self.estimate_rest(clock, &obstacles, &mut starts);
                break;
            }
            // Each start and end costs about as much as looking at this many nodes.
            cost += self.pass(clock, None) + 50 * (1 + self.decisions.len());
        }
        let mut forecasts: HashMap<_, _> = (starts.into_iter())
            .map(|(job, start)| {
                (
                    job,
                    Forecast {
                        obstacle: None,
                        start: Some(start),
                    },
                )
            })
            .collect();
        for (job, obstacle) in obstacles {
            let unknown = Forecast {
                obstacle: None,
                start: None,
            };
            forecasts.entry(job).or_insert(unknown).obstacle = Some(obstacle);
        }
        forecasts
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
                starts.insert(job.id, Time(clock.0 + (work / cpus as f64) as i64));
                work += if job.limit < NEVER.0 {
                    job.cpus as f64 * job.limit as f64
                } else {
                    0.0
                };
            }
        }
    }
}
