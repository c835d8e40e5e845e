//! The jobs that have not ended, the nodes, and the policy's view of both. Nothing here waits.

use std::collections::BTreeMap;

use gangway_wire::job::{Attempt, End, Ending, JobId, JobInfo, Progress, Run};
use gangway_wire::native::Gpus;
use gangway_wire::protocol::{NodeInfo, NodeOffer};
use gangway_wire::spec::{JobSpec, Resources};
use gangway_wire::units::Time;
use quinn::{Connection, RecvStream};
use tokio::sync::watch;

use super::StoreError;
use super::gang::Seat;
use super::output::Viewer;
use crate::policy::{Capacity, Event, Forecast, Misfit, NodeId, Obstacle, Policy};
use crate::store::JobRecord;

pub(super) struct Queue {
    policy: Box<dyn Policy>,
    jobs: BTreeMap<JobId, Job>,
    /// Indexed by [`NodeId`].
    nodes: Vec<Node>,
    open: bool,
}

struct Node {
    offer: NodeOffer,
    connection: Connection,
}

struct Job {
    record: JobRecord,
    stage: Stage,
    attempts: u32,
    /// Lent to the attempt while there is one.
    foreground: Option<Foreground>,
    ended: watch::Sender<Option<Result<JobInfo, StoreError>>>,
}

enum Stage {
    Waiting,
    /// An attempt has the job, and will end or requeue it. `stop` asks it to end.
    Launched {
        stop: watch::Sender<Option<Ending>>,
    },
    /// Its end is on the way to the disk.
    Ending,
}

/// The two ends of a `gangway run`.
pub(super) struct Foreground {
    pub viewer: Viewer,
    pub input: RecvStream,
}

/// An attempt to run a job on the nodes that the policy chose.
pub(super) struct Launch {
    pub job: JobId,
    pub attempt: Attempt,
    pub spec: JobSpec,
    pub seats: Vec<Seat>,
    pub stop: watch::Receiver<Option<Ending>>,
    pub foreground: Option<Foreground>,
}

pub(super) struct EndWatch(watch::Receiver<Option<Result<JobInfo, StoreError>>>);

impl EndWatch {
    /// Waits until the job's end is on disk.
    pub async fn recorded(mut self) -> Result<JobInfo, StoreError> {
        let ended = self.0.wait_for(Option::is_some).await.ok();
        ended
            .and_then(|ended| ended.clone())
            .unwrap_or(Err(StoreError::Unavailable))
    }
}

impl Queue {
    pub fn new(policy: Box<dyn Policy>) -> Self {
        Self {
            policy,
            jobs: BTreeMap::new(),
            nodes: Vec::new(),
            open: false,
        }
    }

    pub fn open(&mut self) {
        self.open = true;
    }

    /// Starts no more jobs, and gives those that hold nodes or a client.
    pub fn close(&mut self) -> Vec<JobId> {
        self.open = false;
        let busy = |job: &&Job| job.record.foreground || !matches!(job.stage, Stage::Waiting);
        self.jobs
            .values()
            .filter(busy)
            .map(|job| job.record.id)
            .collect()
    }

    fn tell_policy(&mut self, event: Event) {
        self.policy.handle(Time::now(), event);
    }

    pub fn on_node_joined(&mut self, offer: NodeOffer, connection: Connection) -> NodeId {
        let capacity = Capacity {
            cpus: offer.cpus,
            memory: offer.memory,
            gpus: offer.gpu_count(),
            devices: offer.device_set(),
            kernels: offer.kernels,
        };
        let known = self
            .nodes
            .iter()
            .position(|node| node.offer.name == offer.name);
        let node = NodeId(known.unwrap_or(self.nodes.len()));
        let joined = Node { offer, connection };
        match known {
            Some(index) => {
                let former = std::mem::replace(&mut self.nodes[index], joined);
                former
                    .connection
                    .close(0u32.into(), b"the node joined again");
            }
            None => self.nodes.push(joined),
        }
        self.tell_policy(Event::NodeUp { node, capacity });
        node
    }

    /// The node's gangs notice by themselves, as their streams break.
    pub fn on_node_lost(&mut self, node: NodeId, connection: &Connection) {
        if self.nodes[node.0].connection.stable_id() == connection.stable_id() {
            self.tell_policy(Event::NodeDown { node });
        }
    }

    pub fn on_submitted(&mut self, record: JobRecord, foreground: Option<Foreground>) {
        let (job, resources) = (record.id, record.spec.resources);
        let ended = watch::Sender::new(None);
        self.jobs.insert(
            job,
            Job {
                record,
                stage: Stage::Waiting,
                attempts: 0,
                foreground,
                ended,
            },
        );
        self.tell_policy(Event::Queued { job, resources });
    }

    pub fn on_started(&mut self, id: JobId, run: Run) {
        if let Some(job) = self.jobs.get_mut(&id) {
            job.record.progress = Progress::Running(run);
            self.tell_policy(Event::Started { job: id });
        }
    }

