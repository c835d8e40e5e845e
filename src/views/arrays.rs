//! What can be told of an array from its tasks.

use std::collections::BTreeMap;

use gangway_wire::job::{JobInfo, JobState};
use gangway_wire::units::Time;
use gangway_wire::wishes::Array;

use crate::job_name::JobName;

/// The tasks that are not jobs of their own yet.
pub fn unissued(array: &JobInfo) -> Option<Array> {
    let info = array.array.as_ref()?;
    info.tasks.after(info.issued)
}

/// What the next of those waits for, and when it should start. `queue` holds the tasks before it.
pub fn outlook(array: &JobInfo, queue: &[JobInfo]) -> (String, Option<Time>) {
    let is_its_own = |job: &&JobInfo| job.task.is_some_and(|(id, _)| id == array.id);
    let live: Vec<_> = queue.iter().filter(is_its_own).collect();
    if let Some(reason) = array.progress.reason()
        && (live.is_empty() || reason.starts_with("JobHeld"))
    {
        return (reason, array.progress.expected_start());
    }
    let throttle = array.array.as_ref().and_then(|info| info.tasks.throttle);
    if let Some(limit) = throttle.filter(|&limit| live.len() >= limit as usize) {
        let reason = format!(
            "JobArrayTaskLimit: array {} may run {limit} at once",
            array.id
        );
        return (reason, live.into_iter().filter_map(latest_end).min());
    }
    match live.iter().rfind(|task| task.progress.run().is_none()) {
        Some(last) => (
            format!("Priority: task {} comes first", JobName::of(last)),
            last.progress.expected_start(),
        ),
        None => (
            "None: its next tasks are being queued".into(),
            Some(Time::now()),
        ),
    }
}

fn latest_end(task: &JobInfo) -> Option<Time> {
    let started_at = task.progress.run().map(|run| run.started_at);
    let start = started_at.or(task.progress.expected_start())?;
    Some(start.after(task.resources.walltime.limit()?))
}

/// How many tasks are in each state. Those that were not issued wait, or went with the array.
pub fn counts(array: &JobInfo, tasks: &[JobInfo]) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    let mut add = |state: JobState, count| *counts.entry(state.to_string()).or_default() += count;
    tasks.iter().for_each(|task| add(task.progress.state(), 1));
    // The tasks are read after the array, so there may be more of them than it knows.
    let rest = (array.array.as_ref())
        .and_then(|info| info.tasks.after(info.issued.max(tasks.len() as u32)));
    match (rest, array.progress.end()) {
        (Some(rest), Some(_)) => add(JobState::Cancelled, rest.count()),
        (Some(rest), None) => add(JobState::Pending, rest.count()),
        (None, _) => {}
    }
    counts
}
