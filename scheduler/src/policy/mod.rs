//! Decides which job runs where and when. Events and the time go in, and decisions come out.
//!
//! | Module | Holds |
//! |---|---|
//! | `event` | what goes in, and what comes out |
//! | `settings` | what an administrator decides |
//! | `machines`, `amount` | the nodes, and what is free on each over time |
//! | `shape`, `placement`, `admission` | which nodes suit a job; choosing among them; refusing what can never run |
//! | `ledger` | queues and users: what they hold, have used, and are likely to use |
//! | `limits` | the caps on users, queues and partitions |
//! | `order` | the waiting jobs, best first |
//! | `pass`, `reservation`, `preemption` | one look at the queue; when a blocked job can start; making room for it |
//! | `forecast` | when each waiting job should start, and what is in its way |

mod admission;
mod amount;
mod event;
mod forecast;
mod ledger;
mod limits;
mod machines;
mod order;
mod pass;
mod placement;
mod preemption;
mod reservation;
mod settings;
mod shape;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::job::JobId;
use gangway_wire::units::Time;
use gangway_wire::wishes::Wishes;

pub use self::admission::Misfit;
pub use self::amount::Amount;
pub use self::event::{Decision, Event, Request};
pub use self::forecast::{Forecast, Obstacle};
use self::ledger::{Ledger, Payer};
pub use self::machines::Load;
use self::machines::Machines;
use self::order::Waiting;
use self::placement::Seat;
use self::preemption::Preemptor;
pub use self::settings::{Order, Partition, Queue, Settings, UserLimits, Weights};
use self::shape::{Shape, ShapeId, Shapes};

/// The deadline of a job with no time limit. Adding two of them does not overflow.
const NEVER: Time = Time(i64::MAX / 4);

/// Names a node for as long as the controller runs. Ids count up from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

/// What the policy keeps of a request.
#[derive(Clone, Copy, Debug)]
struct Job {
    id: JobId,
    shape: ShapeId,
    payer: Payer,
    priority: i32,
    cpus: i64,
    /// In milliseconds.
    limit: i64,
    submitted_at: Time,
    requeueable: bool,
    was_preempted: bool,
}

#[derive(Clone, Debug)]
struct Running {
    job: Job,
    seats: Arc<[Seat]>,
    /// Those of its seats. An exclusive job holds more than it asked for.
    cpus: i64,
    since: Time,
    deadline: Time,
    has_started: bool,
    /// It is being preempted.
    doomed: bool,
}

/// A clone can be played forward without disturbing the original.
#[derive(Clone)]
pub struct Policy {
    settings: Arc<Settings>,
    machines: Machines,
    shapes: Shapes,
    ledger: Ledger,
    waiting: Waiting,
    running: HashMap<JobId, Running>,
    /// The seats of the running jobs, in the order in which their time runs out.
    deadlines: BTreeMap<(Time, JobId), Arc<[Seat]>>,
    /// How many jobs run in each partition.
    partition_jobs: Vec<u32>,
    /// The jobs that the last pass made reservations for, with their starts.
    reservations: Vec<(JobId, Time)>,
    /// Waiting jobs for which others were preempted. They go before all else.
    preemptors: Vec<Preemptor>,
    decisions: VecDeque<Decision>,
    /// Whether anything has changed since the last pass.
    stale: bool,
}

