//! What is measured. docs/operating.md lists it.

use std::collections::BTreeMap;
use std::time::Duration;

use gangway_client::Client;
use gangway_wire::job::{JobInfo, JobState, Progress};
use gangway_wire::node::{NodeInfo, PartitionInfo};
use gangway_wire::units::Time;

use super::exposition::Exposition;
use crate::failure::Result;

const LATELY: Duration = Duration::from_secs(300);
const MAX_ENDED: u32 = 10_000;

/// A name, its help, and how to read it off a node.
type NodeGauge = (&'static str, &'static str, fn(&NodeInfo) -> f64);

const NODE_GAUGES: [NodeGauge; 7] = [
    ("node_up", "1 if the node is connected.", |node| {
        u8::from(node.up).into()
    }),
    ("node_cpus", "CPUs that the node offers.", |node| {
        node.offer.cpus.into()
    }),
    ("node_cpus_used", "CPUs that jobs hold.", |node| {
        node.cpus_used.into()
    }),
    ("node_memory_bytes", "Memory that it offers.", |node| {
        node.offer.memory.0 as f64
    }),
    (
        "node_memory_reserved_bytes",
        "Memory that jobs hold.",
        |node| node.memory_reserved.0 as f64,
    ),
    ("node_gpus", "GPUs that the node offers.", |node| {
        node.offer.gpu_count().into()
    }),
    ("node_gpus_used", "GPUs that jobs hold.", |node| {
        node.gpus_used.into()
    }),
];

pub async fn measure(client: &Client) -> Result<String> {
    let now = Time::now();
    let (nodes, partitions, queue, ended) = tokio::try_join!(
        client.nodes(),
        client.partitions(),
        client.queue(),
        client.history(None, Some(now.before(LATELY)), MAX_ENDED),
    )?;
    let mut text = Exposition::default();
    of_nodes(&mut text, &nodes);
    of_queue(&mut text, &partitions, &queue, now);
    of_ended(&mut text, &partitions, &ended);
    Ok(text.0)
}

fn of_nodes(text: &mut Exposition, nodes: &[NodeInfo]) {
    let states = ["IDLE", "MIXED", "ALLOCATED", "DRAINING", "DRAINED", "DOWN"];
    let count = |state| nodes.iter().filter(|node| node.state() == state).count();
    let counts = states.map(|state| ([state], count(state) as f64));
    text.gauge("nodes", "Nodes in each state.", ["state"], counts);
    for (name, help, read) in NODE_GAUGES {
        let samples = nodes.iter().map(|node| ([&node.offer.name], read(node)));
        text.gauge(name, help, ["node"], samples);
    }
    let drained =
        (nodes.iter()).filter_map(|node| Some(([&node.offer.name, node.drained.as_ref()?], 1.0)));
    let help = "1 for a node that takes no new jobs.";
    text.gauge("node_drained", help, ["node", "reason"], drained);
}

/// A sum for each partition and each kind of something.
struct Sums(BTreeMap<[String; 2], f64>);

impl Sums {
    /// A series that is missing at zero would be a gap in a graph.
    fn zeros(partitions: &[PartitionInfo], states: &[JobState]) -> Self {
        let keys = (partitions.iter())
            .flat_map(|it| (states.iter()).map(|state| [it.name.clone(), state.to_string()]));
        Self(keys.map(|key| (key, 0.0)).collect())
    }

    fn add(&mut self, job: &JobInfo, kind: impl ToString, amount: f64) {
        let key = [job.partition.clone(), kind.to_string()];
        *self.0.entry(key).or_default() += amount;
    }
}

fn of_queue(text: &mut Exposition, partitions: &[PartitionInfo], queue: &[JobInfo], now: Time) {
    let zeros = || Sums::zeros(partitions, &[JobState::Pending, JobState::Running]);
    let (mut jobs, mut cpus, mut reasons) = (zeros(), zeros(), Sums::zeros(partitions, &[]));
    let mut longest: BTreeMap<_, f64> = partitions.iter().map(|it| ([&it.name], 0.0)).collect();
    for job in queue {
        // An array stands for the tasks that are not jobs of their own yet.
        let (state, count) = match &job.array {
            Some(it) => (
                JobState::Pending,
                it.tasks.count().saturating_sub(it.issued),
            ),
            None => (job.progress.state(), 1),
        };
        let count = f64::from(count);
        jobs.add(job, state, count);
        cpus.add(job, state, count * job.resources.cpus() as f64);
        if state == JobState::Pending && count > 0.0 {
            let own = match &job.progress {
                Progress::Waiting { reason, .. } => reason.split(':').next().unwrap_or_default(),
                _ => "",
            };
            let reason = match &job.array {
                // These stand behind the tasks that have been issued.
                Some(it) if it.issued > 0 && !own.starts_with("JobHeld") => it
                    .tasks
                    .throttle
                    .map_or("Priority", |_| "JobArrayTaskLimit"),
                _ => own,
            };
            reasons.add(job, reason, count);
            let wait = longest.entry([&job.partition]).or_default();
            *wait = wait.max(now.since(job.submitted_at).as_secs_f64());
        }
    }
    let labels = ["partition", "state"];
    text.gauge("jobs", "Jobs that wait or run.", labels, jobs.0);
    text.gauge("job_cpus", "CPUs that those ask for.", labels, cpus.0);
    let help = "Jobs that wait, by their reason.";
    text.gauge("jobs_waiting", help, ["partition", "reason"], reasons.0);
    let help = "Time since the oldest waiting job was submitted.";
    text.gauge("longest_wait_seconds", help, ["partition"], longest);
}

fn of_ended(text: &mut Exposition, partitions: &[PartitionInfo], ended: &[JobInfo]) {
    use JobState::{Cancelled, Completed, Failed, NodeFail, Timeout};
    let states = [Completed, Failed, Cancelled, Timeout, NodeFail];
    let mut jobs = Sums::zeros(partitions, &states);
    for job in ended {
        let unissued = (job.array.as_ref()).map(|it| it.tasks.count().saturating_sub(it.issued));
        match unissued {
            Some(count) => jobs.add(job, Cancelled, count.into()),
            None => jobs.add(job, job.progress.state(), 1.0),
        }
    }
    let help = "Jobs that ended in the last five minutes.";
    text.gauge("jobs_ended_lately", help, ["partition", "state"], jobs.0);
}
