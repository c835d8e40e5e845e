//! Jobs as people read them, singly, in `tables` and in `reports`. [`json`] and `swf` are for programs.

pub mod arrays;
pub mod json;
pub mod profile;
mod reports;
mod swf;
mod tables;
pub mod trace;

use gangway_wire::gpu::DeviceInfo;
use gangway_wire::job::{JobInfo, Results, Usage};
use gangway_wire::native::Gpus;
use gangway_wire::spec::Memory;
use gangway_wire::units::{Clock, Time};

pub use self::reports::{
    amount, brief_list, report_end, say_notes, waiting_notice, warn_of_expiry,
};
pub use self::swf::swf;
pub use self::tables::{history, queue};
use crate::job_name::JobName;
use crate::terminal::{escape, table};

const NOTHING: &str = "-";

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

/// What `submit --test-only` found.
pub fn trial(job: &JobInfo) -> String {
    let start = job.progress.expected_start().map(|time| time.to_string());
    let rows = [
        ("expected start", start.unwrap_or("unknown".into())),
        ("reason", or_nothing(job.progress.reason())),
        ("partition", job.partition.clone()),
        ("account", or_nothing(account(job))),
        ("time limit", job.resources.walltime.to_string()),
    ];
    table(rows.map(|(label, value)| [label.into(), value]))
}

/// `tasks` are the job's, if it is an array.
pub fn status(job: &JobInfo, tasks: &[JobInfo]) -> String {
    let (run, end) = (job.progress.run(), job.progress.end());
    let memory = match job.resources.memory {
        Memory::Unreserved => format!("up to {} for each rank", Memory::DEFAULT_LIMIT),
        Memory::PerNode(size) => format!("{size} on each node"),
        Memory::PerCpu(size) => format!("{size} for each CPU"),
    };
    let gpus = match job.resources.gpus {
        Gpus::None => None,
        Gpus::PerRank => Some("one for each rank".into()),
        Gpus::PerNode(count) => Some(format!("{count} on each node")),
        Gpus::Named(devices) => Some(format!("{devices} on each node")),
    };
    let details = job.details.as_ref();
    let args = details
        .map(|details| &details.args)
        .filter(|args| !args.is_empty());
    let fields = [
        ("job", Some(job.id.to_string())),
        ("task", job.task.map(|_| JobName::of(job).to_string())),
        ("array", job.array.as_ref().map(|it| it.tasks.to_string())),
        ("name", Some(job.name.clone())),
        ("user", Some(job.owner.clone())),
        ("partition", Some(job.partition.clone())),
        ("account", account(job).map(String::from)),
        ("command", args.map(|args| command_line(args))),
        ("state", Some(job.progress.state().to_string())),
        ("tasks", job.array.as_ref().map(|_| task_counts(job, tasks))),
        ("reason", job.progress.reason()),
        (
            "exit code",
            end.map(|end| end.ending.exit_code().to_string()),
        ),
        ("ranks", Some(job.resources.ranks.to_string())),
        ("CPUs", Some(job.resources.cpus().to_string())),
        ("memory", Some(memory)),
        ("GPUs", gpus),
        ("nodes", nodes(job)),
        ("time limit", Some(job.resources.walltime.to_string())),
        ("time used", time_used(job)),
        ("CPU time", usage(job).map(cpu_time)),
        (
            "peak memory",
            usage(job).map(|usage| usage.peak_memory.to_string()),
        ),
        (
            "requeues",
            (job.requeues > 0).then(|| job.requeues.to_string()),
        ),
        ("submitted", Some(job.submitted_at.to_string())),
        (
            "expected start",
            job.progress.expected_start().map(|time| time.to_string()),
        ),
        ("started", run.map(|run| run.started_at.to_string())),
        ("ended", end.map(|end| end.at.to_string())),
        (
            "results",
            results(job).map(|results| describe_results(job, results)),
        ),
    ];
    let mut rows: Vec<_> = fields
        .into_iter()
        .filter_map(|(label, value)| Some([label.into(), value?]))
        .collect();
    let lists = [
        ("deadlock", end.map(|end| end.ending.deadlock())),
        ("backtrace", end.map(|end| end.ending.backtrace())),
        (
            "could not open",
            details.map(|details| &details.unopened[..]),
        ),
        ("notes", details.map(|details| &details.notes[..])),
    ];
    for (label, lines) in lists {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        let lines = labels.zip(lines.unwrap_or_default());
        rows.extend(lines.map(|(label, line)| [label.into(), line.clone()]));
    }
    rows.extend(reports::input_hint(job).map(|hint| ["hint".into(), hint.into()]));
    table(rows)
}

fn task_counts(array: &JobInfo, tasks: &[JobInfo]) -> String {
    let counts = arrays::counts(array, tasks).into_iter();
    let counts: Vec<_> = counts
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    counts.join(", ")
}

fn account(job: &JobInfo) -> Option<&str> {
    Some(job.account.as_str()).filter(|name| !name.is_empty())
}

fn nodes(job: &JobInfo) -> Option<String> {
    Some(job.progress.run()?.nodes.join(",")).filter(|names| !names.is_empty())
}

pub fn results(job: &JobInfo) -> Option<Results> {
    job.details.as_ref()?.results
}

fn describe_results(job: &JobInfo, results: Results) -> String {
    let expiry = job.details.as_ref().and_then(|details| details.expires_at);
    let fate = match (results.fetched, expiry) {
        (true, _) => "fetched".into(),
        (false, None) => "not fetched yet".into(),
        (false, Some(time)) => format!("not fetched yet, and kept until {time}"),
    };
    format!("{}, {fate}", amount(results.files as usize, results.size))
}

fn command_line(args: &[String]) -> String {
    shlex::try_join(args.iter().map(String::as_str)).unwrap_or_else(|_| args.join(" "))
}

/// Known once an attempt has ended.
fn usage(job: &JobInfo) -> Option<Usage> {
    let has_run = job.progress.end().is_some() && job.progress.run().is_some();
    ((has_run && job.array.is_none()) || job.usage != Usage::default()).then_some(job.usage)
}

fn cpu_time(usage: Usage) -> String {
    format!("{}.{:03}", Clock(usage.cpu), usage.cpu.subsec_millis())
}

/// Against the time that the job asked for.
pub fn time_used(job: &JobInfo) -> Option<String> {
    let used = elapsed(job)?;
    let limit = job
        .resources
        .walltime
        .limit()
        .filter(|_| job.array.is_none());
    Some(match limit.filter(|limit| !limit.is_zero()) {
        Some(limit) => format!(
            "{used}, {:.0}% of its limit",
            100.0 * used.0.div_duration_f64(limit)
        ),
        None => used.to_string(),
    })
}

fn elapsed(job: &JobInfo) -> Option<Clock> {
    let until = job.progress.end().map_or_else(Time::now, |end| end.at);
    Some(Clock(until.since(job.progress.run()?.started_at)))
}

fn or_nothing(value: Option<impl ToString>) -> String {
    value.map_or_else(|| NOTHING.into(), |value| value.to_string())
}
