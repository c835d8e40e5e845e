//! The jobs that have not ended, the nodes, and the policy's view of both. Nothing here waits.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{Attempt, Ending, JobId, JobInfo, Progress, StepId};
use gangway_wire::native::Gpus;
use gangway_wire::node::{NodeInfo, NodeOffer};
use gangway_wire::protocol::StepKey;
use gangway_wire::spec::Resources;
use gangway_wire::units::Time;
use quinn::Connection;
use tokio::sync::watch;
use tokio::time::Instant;

use super::roster::{Line, Node, Roster};
use crate::policy::{Event, Forecast, Misfit, Obstacle, Policy};
use crate::store::JobRecord;

pub(super) struct Queue {
    policy: Box<dyn Policy>,
    jobs: BTreeMap<JobId, Job>,
    pub roster: Roster,
    open: bool,
}

struct Job {
    record: JobRecord,
    stage: Stage,
    attempts: u32,
    /// Changes when the job starts or is requeued, and holds its end once that is on disk.
    news: watch::Sender<Option<JobInfo>>,
    /// The owner's commands that follow it.
    followers: watch::Sender<usize>,
}

enum Stage {
    /// The policy does not know of it yet, for this reason.
    Gated(String),
    Waiting,
    /// An attempt has the job, and will end or requeue it. `stop` asks it to end.
    Launched {
        key: StepKey,
        nodes: Vec<String>,
        needs: Arc<Needs>,
        stop: watch::Sender<Option<Ending>>,
    },
    /// Its end is on the way to the disk.
    Ending,
}

/// The blobs that an attempt's nodes may fetch.
pub(super) struct Needs {
    pub owner: String,
    pub blobs: OnceLock<HashSet<BlobHash>>,
}

impl Needs {
    pub fn includes(&self, hash: BlobHash) -> bool {
        self.blobs.get().is_some_and(|blobs| blobs.contains(&hash))
    }
}

/// An attempt to run a job on the nodes that the policy chose. It has started if its record says so.
pub(super) struct Launch {
    pub key: StepKey,
    pub record: JobRecord,
    /// Each node with its number of ranks.
    pub seats: Vec<(Line, u32)>,
    pub needs: Arc<Needs>,
    pub stop: watch::Receiver<Option<Ending>>,
}

impl Queue {
    pub fn new(policy: Box<dyn Policy>) -> Self {
        Self {
            policy,
            jobs: BTreeMap::new(),
            roster: Roster::default(),
            open: false,
        }
    }

    /// Lets jobs start.
    pub fn open(&mut self) {
        self.open = true;
    }

    fn tell_policy(&mut self, event: Event) {
        self.policy.handle(Time::now(), event);
    }

    /// Says whether there is such a node.
    pub fn change_node(&mut self, name: &str, change: impl FnOnce(&mut Node)) -> bool {
        let Some((id, node)) = self.roster.find(name) else {
            return false;
        };
        change(node);
        let event = node.event(id);
        self.tell_policy(event);
        true
    }

    pub fn on_node_joined(&mut self, offer: NodeOffer, connection: Connection) {
        let name = offer.name.clone();
        self.roster.note(offer, Instant::now());
        self.change_node(&name, |node| node.arrive(connection));
    }

    /// The node's gangs notice by themselves, through their lines to it.
    pub fn on_node_away(&mut self, name: &str, connection: Option<&Connection>, lost_at: Instant) {
        self.change_node(name, |node| node.leave(connection, lost_at));
    }

    pub fn on_node_removed(&mut self, name: &str) {
        if let Some(node) = self.roster.remove(name) {
            self.tell_policy(Event::NodeRemoved { node });
        }
    }

    /// Takes in a job that is new, or that the last controller left. It is gated until it is released.
    pub fn add(&mut self, record: JobRecord) {
        let runs = record
            .state
            .earlier
            .iter()
            .chain(record.state.progress.run());
        let job = Job {
            attempts: runs.map(|run| run.attempt.0).max().unwrap_or(0),
            record,
            stage: Stage::Gated("None: it has just been queued".into()),
            news: watch::Sender::new(None),
            followers: watch::Sender::new(0),
        };
        self.jobs.insert(job.record.id, job);
    }

