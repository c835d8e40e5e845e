//! A job, as a row of the queue and as a page of its own.

use gangway_client::Client;
use gangway_wire::hostlist;
use gangway_wire::job::{InnerStep, JobId, JobInfo, JobKind, JobState};
use gangway_wire::member::Member;
use gangway_wire::text::escape;
use gangway_wire::units::Time;
use serde::Serialize;
use serde_json::{Value, json};

use super::{millis, viewer};
use crate::failure::Result;

/// A script may start any number of steps. The last ones are shown.
const MAX_STEPS: usize = 1000;

#[derive(Serialize)]
pub struct Row {
    id: JobId,
    /// As commands take it: `7`, or `5_3` for an array's task.
    label: String,
    name: String,
    owner: String,
    partition: String,
    state: String,
    cpus: u64,
    submitted: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<String>,
    /// The array whose task it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    array: Option<JobId>,
    /// If it is an array, which holds no CPUs itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<Tasks>,
}

#[derive(Serialize)]
struct Tasks {
    count: u32,
    unissued: u32,
}

impl Row {
    pub fn of(job: &JobInfo) -> Self {
        let run = job.progress.run();
        let nodes = run.map(|run| &run.nodes).filter(|nodes| !nodes.is_empty());
        Self {
            id: job.id,
            label: match job.task {
                Some((array, index)) => format!("{array}_{index}"),
                None => job.id.to_string(),
            },
            name: escape(&job.name),
            owner: job.owner.clone(),
            partition: job.partition.clone(),
            state: job.progress.state().to_string(),
            cpus: job.resources.cpus(),
            submitted: job.submitted_at,
            reason: job.progress.reason().as_deref().map(escape),
            limit: job.resources.walltime.limit().map(|it| it.as_millis()),
            expected: job.progress.expected_start(),
            started: run.map(|run| run.started_at),
            ended: job.progress.end().map(|end| end.at),
            nodes: nodes.map(|nodes| hostlist::compress(nodes)),
            array: job.task.map(|(array, _)| array),
            tasks: job.array.as_ref().map(|array| Tasks {
                count: array.tasks.count(),
                unissued: array.tasks.count().saturating_sub(array.issued),
            }),
        }
    }
}

pub async fn job(client: &Client, user: &Member, id: JobId) -> Result<Value> {
    let job = client.status(id).await?;
    let steps = match job.kind {
        JobKind::Program => Vec::new(),
        JobKind::Script | JobKind::Allocation => client.steps(id).await?,
    };
    let last_steps = steps.iter().skip(steps.len().saturating_sub(MAX_STEPS));
    let ending = job.progress.end().map(|end| &end.ending);
    let escaped = |texts: &[String]| texts.iter().map(|text| escape(text)).collect::<Value>();
    Ok(json!({
        "now": Time::now(),
        "user": viewer(user),
        "job": Row::of(&job),
        "ranks": job.resources.ranks,
        "account": escape(&job.account),
        "requeues": job.requeues,
        "exit_code": ending.map(|ending| ending.exit_code()),
        "particulars": escaped(&ending.map(|it| it.particulars()).unwrap_or_default()),
        "cpu_time": millis(job.usage.cpu),
        "peak_memory": job.usage.peak_memory,
        "steps": last_steps.map(step).collect::<Value>(),
        "details": job.details.as_ref().map(|details| json!({
            "args": escaped(&details.args),
            "notes": escaped(&details.notes),
            "unopened": escaped(&details.unopened),
            "results": details.results.map(|it| json!({ "files": it.files, "size": it.size })),
        })),
    }))
}

fn step(step: &InnerStep) -> Value {
    let end = step.end.as_ref();
    json!({
        "id": step.id,
        "number": step.number(),
        "name": escape(&step.name),
        "state": end.map_or(JobState::Running, |end| end.ending.state()).to_string(),
        "ranks": step.ranks,
        "nodes": hostlist::compress(&step.nodes),
        "started": step.started_at,
        "ended": end.map(|end| end.at),
    })
}
