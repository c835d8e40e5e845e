//! Jobs as `--json` gives them. Scripts rely on these names; docs/jobs.md lists them.

use gangway_wire::job::{Details, JobInfo, JobState, StepInfo};
use serde_json::{Value, json};

use super::usage;

pub fn job(job: &JobInfo) -> Value {
    let (run, end) = (job.progress.run(), job.progress.end());
    let details = job.details.as_ref();
    json!({
        "id": job.id,
        "name": job.name,
        "owner": job.owner,
        "state": job.progress.state().to_string(),
        "reason": job.progress.reason(),
        "exit_code": end.map(|end| end.ending.exit_code()),
        "backtrace": end.map(|end| end.ending.backtrace()).unwrap_or_default(),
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
