//! What `squeue` can tell of a job.

use gangway_wire::job::JobState;
use gangway_wire::units::{Clock, Walltime};

use crate::fronts::listing::layout::Field;
use crate::fronts::listing::spelling::{self, date, or_null};
use crate::fronts::listing::{CLUSTER, Entry};

const NONE: &str = "N/A";

#[rustfmt::skip]
pub const FIELDS: &[Field<Entry>] = &[
    Field('i', "JobArrayID", "JOBID", Entry::id),
    Field('A', "JobID", "JOBID", |it| it.job.id.to_string()),
    Field('F', "ArrayJobID", "ARRAY_JOB_ID", |it| it.array_id().to_string()),
    Field('K', "ArrayTaskID", "ARRAY_TASK_ID", |it| it.task_list().unwrap_or(NONE.into())),
    Field('j', "Name", "NAME", |it| it.job.name.clone()),
    Field('u', "UserName", "USER", |it| it.job.owner.clone()),
    Field('a', "Account", "ACCOUNT", |it| or_null(it.account())),
    Field('P', "Partition", "PARTITION", |it| it.job.partition.clone()),
    Field('T', "State", "STATE", |it| it.state().to_string()),
    Field('t', "StateCompact", "ST", |it| spelling::state_code(it.state()).into()),
    Field('r', "Reason", "REASON", Entry::reason),
    Field('R', "ReasonList", "NODELIST(REASON)", nodes_or_reason),
    Field('M', "TimeUsed", "TIME", |it| Clock(it.elapsed()).to_string()),
    Field('l', "TimeLimit", "TIME_LIMIT", |it| it.job.resources.walltime.to_string()),
    Field('L', "TimeLeft", "TIME_LEFT", time_left),
    Field('V', "SubmitTime", "SUBMIT_TIME", |it| date(Some(it.job.submitted_at), NONE)),
    Field('S', "StartTime", "START_TIME", |it| date(it.likely_start(), NONE)),
    Field('e', "EndTime", "END_TIME", |it| date(it.latest_end(), NONE)),
    Field('D', "NumNodes", "NODES", |it| it.node_count().to_string()),
    Field('C', "NumCPUs", "CPUS", |it| it.job.resources.cpus().to_string()),
    Field('c', "MinCpus", "MIN_CPUS", |it| it.job.resources.cpus_per_rank.to_string()),
    Field('m', "MinMemory", "MIN_MEMORY", Entry::least_memory),
    Field('b', "tres-per-node", "TRES_PER_NODE", gpus_per_node),
    Field('N', "NodeList", "NODELIST", Entry::node_list),
    Field('B', "BatchHost", "EXEC_HOST", |it| it.nodes().first().cloned().unwrap_or("n/a".into())),
    Field('o', "Command", "COMMAND", |it| or_null(it.command())),
    Field('Z', "WorkDir", "WORK_DIR", |it| or_null(it.work_dir())),
    Field('E', "Dependency", "DEPENDENCY", |it| or_null(it.dependencies())),
    Field('f', "Feature", "FEATURES", |it| or_null(it.constraint())),
    Field(' ', "NumTasks", "TASKS", |it| it.job.resources.ranks.to_string()),
    Field(' ', "cpus-per-task", "CPUS_PER_TASK", |it| it.job.resources.cpus_per_rank.to_string()),
    Field(' ', "tres-alloc", "TRES_ALLOC", Entry::trackable_resources),
    Field(' ', "RestartCnt", "RESTART_COUNT", |it| it.job.requeues.to_string()),
    Field(' ', "StdOut", "STDOUT", |it| or_null(it.stdout_path())),
    Field(' ', "StdErr", "STDERR", |it| or_null(it.stderr_path())),
    Field(' ', "SystemComment", "SYSTEM_COMMENT", |it| or_null(it.job.progress.reason())),
    Field(' ', "Cluster", "CLUSTER", |_| CLUSTER.into()),
    // No job here has these, and Slurm shows the same for one that has none.
    Field('k', "Comment", "COMMENT", |_| or_null(None)),
    Field('q', "QOS", "QOS", |_| or_null(None)),
    Field('v', "Reservation", "RESERVATION", |_| or_null(None)),
    Field('Y', "SchedNodes", "SCHEDNODES", |_| or_null(None)),
    Field('n', "ReqNodes", "REQ_NODES", |_| String::new()),
];

fn nodes_or_reason(entry: &Entry) -> String {
    match entry.state() {
        JobState::Pending | JobState::Failed | JobState::Timeout => format!("({})", entry.reason()),
        _ => entry.node_list(),
    }
}

/// Also names the job or the limit that is in the way.
pub fn nodes_or_explanation(entry: &Entry) -> String {
    let sentence = entry.job.progress.reason();
    sentence.map_or_else(|| entry.node_list(), |sentence| format!("({sentence})"))
}

fn time_left(entry: &Entry) -> String {
    let left = |limit: std::time::Duration| {
        let used = std::time::Duration::from_secs(entry.elapsed().as_secs());
        Walltime::Limited(limit.saturating_sub(used))
    };
    entry.limit().map_or(Walltime::Unlimited, left).to_string()
}

fn gpus_per_node(entry: &Entry) -> String {
    match entry.gpus_per_node() {
        0 => NONE.into(),
        count => format!("gres:gpu:{count}"),
    }
}
