//! Jobs and nodes as people read them. [`json`] is for programs.

pub mod json;

use std::process::ExitCode;

use gangway_wire::gpu::DeviceInfo;
use gangway_wire::job::{Ending, JobInfo, exit};
use gangway_wire::native::Gpus;
use gangway_wire::protocol::NodeInfo;
use gangway_wire::spec::Memory;
use gangway_wire::units::{Clock, Time};

use crate::terminal::{self, escape, table};

const NOTHING: &str = "-";

pub fn queue(jobs: &[JobInfo]) -> String {
    let header = [
        "JOB",
        "NAME",
        "STATE",
        "RANKS",
        "TIME",
        "LIMIT",
        "NODES",
        "EXPECTED_START",
        "REASON",
    ];
    let rows = jobs.iter().map(|job| {
        [
            job.id.to_string(),
            job.name.clone(),
            job.progress.state().to_string(),
            job.resources.ranks.to_string(),
            or_nothing(elapsed(job)),
            job.resources.walltime.to_string(),
            or_nothing(job.progress.run().map(|run| run.nodes.join(","))),
            or_nothing(job.progress.expected_start()),
            or_nothing(job.progress.reason()),
        ]
    });
    table([header.map(String::from)].into_iter().chain(rows))
}

pub fn nodes(nodes: &[NodeInfo]) -> String {
    let header = [
        "NODE", "STATE", "CPUS", "MEMORY", "GPUS", "DEVICES", "NATIVE", "JOBS",
    ];
    let rows = nodes.iter().map(|node| {
        let jobs: Vec<_> = node.jobs.iter().map(ToString::to_string).collect();
        [
            node.offer.name.clone(),
            node.state().into(),
            format!("{}/{}", node.cpus_used, node.offer.cpus),
            format!("{}/{}", node.memory_reserved, node.offer.memory),
            format!("{}/{}", node.gpus_used, node.offer.gpu_count()),
            or_nothing((!node.offer.devices.is_empty()).then(|| node.offer.device_set())),
            node.offer.kernels.to_string(),
            or_nothing((!jobs.is_empty()).then(|| jobs.join(","))),
        ]
    });
    table([header.map(String::from)].into_iter().chain(rows))
}

pub fn device(device: &DeviceInfo) -> String {
    let remark = if device.is_gpu {
        ""
    } else {
        "; only with --device"
    };
    format!(
        "{} ({}, {}{remark})",
        device.id,
        escape(&device.name),
        device.memory
    )
}

pub fn status(job: &JobInfo) -> String {
    let (run, end) = (job.progress.run(), job.progress.end());
    let memory = match job.resources.memory {
        Memory::Unreserved => format!("up to {} for each rank", Memory::DEFAULT_LIMIT),
        Memory::PerNode(size) => format!("{size} on each node"),
        Memory::PerCpu(size) => format!("{size} for each CPU"),
    };
    let gpus = match job.resources.gpus {
        Gpus::None => None,
        Gpus::PerRank => Some("one for each rank".into()),
        Gpus::Named(devices) => Some(format!("{devices} on each node")),
    };
    let fields = [
        ("job", Some(job.id.to_string())),
        ("name", Some(job.name.clone())),
        ("state", Some(job.progress.state().to_string())),
        ("reason", job.progress.reason()),
        (
            "exit code",
            end.map(|end| end.ending.exit_code().to_string()),
        ),
        ("ranks", Some(job.resources.ranks.to_string())),
        ("CPUs", Some(job.resources.cpus().to_string())),
        ("memory", Some(memory)),
        ("GPUs", gpus),
        ("nodes", run.map(|run| run.nodes.join(","))),
        ("time limit", Some(job.resources.walltime.to_string())),
        ("time used", elapsed(job).map(|clock| clock.to_string())),
        ("submitted", Some(job.submitted_at.to_string())),
        (
            "expected start",
            job.progress.expected_start().map(|time| time.to_string()),
        ),
        ("started", run.map(|run| run.started_at.to_string())),
        ("ended", end.map(|end| end.at.to_string())),
    ];
    let mut rows: Vec<_> = fields
        .into_iter()
        .filter_map(|(label, value)| Some([label.into(), value?]))
        .collect();
    for (depth, frame) in end
        .iter()
        .flat_map(|end| end.ending.backtrace())
        .enumerate()
    {
        rows.push([
            if depth == 0 { "backtrace" } else { "" }.into(),
            frame.clone(),
        ]);
    }
    table(rows)
}

pub fn waiting_notice(job: &JobInfo) -> String {
    let reason = or_nothing(job.progress.reason());
    let start = job
        .progress
        .expected_start()
        .map(|time| format!("; it should start by {time}"));
    format!(
        "job {} is waiting ({reason}){}",
        job.id,
        start.unwrap_or_default()
    )
}

/// Says why a job ended, unless it ended well, and gives the code to exit with.
pub fn report_end(job: &JobInfo) -> ExitCode {
    let Some(ending) = job.progress.end().map(|end| &end.ending) else {
        return exit::ENDED_BY_GANGWAY.into();
    };
    if *ending != Ending::Completed {
        // Indented, so that no line from a guest can pass for one of Gangway's.
        let cause = ending.to_string().replace('\n', "\n  ");
        let frames = ending
            .backtrace()
            .iter()
            .map(|frame| format!("\n  {}", escape(frame)));
        let (id, state) = (job.id, ending.state());
        terminal::say(format_args!(
            "job {id} {state}: {cause}{}",
            frames.collect::<String>()
        ));
    }
    ending.exit_code().into()
}

fn elapsed(job: &JobInfo) -> Option<Clock> {
    let until = job.progress.end().map_or_else(Time::now, |end| end.at);
    Some(Clock(until.since(job.progress.run()?.started_at)))
}

fn or_nothing(value: Option<impl ToString>) -> String {
    value.map_or_else(|| NOTHING.into(), |value| value.to_string())
}
