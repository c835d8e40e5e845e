//! What `sacct` can tell of a job or a step.

use std::time::Duration;

use gangway_wire::hostlist;
use gangway_wire::job::{Ending, JobState};

use super::rows::Row;
use crate::fronts::listing::spelling::{self, date, full_clock, full_limit};
use crate::fronts::listing::{CLUSTER, Entry};

/// A name, the usual width, which is negative to align left, and the value.
pub type Field = (&'static str, i8, fn(&Row) -> String);

const UNKNOWN: &str = "Unknown";

#[rustfmt::skip]
pub const FIELDS: &[Field] = &[
    ("JobID", -12, |it| with_step(it, it.entry.id())),
    ("JobIDRaw", -12, |it| with_step(it, it.entry.job.id.to_string())),
    ("JobName", 10, |it| it.name.clone()),
    ("User", 9, |it| of_job(it, |entry| Some(entry.job.owner.clone()))),
    ("Account", 10, |it| it.entry.job.account.clone()),
    ("Partition", 10, |it| of_job(it, |entry| Some(entry.job.partition.clone()))),
    ("Cluster", 10, |_| CLUSTER.into()),
    ("State", 10, state),
    ("ExitCode", 8, exit_code),
    ("DerivedExitCode", 15, exit_code),
    ("Reason", 22, |it| of_job(it, |entry| Some(entry.reason()))),
    ("SystemComment", 15, |it| of_job(it, |entry| entry.job.progress.reason())),
    ("Submit", 19, submitted),
    ("Eligible", 19, submitted),
    ("Start", 19, |it| date(it.started_at, if it.end.is_some() { "None" } else { UNKNOWN })),
    ("End", 19, |it| date(it.end.as_ref().map(|end| end.at), UNKNOWN)),
    ("Elapsed", 10, |it| full_clock(it.elapsed())),
    ("ElapsedRaw", 10, |it| it.elapsed().as_secs().to_string()),
    ("Timelimit", 10, |it| of_job(it, |entry| Some(full_limit(entry.limit())))),
    ("TimelimitRaw", 10, |it| of_job(it, |entry| Some(minutes(entry.limit())))),
    ("CPUTime", 10, |it| full_clock(Duration::from_secs(cpu_seconds(it)))),
    ("CPUTimeRAW", 10, |it| cpu_seconds(it).to_string()),
    ("TotalCPU", 10, |it| used_cpu(it.usage.cpu)),
    ("MaxRSS", 10, peak_memory),
    ("ReqMem", 10, |it| of_job(it, |entry| entry.memory().map(spelling::memory))),
    ("AllocCPUS", 10, |it| it.cpus.to_string()),
    ("NCPUS", 10, |it| it.cpus.to_string()),
    ("ReqCPUS", 8, |it| it.cpus.to_string()),
    ("NTasks", 8, |it| it.ranks.to_string()),
    ("NNodes", 8, node_count),
    ("ReqNodes", 8, node_count),
    ("AllocNodes", 10, |it| it.nodes.len().to_string()),
    ("NodeList", 15, node_list),
    ("ReqTRES", 10, |it| of_job(it, |entry| Some(entry.trackable_resources()))),
    ("AllocTRES", 10, allocated),
    ("Constraints", 19, |it| of_job(it, Entry::constraint)),
    ("WorkDir", 20, |it| of_job(it, Entry::work_dir)),
    ("StdOut", 20, |it| of_job(it, Entry::stdout_path)),
    ("StdErr", 20, |it| of_job(it, Entry::stderr_path)),
    ("Restarts", 8, |it| of_job(it, |entry| Some(entry.job.requeues.to_string()))),
    // These are not kept. Slurm, too, leaves empty what it has not gathered.
    ("Comment", 14, |_| String::new()),
    ("QOS", 10, |_| String::new()),
    ("AveCPU", 10, |_| String::new()),
    ("AveRSS", 10, |_| String::new()),
    ("MaxVMSize", 10, |_| String::new()),
];

fn with_step(row: &Row, id: String) -> String {
    match &row.step {
        Some(step) => format!("{id}.{step}"),
        None => id,
    }
}

/// For a field that a step leaves empty.
fn of_job(row: &Row, value: fn(&Entry) -> Option<String>) -> String {
    (value(&row.entry).filter(|_| row.step.is_none())).unwrap_or_default()
}

fn state(row: &Row) -> String {
    match (row.end.as_ref().map(|end| &end.ending), &row.step) {
        (Some(Ending::Cancelled { by }), None) => format!("CANCELLED by {by}"),
        (Some(Ending::TimedOut(_)), Some(_)) if row.entry.state() == JobState::Timeout => {
            JobState::Cancelled.to_string()
        }
        _ => row.state().to_string(),
    }
}

fn exit_code(row: &Row) -> String {
    spelling::exit_code(row.end.as_ref().map(|end| &end.ending))
}

fn submitted(row: &Row) -> String {
    match row.step {
        Some(_) => date(row.started_at, UNKNOWN),
        None => date(Some(row.entry.job.submitted_at), UNKNOWN),
    }
}

fn minutes(limit: Option<Duration>) -> String {
    limit.map_or("UNLIMITED".into(), |it| {
        it.as_secs().div_ceil(60).to_string()
    })
}

fn cpu_seconds(row: &Row) -> u64 {
    row.elapsed().as_secs().saturating_mul(row.cpus)
}

/// Under an hour, it shows milliseconds.
fn used_cpu(time: Duration) -> String {
    let (seconds, millis) = (time.as_secs(), time.subsec_millis());
    match seconds < 3600 && !time.is_zero() {
        true => format!("{:02}:{:02}.{millis:03}", seconds / 60, seconds % 60),
        false => full_clock(time),
    }
}

fn peak_memory(row: &Row) -> String {
    match row.usage.peak_memory.0 {
        0 => String::new(),
        bytes => format!("{}K", bytes.div_ceil(1024)),
    }
}

fn node_count(row: &Row) -> String {
    match row.step {
        Some(_) => row.nodes.len().to_string(),
        None => row.entry.node_count().to_string(),
    }
}

fn node_list(row: &Row) -> String {
    match row.nodes.is_empty() {
        true => "None assigned".into(),
        false => hostlist::compress(&row.nodes),
    }
}

fn allocated(row: &Row) -> String {
    match (&row.step, row.nodes.len()) {
        (_, 0) => String::new(),
        (None, _) => row.entry.trackable_resources(),
        (Some(_), nodes) => format!("cpu={},node={nodes}", row.cpus),
    }
}