impl Policy {
    pub fn new(mut settings: Settings) -> Self {
        if settings.partitions.is_empty() {
            let name = "all".into();
            settings.partitions.push(Partition {
                name,
                ..Partition::default()
            });
        }
        Self {
            machines: Machines::default(),
            shapes: Shapes::default(),
            ledger: Ledger::new(&settings),
            waiting: Waiting::new(&settings),
            running: HashMap::new(),
            deadlines: BTreeMap::new(),
            partition_jobs: vec![0; settings.partitions.len()],
            reservations: Vec::new(),
            preemptors: Vec::new(),
            decisions: VecDeque::new(),
            stale: false,
            settings: Arc::new(settings),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn handle(&mut self, now: Time, event: Event) {
        self.ledger.advance(now);
        // A start frees nothing, but only a job that has started can be preempted.
        self.stale |= self.settings.preempt || !matches!(event, Event::Started { .. });
        match event {
            Event::Node { node, offer, open } => self.machines.update(node, offer, open),
            Event::NodeRemoved { node } => self.machines.remove(node),
            Event::Bookings(bookings) => self.machines.book(bookings),
            Event::Queued { job, request } => {
                self.forget(now, job);
                let job = self.job(job, &request);
                self.waiting.insert(job);
            }
            Event::Resumed {
                job,
                request,
                seats,
                since,
            } => {
                let job = self.job(job, &request);
                let shape = self.shapes.get(job.shape);
                let seats = seats
                    .into_iter()
                    .map(|(node, ranks)| shape.seat(&self.machines, node, ranks));
                let seats: Arc<[Seat]> = seats.collect();
                self.machines.take(&seats, NEVER);
                self.occupy(since, job, seats);
                self.retime(job.id, |running| running.has_started = true);
            }
            Event::Past {
                request,
                ran,
                ended_at,
            } => {
                let payer = self
                    .ledger
                    .payer(request.owner, request.wishes.account.as_deref());
                self.ledger
                    .charge_past(payer, request.resources.cpus(), ran, ended_at);
                self.ledger.learn(
                    payer,
                    millis(Some(ran)),
                    millis(request.resources.walltime.limit()),
                );
            }
            Event::Started { job } => self.retime(job, |running| {
                (running.since, running.has_started) = (now, true)
            }),
            Event::Extended { job, limit } => {
                self.retime(job, |running| running.job.limit = millis(limit))
            }
            Event::Ended { job } => self.forget(now, job),
        }
    }

    /// The next thing to do. Call it after events, until it gives nothing, and again at [`Self::wake_at`].
    pub fn poll(&mut self, now: Time) -> Option<Decision> {
        self.stale |= self.machines.drop_bookings_before(now);
        if self.decisions.is_empty() && std::mem::take(&mut self.stale) {
            self.ledger.advance(now);
            self.pass(now, None);
        }
        self.decisions.pop_front()
    }

    /// When a job may become able to start with no event to say so.
    pub fn wake_at(&self) -> Option<Time> {
        self.machines.bookings().map(|booking| booking.end).min()
    }

    /// The jobs that hold reservations, with the latest that each will start if none goes ahead of it.
    pub fn reservations(&self) -> &[(JobId, Time)] {
        &self.reservations
    }

    /// For each node, by id.
    pub fn loads(&self) -> Vec<Load> {
        let mut loads = self.machines.loads();
        for (&(_, job), seats) in &self.deadlines {
            seats
                .iter()
                .for_each(|seat| loads[seat.node.0].jobs.push((job, seat.amount.cpus)));
        }
        loads.iter_mut().for_each(|load| load.jobs.sort_unstable());
        loads
    }

    /// A partition or a queue that the settings no longer have counts as the default one.
    fn job(&mut self, id: JobId, request: &Request) -> Job {
        let wishes = request.wishes;
        let partition = self.partition_of(wishes).unwrap_or(0);
        let payer = self.ledger.payer(request.owner, wishes.account.as_deref());
        let priorities = [
            wishes.priority,
            self.settings.partitions[partition].priority,
            self.ledger.priority(payer),
        ];
        let shape = self.shape(partition, self.ledger.account_of(payer), request);
        Job {
            id,
            shape: self.shapes.acquire(shape),
            payer,
            priority: priorities.into_iter().fold(0, i32::saturating_add),
            cpus: request.resources.cpus().min(i64::MAX as u64) as i64,
            limit: millis(request.resources.walltime.limit()),
            submitted_at: request.submitted_at,
            requeueable: request.requeueable,
            was_preempted: request.was_preempted,
        }
    }

    fn shape(&self, partition: usize, account: usize, request: &Request) -> Shape {
        let queues = self.ledger.accounts[account].path.iter();
        let caps = queues.filter_map(|&it| self.ledger.accounts[it].queue.max_cpus);
        let max_cpus = caps.chain(self.settings.user_limits.max_running_cpus).min();
        Shape::of(&self.settings, partition, max_cpus, request)
    }

    fn partition_of(&self, wishes: &Wishes) -> Option<usize> {
        let is_named = |it: &Partition| {
            wishes
                .partition
                .as_ref()
                .is_none_or(|name| *name == it.name)
        };
        self.settings.partitions.iter().position(is_named)
    }

    /// Books a job whose seats have been taken from the machines.
    fn occupy(&mut self, since: Time, job: Job, seats: Arc<[Seat]>) {
        let (cpus, deadline) = (Seat::cpus(&seats), job.end_from(since));
        self.ledger.hold(job.payer, cpus);
        self.partition_jobs[self.shapes.get(job.shape).partition] += 1;
        self.track(Running {
            job,
            seats,
            cpus,
            since,
            deadline,
            has_started: false,
            doomed: false,
        });
    }

    fn track(&mut self, running: Running) {
        self.deadlines.insert(
            (running.deadline, running.job.id),
            Arc::clone(&running.seats),
        );
        self.running.insert(running.job.id, running);
    }

    fn untrack(&mut self, id: JobId) -> Option<Running> {
        let running = self.running.remove(&id)?;
        self.deadlines.remove(&(running.deadline, id));
        Some(running)
    }

    fn retime(&mut self, id: JobId, change: impl FnOnce(&mut Running)) {
        if let Some(mut running) = self.untrack(id) {
            change(&mut running);
            running.deadline = if running.doomed {
                running.since
            } else {
                running.job.end_from(running.since)
            };
            self.track(running);
        }
    }

    fn forget(&mut self, now: Time, id: JobId) {
        self.preemptors.retain(|it| it.job != id);
        self.reservations.retain(|&(other, _)| other != id);
        if let Some(job) = self.waiting.remove(id) {
            self.shapes.release(job.shape);
        }
        let Some(Running {
            job,
            seats,
            cpus,
            since,
            has_started,
            doomed,
            ..
        }) = self.untrack(id)
        else {
            return;
        };
        self.machines.give_back(&seats);
        self.ledger.hold(job.payer, -cpus);
        if has_started && !doomed {
            self.ledger.learn(job.payer, now.0 - since.0, job.limit);
        }
        self.partition_jobs[self.shapes.get(job.shape).partition] -= 1;
        self.shapes.release(job.shape);
    }
}

impl Job {
    fn end_from(&self, start: Time) -> Time {
        Time(start.0 + self.limit).min(NEVER)
    }
}

fn millis(limit: Option<Duration>) -> i64 {
    limit.map_or(NEVER.0, |limit| {
        limit.as_millis().clamp(1, NEVER.0 as u128) as i64
    })
}
