//! A job as a user names it: by its id, or as `ARRAY_INDEX`.

use std::fmt;
use std::process::ExitCode;
use std::str::FromStr;

use gangway_client::{Client, ClientError};
use gangway_wire::job::{JobId, JobInfo, PBS_SUFFIX, exit};

use crate::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobName {
    Job(JobId),
    Task { array: JobId, index: u32 },
}

impl FromStr for JobName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = (text.strip_suffix(PBS_SUFFIX)).map_or(text, |id| id.trim_end_matches("[]"));
        let name = match text.split_once('_') {
            None => text.parse().map(Self::Job),
            Some((array, index)) => (array.parse())
                .and_then(|array| index.parse().map(|index| Self::Task { array, index })),
        };
        name.map_err(|_| "expected a job's id, or an array's id and an index, as in 5_3")
    }
}

impl fmt::Display for JobName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(id) => id.fmt(f),
            Self::Task { array, index } => write!(f, "{array}_{index}"),
        }
    }
}

impl JobName {
    pub fn of(job: &JobInfo) -> Self {
        (job.task).map_or(Self::Job(job.id), |(array, index)| Self::Task {
            array,
            index,
        })
    }

    /// Refuses a task that is not a job of its own.
    pub async fn id(self, client: &Client) -> Result<JobId, ClientError> {
        let (array, index) = match self {
            Self::Job(id) => return Ok(id),
            Self::Task { array, index } => (array, index),
        };
        // First, so that a task that is issued meanwhile is not taken for one that has expired.
        let whole = client.status(array).await?;
        if let Some(task) = client.task(array, index).await? {
            return Ok(task.id);
        }
        let info = whole.array.ok_or_else(ClientError::out_of_turn)?;
        let turn = info.tasks.indices().position(|it| it == index);
        Err(ClientError::Refused(match turn {
            None => format!(
                "array {array} has no task {index}; its tasks are {}",
                info.tasks
            ),
            Some(turn) if turn < info.issued as usize => {
                format!("the record of task {self} has expired")
            }
            Some(_) if whole.progress.end().is_some() => {
                format!("task {self} never ran, because array {array} ended before its turn")
            }
            Some(_) => format!(
                "task {self} has not been issued yet, so it is not a job of its own; \
                 name the whole array, {array}, or try again once `gangway queue` lists the task"
            ),
        }))
    }
}

/// Acts on every job that it can, in the order of their ids, and reports each refusal.
pub async fn for_each(
    client: &Client,
    names: &[JobName],
    order: Order,
    act: impl AsyncFn(JobId) -> Result<(), ClientError>,
) -> anyhow::Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    let mut go_on = |outcome| match outcome {
        Err(ClientError::Refused(reason)) => {
            terminal::say(reason);
            code = exit::REFUSED.into();
            Ok(())
        }
        other => other,
    };
    let mut ids = Vec::new();
    for name in names {
        go_on(name.id(client).await.map(|id| ids.push(id)))?;
    }
    ids.sort_unstable();
    if order == Order::YoungestFirst {
        ids.reverse();
    }
    for id in ids {
        go_on(act(id).await)?;
    }
    Ok(code)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    /// For taking jobs out of the way, where the oldest would make room for the next.
    YoungestFirst,
}