    /// With no `reason` left to wait for, a gated job goes to the policy.
    pub fn on_gate(&mut self, id: JobId, reason: Option<String>) {
        let Some(job) = self
            .jobs
            .get_mut(&id)
            .filter(|job| matches!(job.stage, Stage::Gated(_)))
        else {
            return;
        };
        let (released, resources) = (reason.is_none(), job.record.spec.resources);
        job.stage = reason.map_or(Stage::Waiting, Stage::Gated);
        if released {
            self.tell_policy(Event::Queued { job: id, resources });
        }
    }

    /// Takes up a job that was running when the last controller stopped.
    pub fn resume(&mut self, id: JobId) -> Option<Launch> {
        let record = &self.jobs.get(&id)?.record;
        let (key, run, gang) = (
            record.key()?,
            record.state.progress.run()?,
            record.state.gang.as_ref()?,
        );
        let seats: Vec<_> = run
            .nodes
            .iter()
            .cloned()
            .zip(gang.ranks.iter().copied())
            .collect();
        let (resources, since) = (record.spec.resources, run.started_at);
        let known = |(name, ranks): &(String, u32)| Some((self.roster.find(name)?.0, *ranks));
        let event = Event::Resumed {
            job: id,
            resources,
            seats: seats.iter().filter_map(known).collect(),
            since,
        };
        self.tell_policy(event);
        let seats = seats
            .iter()
            .map(|(name, ranks)| (self.roster.line(name), *ranks));
        self.launch(key, seats.collect())
    }

    pub fn poll_launch(&mut self) -> Option<Launch> {
        let allocation = self
            .open
            .then(|| self.policy.poll_allocation(Time::now()))??;
        let job = self.jobs.get_mut(&allocation.job)?;
        job.attempts += 1;
        let key = StepKey {
            job: allocation.job,
            attempt: Attempt(job.attempts),
            step: StepId(0),
        };
        let seat = |(node, ranks)| Some((self.roster.get(node)?.line(), ranks));
        let seats = allocation
            .seats
            .into_iter()
            .map(seat)
            .collect::<Option<_>>()?;
        self.launch(key, seats)
    }

    fn launch(&mut self, key: StepKey, seats: Vec<(Line, u32)>) -> Option<Launch> {
        let job = self.jobs.get_mut(&key.job)?;
        let (stop, stop_watch) = watch::channel(None);
        let needs = Arc::new(Needs {
            owner: job.record.owner.clone(),
            blobs: OnceLock::new(),
        });
        job.stage = Stage::Launched {
            key,
            nodes: seats.iter().map(|(line, _)| line.name.clone()).collect(),
            needs: Arc::clone(&needs),
            stop,
        };
        Some(Launch {
            key,
            record: job.record.clone(),
            seats,
            needs,
            stop: stop_watch,
        })
    }

    pub fn on_started(&mut self, record: JobRecord) {
        let id = record.id;
        if let Some(job) = self.jobs.get_mut(&id) {
            job.record = record;
            job.news.send_replace(None);
            self.tell_policy(Event::Started { job: id });
        }
    }

    /// Puts back a job whose attempt is over, as gated, unless it was asked to stop meanwhile.
    pub fn on_requeued(&mut self, record: JobRecord) -> Result<(), Ending> {
        let id = record.id;
        let Some(job) = self.jobs.get_mut(&id) else {
            return Ok(());
        };
        if let Stage::Launched { stop, .. } = &job.stage
            && let Some(ending) = stop.borrow().clone()
        {
            return Err(ending);
        }
        (job.record, job.stage) = (record, Stage::Gated("Requeued: it lost a node".into()));
        job.news.send_replace(None);
        self.tell_policy(Event::Ended { job: id });
        Ok(())
    }

    /// Gives the record back if no attempt has the job, so that the caller must end it.
    pub fn on_stop(&mut self, id: JobId, ending: &Ending) -> Option<JobRecord> {
        let job = self.jobs.get_mut(&id)?;
        match &job.stage {
            Stage::Gated(_) | Stage::Waiting => {
                job.stage = Stage::Ending;
                let record = job.record.clone();
                self.tell_policy(Event::Ended { job: id });
                return Some(record);
            }
            Stage::Launched { stop, .. } => {
                stop.send_modify(|first| _ = first.get_or_insert_with(|| ending.clone()))
            }
            Stage::Ending => {}
        }
        None
    }

