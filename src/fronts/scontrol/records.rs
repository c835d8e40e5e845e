//! Jobs, nodes and partitions as `Key=Value` words, on the lines where Slurm has them.

use gangway_wire::job::JobKind;
use gangway_wire::node::NodeInfo;
use gangway_wire::spec::Memory;

use crate::fronts::listing::spelling::{self, date, full_clock, full_limit, or_null};
use crate::fronts::listing::{Entry, Tasks};
use crate::fronts::sinfo::Group;
use crate::terminal::escape;

const UNKNOWN: &str = "Unknown";

/// Lines of keys and values.
#[derive(Default)]
pub struct Record(Vec<Vec<String>>);

impl Record {
    fn line(&mut self) -> &mut Self {
        self.0.push(Vec::new());
        self
    }

    fn put(&mut self, key: &str, value: impl ToString) -> &mut Self {
        if let Some(line) = self.0.last_mut() {
            line.push(format!("{key}={}", as_value(&value.to_string())));
        }
        self
    }

    fn put_any(&mut self, key: &str, value: Option<impl ToString>) -> &mut Self {
        match value {
            Some(value) => self.put(key, value),
            None => self,
        }
    }

    pub fn text(&self, on_one_line: bool) -> String {
        let lines = self.0.iter().filter(|words| !words.is_empty());
        let lines: Vec<_> = lines.map(|words| words.join(" ")).collect();
        match on_one_line {
            true => lines.join(" ") + "\n",
            false => lines.join("\n   ") + "\n\n",
        }
    }
}

/// Every key has a capital letter, so a name such as `lr=0.1` can stay as it is.
fn as_value(text: &str) -> String {
    let (mut value, mut may_be_key) = (String::new(), false);
    for character in escape(text).chars() {
        match character {
            '=' if may_be_key => value.extend(character.escape_unicode()),
            _ => value.push(character),
        }
        may_be_key = character.is_ascii_uppercase() || (may_be_key && character.is_alphanumeric());
    }
    value
}

pub fn job(entry: &Entry) -> Record {
    let (job, resources) = (&entry.job, entry.job.resources);
    let in_array = !matches!(entry.tasks, Tasks::None);
    let memory_key = match resources.memory {
        Memory::PerCpu(_) => "MinMemoryCPU",
        _ => "MinMemoryNode",
    };
    let mut record = Record::default();
    (record.line().put("JobId", job.id))
        .put_any("ArrayJobId", in_array.then(|| entry.array_id()))
        .put_any("ArrayTaskId", entry.task_list())
        .put_any("ArrayTaskThrottle", entry.throttle())
        .put("JobName", &job.name);
    record.line().put("UserId", &job.owner);
    (record.line().put("Account", or_null(entry.account()))).put("QOS", or_null(None));
    (record.line().put("JobState", entry.state()))
        .put("Reason", entry.reason())
        .put("Dependency", or_null(entry.dependencies()));
    (record.line().put("Restarts", job.requeues))
        .put("BatchFlag", u8::from(job.kind == JobKind::Script))
        .put("ExitCode", spelling::exit_code(entry.ending()));
    (record.line().put("RunTime", full_clock(entry.elapsed())))
        .put("TimeLimit", full_limit(entry.limit()));
    (record.line()).put("SubmitTime", date(Some(job.submitted_at), UNKNOWN));
    (record.line())
        .put("StartTime", date(entry.likely_start(), UNKNOWN))
        .put("EndTime", date(entry.latest_end(), UNKNOWN));
    record.line().put("Partition", &job.partition);
    record.line().put("NodeList", entry.node_list());
    record.line().put_any("BatchHost", entry.nodes().first());
    (record.line().put("NumNodes", entry.node_count()))
        .put("NumCPUs", resources.cpus())
        .put("NumTasks", resources.ranks)
        .put("CPUs/Task", resources.cpus_per_rank);
    record.line().put("TRES", entry.trackable_resources());
    record.line().put(memory_key, entry.least_memory());
    record.line().put("Features", or_null(entry.constraint()));
    record.line().put("Command", or_null(entry.command()));
    record.line().put("WorkDir", or_null(entry.work_dir()));
    (record.line()).put_any("SystemComment", job.progress.reason());
    record.line().put_any("StdErr", entry.stderr_path());
    record.line().put_any("StdOut", entry.stdout_path());
    record
}

pub fn node(node: &NodeInfo) -> Record {
    let offer = &node.offer;
    let features = or_null(Some(offer.features.join(",")).filter(|list| !list.is_empty()));
    let gpus = (offer.gpu_count() > 0).then(|| format!("gpu:{}", offer.gpu_count()));
    let state = match node.state() {
        "DOWN" => "DOWN+NOT_RESPONDING",
        "DRAINED" => "IDLE+DRAIN",
        "DRAINING" if node.cpus_used < offer.cpus => "MIXED+DRAIN",
        "DRAINING" => "ALLOCATED+DRAIN",
        state => state,
    };
    let mut record = Record::default();
    (record.line().put("NodeName", &offer.name)).put("Arch", &offer.architecture);
    (record.line().put("CPUAlloc", node.cpus_used)).put("CPUTot", offer.cpus);
    record.line().put("AvailableFeatures", &features);
    record.line().put("ActiveFeatures", &features);
    record.line().put("Gres", or_null(gpus));
    (record.line().put("RealMemory", offer.memory.0 >> 20))
        .put("AllocMem", node.memory_reserved.0 >> 20);
    record.line().put("State", state);
    record.line().put("Partitions", node.partitions.join(","));
    record.line().put_any("Reason", node.drained.as_ref());
    record
}

pub fn partition(group: &Group) -> Record {
    let partition = &group.partition;
    let default_time = partition.default_time.map(|time| full_limit(time.limit()));
    let max_nodes = partition.max_nodes.map(|count| count.to_string());
    let cpus = group.nodes.iter().map(|node| u64::from(node.offer.cpus));
    let mut record = Record::default();
    record.line().put("PartitionName", &partition.name);
    (record.line()).put("Default", if partition.is_default { "YES" } else { "NO" });
    (record.line()).put("DefaultTime", default_time.unwrap_or("NONE".into()));
    (record.line())
        .put("MaxNodes", max_nodes.unwrap_or("UNLIMITED".into()))
        .put("MaxTime", full_limit(partition.max_time.limit()));
    let names = Some(group.names()).filter(|names| !names.is_empty());
    record.line().put("Nodes", or_null(names));
    (record.line().put("State", "UP"))
        .put("TotalCPUs", cpus.sum::<u64>())
        .put("TotalNodes", group.nodes.len());
    record
}
