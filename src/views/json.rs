//! Jobs as `--json` gives them. Scripts rely on these names; docs/jobs.md lists them.

use gangway_wire::job::{Details, JobInfo, JobState, StepInfo};
use serde_json::{Value, json};

use super::{account, arrays, usage};

/// With what the rest of each array waits for.
pub fn queue(jobs: &[JobInfo]) -> Value {
    let entry = |info: &JobInfo| {
        let mut object = job(info);
        if arrays::unissued(info).is_some() {
            let (reason, start) = arrays::outlook(info, jobs);
            object["tasks"]["reason"] = reason.into();
            object["tasks"]["expected_start"] = start.map(|time| time.to_string()).into();
        }
        object
    };
    jobs.iter().map(entry).collect()
}

/// With an array's `tasks` counted by state.
pub fn status(info: &JobInfo, tasks: &[JobInfo]) -> Value {
    let mut object = job(info);
    if info.array.is_some() {
        object["tasks"]["states"] = json!(arrays::counts(info, tasks));
    }
    object
}

/// A job that was only tried has no id.
pub fn trial(info: &JobInfo) -> Value {
    let mut object = job(info);
    (object["id"], object["array"]) = (Value::Null, Value::Null);
    object
}

pub fn job(job: &JobInfo) -> Value {
    let (run, end) = (job.progress.run(), job.progress.end());
    let details = job.details.as_ref();
    json!({
        "id": job.id,
        "name": job.name,
        "owner": job.owner,
        "partition": job.partition,
        "account": account(job),
        "array": job.task.map(|(array, _)| array).or(job.array.as_ref().map(|_| job.id)),
        "array_task": job.task.map(|(_, index)| index),
        "tasks": job.array.as_ref().map(|array| json!({
            "indices": array.tasks,
            "count": array.tasks.count(),
            "unissued": arrays::unissued(job),
        })),
        "state": job.progress.state().to_string(),
        "reason": job.progress.reason(),
        "exit_code": end.map(|end| end.ending.exit_code()),
        "backtrace": end.map(|end| end.ending.backtrace()).unwrap_or_default(),
        "deadlock": end.map(|end| end.ending.deadlock()).unwrap_or_default(),
        "ranks": job.resources.ranks,
        "cpus": job.resources.cpus(),
        "time_limit_s": job.resources.walltime.limit().map(|limit| limit.as_secs()),
        "nodes": run.map(|run| run.nodes.as_slice()).unwrap_or_default(),
        "attempt": run.map(|run| run.attempt),
        "steps": run.iter().flat_map(|run| &run.steps).map(step).collect::<Value>(),
        "submitted_at": job.submitted_at.to_string(),
        "expected_start": job.progress.expected_start().map(|time| time.to_string()),
        "started_at": run.map(|run| run.started_at.to_string()),
        "ended_at": end.map(|end| end.at.to_string()),
        "requeues": job.requeues,
        "cpu_time_s": usage(job).map(|usage| usage.cpu.as_secs_f64()),
        "peak_memory_bytes": usage(job).map(|usage| usage.peak_memory),
        "args": details.map(|details| &details.args),
        "results": details.and_then(results),
        "notes": details.map(|details| &details.notes),
        "unopened": details.map(|details| &details.unopened),
    })
}

fn results(details: &Details) -> Option<Value> {
    let results = details.results?;
    Some(json!({
        "files": results.files,
        "bytes": results.size,
        "fetched": results.fetched,
        "expires_at": details.expires_at.map(|time| time.to_string()),
    }))
}

fn step(step: &StepInfo) -> Value {
    let end = step.end.as_ref();
    json!({
        "id": step.id,
        "state": end.map_or(JobState::Running, |end| end.ending.state()).to_string(),
        "exit_code": end.map(|end| end.ending.exit_code()),
        "started_at": step.started_at.to_string(),
        "ended_at": end.map(|end| end.at.to_string()),
    })
}