    pub fn on_ended(&mut self, record: &JobRecord) {
        self.tell_policy(Event::Ended { job: record.id });
        if let Some(job) = self.jobs.remove(&record.id) {
            job.news.send_replace(Some(record.info()));
        }
    }

    pub fn admit(&self, resources: &Resources) -> Result<(), Misfit> {
        self.policy.admit(resources)
    }

    /// What `node` may fetch for this share, if the share still counts.
    pub fn needs_of(&self, share: StepKey, node: &str) -> Option<Arc<Needs>> {
        match &self.jobs.get(&share.job)?.stage {
            Stage::Launched {
                key, nodes, needs, ..
            } if *key == share && nodes.iter().any(|it| it == node) => Some(Arc::clone(needs)),
            _ => None,
        }
    }

    pub fn news(&self, id: JobId) -> Option<watch::Receiver<Option<JobInfo>>> {
        Some(self.jobs.get(&id)?.news.subscribe())
    }

    pub fn followers(&self, id: JobId) -> Option<watch::Sender<usize>> {
        Some(self.jobs.get(&id)?.followers.clone())
    }

    pub fn record(&self, id: JobId) -> Option<&JobRecord> {
        Some(&self.jobs.get(&id)?.record)
    }

    pub fn records(&self) -> impl Iterator<Item = &JobRecord> {
        self.jobs.values().map(|job| &job.record)
    }

    /// Whether the job has nodes, and they are getting ready.
    pub fn is_starting(&self, id: JobId) -> bool {
        let starting =
            |job: &Job| matches!(job.stage, Stage::Launched { .. }) && job.record.key().is_none();
        self.jobs.get(&id).is_some_and(starting)
    }

    pub fn job(&self, id: JobId) -> Option<JobInfo> {
        let job = self.jobs.get(&id)?;
        let forecasts =
            matches!(job.stage, Stage::Waiting).then(|| self.policy.forecast(Time::now()));
        Some(job.describe(forecasts.as_ref().and_then(|all| all.get(&id))))
    }

    pub fn unfinished_jobs(&self) -> Vec<JobInfo> {
        let forecasts = self.policy.forecast(Time::now());
        let describe = |job: &Job| job.describe(forecasts.get(&job.record.id));
        self.jobs.values().map(describe).collect()
    }

    pub fn nodes(&self) -> Vec<NodeInfo> {
        let describe = |(id, node): (_, &Node)| {
            let load = self.policy.load(id);
            NodeInfo {
                offer: node.offer.clone(),
                up: node.is_up(),
                drained: node.drained.clone(),
                cpus_used: load.used.cpus,
                memory_reserved: load.used.memory,
                gpus_used: load.used.gpus,
                jobs: load.jobs,
            }
        };
        self.roster.iter().map(describe).collect()
    }
}

impl Job {
    fn describe(&self, forecast: Option<&Forecast>) -> JobInfo {
        let mut info = self.record.info();
        let Progress::Waiting {
            reason,
            expected_start,
        } = &mut info.progress
        else {
            return info;
        };
        (*reason, *expected_start) = match (&self.stage, forecast) {
            (Stage::Gated(reason), _) => (reason.clone(), None),
            (Stage::Ending, _) => ("Ending: it will not start".into(), None),
            (_, None) => (
                "Starting: its nodes are getting ready".into(),
                Some(Time::now()),
            ),
            (_, Some(forecast)) => (explain(forecast.obstacle, &info.resources), forecast.start),
        };
        info
    }
}

fn explain(obstacle: Obstacle, resources: &Resources) -> String {
    match obstacle {
        Obstacle::Resources { held_by } => {
            let wanted = match resources.gpus {
                Gpus::None => "CPUs or memory",
                _ => "GPUs, CPUs or memory",
            };
            format!("Resources: needs {wanted} that job {held_by} holds")
        }
        Obstacle::Priority { behind } => format!("Priority: job {behind} comes first"),
        Obstacle::NodesDown => "NodesDown: it needs nodes that are down, drained or removed".into(),
    }
}
