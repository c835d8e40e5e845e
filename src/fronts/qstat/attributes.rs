//! A job's attributes, for `qstat -f`.

use gangway_wire::job::Usage;
use gangway_wire::units::Time;
use serde_json::{Value, json};

use super::{clock, id, state};
use crate::fronts::listing::{CLUSTER, Entry, Tasks, spelling};
use crate::terminal::escape;

/// Those that it lacks are null.
fn attributes(entry: &Entry) -> impl Iterator<Item = (&'static str, Value)> {
    let job = &entry.job;
    let date = |time: Option<Time>| json!(time.map(|it| spelling::local(it, "%a %b %e %T %Y")));
    let usage = Some(job.usage).filter(|usage| *usage != Usage::default());
    let elapsed = entry.started_at().map(|_| entry.elapsed());
    let hosts: Vec<_> = entry.nodes().iter().map(|it| format!("{it}/0")).collect();
    let array = job
        .array
        .as_ref()
        .filter(|_| matches!(entry.tasks, Tasks::None));
    let path = |path: Option<String>| json!(path.map(|path| format!("{CLUSTER}:{path}")));
    let kilobytes = |bytes: u64| format!("{}kb", bytes.div_ceil(1024));
    #[rustfmt::skip]
    let all = [
        ("Job_Name", json!(job.name)),
        ("Job_Owner", json!(format!("{}@{CLUSTER}", job.owner))),
        ("resources_used.cput", json!(usage.map(|it| clock(it.cpu)))),
        ("resources_used.mem", json!(usage.map(|it| kilobytes(it.peak_memory.0)))),
        ("resources_used.walltime", json!(elapsed.map(clock))),
        ("job_state", json!(state(entry))),
        ("queue", json!(job.partition)),
        ("server", json!(CLUSTER)),
        ("Account_Name", json!(entry.account())),
        ("ctime", date(Some(job.submitted_at))),
        ("depend", json!(entry.dependencies())),
        ("Error_Path", path(entry.stderr_path())),
        ("exec_host", json!((!hosts.is_empty()).then(|| hosts.join("+")))),
        ("Output_Path", path(entry.stdout_path())),
        ("qtime", date(Some(job.submitted_at))),
        ("Resource_List.mem", json!(entry.memory().map(|it| kilobytes(it.0)))),
        ("Resource_List.mpiprocs", json!(job.resources.ranks)),
        ("Resource_List.ncpus", json!(job.resources.cpus())),
        ("Resource_List.ngpus", json!(Some(entry.gpus()).filter(|&count| count > 0))),
        ("Resource_List.nodect", json!(entry.node_count())),
        ("Resource_List.walltime", json!(entry.limit().map(clock))),
        ("stime", date(entry.started_at())),
        ("obittime", date(entry.ended_at())),
        ("estimated.start_time", date(job.progress.expected_start())),
        ("comment", json!(job.progress.reason())),
        ("Exit_status", json!(entry.ending().map(|it| it.exit_code()))),
        ("array", json!(array.map(|_| "True"))),
        ("array_indices_submitted", json!(array.map(|it| it.tasks.to_string()))),
        ("array_index", json!(entry.indices().first())),
    ];
    all.into_iter().filter(|(_, value)| !value.is_null())
}

pub fn text(entries: &[Entry]) -> String {
    let line = |(name, value): (&str, Value)| match value {
        Value::String(text) => format!("    {name} = {}\n", escape(&text)),
        number => format!("    {name} = {number}\n"),
    };
    let record = |entry| {
        let lines: String = attributes(entry).map(line).collect();
        format!("Job Id: {}\n{lines}\n", id(entry))
    };
    entries.iter().map(record).collect()
}

pub fn json(entries: &[Entry]) -> Value {
    let mut all = json!({ "timestamp": Time::now().0 / 1000, "pbs_server": CLUSTER });
    for entry in entries {
        let job = &mut all["Jobs"][id(entry)];
        for (name, value) in attributes(entry) {
            match name.split_once('.') {
                Some((group, name)) => job[group][name] = value,
                None => job[name] = value,
            }
        }
    }
    all
}