    /// Puts back a job whose gang did not start, unless it was asked to stop meanwhile.
    pub fn on_attempt_failed(&mut self, launch: Launch) -> Result<(), Ending> {
        if let Some(ending) = launch.stop.borrow().clone() {
            return Err(ending);
        }
        if let Some(job) = self.jobs.get_mut(&launch.job) {
            (job.stage, job.foreground) = (Stage::Waiting, launch.foreground);
            self.tell_policy(Event::Queued {
                job: launch.job,
                resources: launch.spec.resources,
            });
        }
        Ok(())
    }

    /// Gives `ending` back if no attempt has the job, so that the caller must record it.
    pub fn on_stop(&mut self, id: JobId, ending: Ending) -> Option<Ending> {
        let job = self.jobs.get_mut(&id)?;
        match &job.stage {
            Stage::Waiting => {
                job.stage = Stage::Ending;
                self.tell_policy(Event::Ended { job: id });
                return Some(ending);
            }
            Stage::Launched { stop } => stop.send_modify(|first| _ = first.get_or_insert(ending)),
            Stage::Ending => {}
        }
        None
    }

    pub fn on_ended(&mut self, id: JobId, end: End, recorded: Result<(), StoreError>) {
        self.tell_policy(Event::Ended { job: id });
        let Some(mut job) = self.jobs.remove(&id) else {
            return;
        };
        job.record.end(end);
        job.ended
            .send_replace(Some(recorded.clone().map(|()| job.record.info())));
        if recorded.is_err() {
            // The disk would say that it still waits or runs.
            (job.stage, job.foreground) = (Stage::Ending, None);
            self.jobs.insert(id, job);
        }
    }

    pub fn poll_launch(&mut self) -> Option<Launch> {
        if !self.open {
            return None;
        }
        let allocation = self.policy.poll_allocation(Time::now())?;
        let job = self.jobs.get_mut(&allocation.job)?;
        let (stop, stop_watch) = watch::channel(None);
        job.stage = Stage::Launched { stop };
        job.attempts += 1;
        let seat = |(node, ranks): (NodeId, u32)| {
            let Node { offer, connection } = &self.nodes[node.0];
            Seat {
                name: offer.name.clone(),
                connection: connection.clone(),
                ranks,
            }
        };
        Some(Launch {
            job: allocation.job,
            attempt: Attempt(job.attempts),
            spec: job.record.spec.clone(),
            seats: allocation.seats.into_iter().map(seat).collect(),
            stop: stop_watch,
            foreground: job.foreground.take(),
        })
    }

    pub fn admit(&self, resources: &Resources) -> Result<(), Misfit> {
        self.policy.admit(resources)
    }

    pub fn watch_end(&self, id: JobId) -> Option<EndWatch> {
        Some(EndWatch(self.jobs.get(&id)?.ended.subscribe()))
    }

    pub fn job(&self, id: JobId) -> Option<JobInfo> {
        self.job_if_waiting(id)
            .or_else(|| Some(self.jobs.get(&id)?.describe(None)))
    }

    pub fn job_if_waiting(&self, id: JobId) -> Option<JobInfo> {
        let job = self
            .jobs
            .get(&id)
            .filter(|job| matches!(job.stage, Stage::Waiting))?;
        Some(job.describe(self.policy.forecast(Time::now()).get(&id)))
    }

    pub fn unfinished_jobs(&self) -> Vec<JobInfo> {
        let forecasts = self.policy.forecast(Time::now());
        let unfinished = self
            .jobs
            .values()
            .filter(|job| job.record.progress.end().is_none());
        unfinished
            .map(|job| job.describe(forecasts.get(&job.record.id)))
            .collect()
    }

    pub fn nodes(&self) -> Vec<NodeInfo> {
        let describe = |(index, node): (usize, &Node)| {
            let load = self.policy.load(NodeId(index));
            NodeInfo {
                offer: node.offer.clone(),
                up: node.connection.close_reason().is_none(),
                cpus_used: load.used.cpus,
                memory_reserved: load.used.memory,
                gpus_used: load.used.gpus,
                jobs: load.jobs,
            }
        };
        self.nodes.iter().enumerate().map(describe).collect()
    }
}

impl Job {
    fn describe(&self, forecast: Option<&Forecast>) -> JobInfo {
        let mut info = self.record.info();
        if let Progress::Waiting {
            reason,
            expected_start,
        } = &mut info.progress
        {
            *expected_start = forecast.map_or(Some(Time::now()), |forecast| forecast.start);
            *reason = match (&self.stage, forecast.map(|forecast| forecast.obstacle)) {
                (Stage::Ending, _) => "Ending: it will not start".into(),
                (_, None) => "Starting: its nodes are getting ready".into(),
                (_, Some(Obstacle::Resources { held_by })) => {
                    let wanted = match info.resources.gpus {
                        Gpus::None => "CPUs or memory",
                        _ => "GPUs, CPUs or memory",
                    };
                    format!("Resources: needs {wanted} that job {held_by} holds")
                }
                (_, Some(Obstacle::Priority { behind })) => {
                    format!("Priority: job {behind} comes first")
                }
                (_, Some(Obstacle::NodesDown)) => {
                    "NodesDown: it needs nodes that are down, or no longer in the cluster".into()
                }
            };
        }
        info
    }
}
