//! Jobs and nodes as `--json` gives them. Scripts rely on these names; docs/jobs.md lists them.

use gangway_wire::gpu::DeviceInfo;
use gangway_wire::job::{JobInfo, JobState, StepInfo};
use gangway_wire::protocol::NodeInfo;
use serde_json::{Value, json};

pub fn job(job: &JobInfo) -> Value {
    let (run, end) = (job.progress.run(), job.progress.end());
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
    })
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

pub fn node(node: &NodeInfo) -> Value {
    json!({
        "name": node.offer.name,
        "state": node.state(),
        "cpus": node.offer.cpus,
        "cpus_used": node.cpus_used,
        "memory_bytes": node.offer.memory,
        "memory_reserved_bytes": node.memory_reserved,
        "gpus": node.offer.gpu_count(),
        "gpus_used": node.gpus_used,
        "devices": node.offer.devices.iter().map(device).collect::<Value>(),
        "allow_native": node.offer.kernels.iter().map(|kernel| kernel.to_string()).collect::<Value>(),
        "jobs": node.jobs,
    })
}

fn device(device: &DeviceInfo) -> Value {
    json!({
        "id": device.id.to_string(),
        "name": device.name,
        "memory_bytes": device.memory,
        "is_gpu": device.is_gpu,
    })
}
