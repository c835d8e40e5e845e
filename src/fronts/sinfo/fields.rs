//! What `sinfo` can tell of some nodes in a partition.

use std::rc::Rc;

use gangway_wire::hostlist;
use gangway_wire::node::{NodeInfo, PartitionInfo};
use gangway_wire::units::{Clock, Walltime};

use crate::fronts::listing::layout::Field;
use crate::fronts::listing::spelling::or_null;

/// Each of [`NodeInfo::state`]'s words, short and long, in the order that Slurm lists them.
/// A star marks a node that does not answer.
const STATES: [(&str, &str, &str); 6] = [
    ("DOWN", "down*", "down*"),
    ("DRAINING", "drng", "draining"),
    ("DRAINED", "drain", "drained"),
    ("MIXED", "mix", "mixed"),
    ("ALLOCATED", "alloc", "allocated"),
    ("IDLE", "idle", "idle"),
];

/// The titles of the fields that count or list nodes. Nodes share a line if the others agree.
pub const TOTALS: [&str; 5] = [
    "NODES",
    "NODELIST",
    "NODES(A/I)",
    "NODES(A/I/O/T)",
    "CPUS(A/I/O/T)",
];

#[rustfmt::skip]
pub const FIELDS: &[Field<Group>] = &[
    Field('P', "Partition", "PARTITION", starred_name),
    Field('R', "PartitionName", "PARTITION", |it| it.partition.name.clone()),
    Field('l', "Time", "TIMELIMIT", |it| limit(Some(it.partition.max_time))),
    Field('L', "DefaultTime", "DEFAULTTIME", |it| limit(it.partition.default_time)),
    Field('s', "Size", "JOB_SIZE", job_size),
    Field('D', "Nodes", "NODES", |it| it.nodes.len().to_string()),
    Field('N', "NodeList", "NODELIST", Group::names),
    Field('A', "NodeAI", "NODES(A/I)", |it| slashed(&node_counts(it)[..2])),
    Field('F', "NodeAIOT", "NODES(A/I/O/T)", |it| slashed(&node_counts(it))),
    Field('C', "CPUsState", "CPUS(A/I/O/T)", |it| slashed(&cpu_counts(it))),
    Field('t', "StateCompact", "STATE", |it| STATES.get(it.state_rank()).map_or("n/a", |it| it.1).into()),
    Field('T', "StateLong", "STATE", |it| STATES.get(it.state_rank()).map_or("n/a", |it| it.2).into()),
    Field('n', "NodeHost", "HOSTNAMES", Group::names),
    Field('c', "CPUs", "CPUS", |it| it.number(|node| node.offer.cpus.into())),
    Field('z', "SocketCoreThread", "S:C:T", |it| it.number(|node| node.offer.cpus.into()) + ":1:1"),
    Field('m', "Memory", "MEMORY", |it| it.number(|node| node.offer.memory.0 >> 20)),
    Field('e', "FreeMem", "FREE_MEM", |it| it.number(unreserved_megabytes)),
    Field(' ', "AllocMem", "ALLOCMEM", |it| it.number(|node| node.memory_reserved.0 >> 20)),
    Field('G', "Gres", "GRES", |it| it.gpus(|node| node.offer.gpu_count())),
    Field(' ', "GresUsed", "GRES_USED", |it| it.gpus(|node| node.gpus_used)),
    Field('f', "Features", "AVAIL_FEATURES", Group::features),
    Field('b', "features_act", "ACTIVE_FEATURES", Group::features),
    Field('E', "Reason", "REASON", |it| it.reason().unwrap_or("none".into())),
    // These are the same everywhere, or are not kept.
    Field('a', "Available", "AVAIL", |_| "up".into()),
    Field('r', "Root", "ROOT", |_| "no".into()),
    Field('h', "OverSubscribe", "OVERSUBSCRIBE", |_| "NO".into()),
    Field('g', "Groups", "GROUPS", |_| "all".into()),
    Field('d', "Disk", "TMP_DISK", |_| "0".into()),
    Field('w', "Weight", "WEIGHT", |_| "1".into()),
    Field('O', "CPUsLoad", "CPU_LOAD", |_| "N/A".into()),
    Field('u', "User", "USER", |_| "Unknown".into()),
    Field('U', "UserLong", "USER", |_| "Unknown".into()),
    Field('H', "TimeStamp", "TIMESTAMP", |_| "Unknown".into()),
];

/// Nodes that share a line, so that the first speaks for all.
#[derive(Clone)]
pub struct Group {
    pub partition: Rc<PartitionInfo>,
    pub nodes: Vec<Rc<NodeInfo>>,
}

impl Group {
    /// One for each partition, with all its nodes.
    pub fn of_partitions(partitions: Vec<PartitionInfo>, mut nodes: Vec<NodeInfo>) -> Vec<Self> {
        super::sort_nodes(&mut nodes);
        let nodes: Vec<_> = nodes.into_iter().map(Rc::new).collect();
        let group = |partition: PartitionInfo| {
            let own = (nodes.iter()).filter(|node| node.partitions.contains(&partition.name));
            Self {
                nodes: own.cloned().collect(),
                partition: Rc::new(partition),
            }
        };
        partitions.into_iter().map(group).collect()
    }

    pub fn names(&self) -> String {
        let names: Vec<_> = self.nodes.iter().map(|it| it.offer.name.clone()).collect();
        hostlist::compress(&names)
    }

    pub fn state_rank(&self) -> usize {
        let state = self.nodes.first().map(|node| node.state());
        (STATES.iter().position(|it| Some(it.0) == state)).unwrap_or(STATES.len())
    }

    fn number(&self, of: fn(&NodeInfo) -> u64) -> String {
        self.nodes.first().map_or(0, |node| of(node)).to_string()
    }

    fn gpus(&self, count: fn(&NodeInfo) -> u32) -> String {
        let node = self.nodes.first().filter(|it| it.offer.gpu_count() > 0);
        or_null(node.map(|node| format!("gpu:{}", count(node))))
    }

    fn features(&self) -> String {
        let features = self.nodes.first().map(|it| it.offer.features.join(","));
        or_null(features.filter(|list| !list.is_empty()))
    }

    fn reason(&self) -> Option<String> {
        let node = self.nodes.first()?;
        (node.drained.clone()).or((!node.up).then(|| "Not responding".into()))
    }
}

/// The states that a word of `-t` means.
pub fn states_named(word: &str) -> Result<&'static [&'static str], &'static str> {
    Ok(match word.trim().to_ascii_lowercase().as_str() {
        "idle" => &["IDLE"],
        "mix" | "mixed" => &["MIXED"],
        "alloc" | "allocated" => &["ALLOCATED", "MIXED", "DRAINING"],
        "drain" => &["DRAINED", "DRAINING"],
        "drained" => &["DRAINED"],
        "drng" | "draining" => &["DRAINING"],
        "down" | "no_respond" => &["DOWN"],
        "comp" | "completing" | "fail" | "maint" | "resv" | "reserved" | "unk" | "unknown" => &[],
        _ => return Err("expected idle, mix, alloc, drain, drained, draining or down"),
    })
}

fn starred_name(group: &Group) -> String {
    let star = if group.partition.is_default { "*" } else { "" };
    format!("{}{star}", group.partition.name)
}

fn limit(time: Option<Walltime>) -> String {
    match time {
        None => "n/a".into(),
        Some(Walltime::Unlimited) => "infinite".into(),
        Some(Walltime::Limited(span)) => Clock(span).to_string(),
    }
}

fn job_size(group: &Group) -> String {
    match group.partition.max_nodes {
        None => "1-infinite".into(),
        Some(1) => "1".into(),
        Some(most) => format!("1-{most}"),
    }
}

fn unreserved_megabytes(node: &NodeInfo) -> u64 {
    node.offer.memory.0.saturating_sub(node.memory_reserved.0) >> 20
}

fn node_counts(group: &Group) -> [u64; 4] {
    counts(group, |node| (node.cpus_used.min(1), 1))
}

fn cpu_counts(group: &Group) -> [u64; 4] {
    counts(group, |node| (node.cpus_used, node.offer.cpus))
}

/// How many are allocated, idle and out of service, and the total.
fn counts(group: &Group, used_of_all: fn(&NodeInfo) -> (u32, u32)) -> [u64; 4] {
    let mut counts = [0; 4];
    for node in &group.nodes {
        let (used, all) = used_of_all(node);
        counts[0] += u64::from(used);
        counts[if node.is_open() { 1 } else { 2 }] += u64::from(all.saturating_sub(used));
        counts[3] += u64::from(all);
    }
    counts
}

fn slashed(counts: &[u64]) -> String {
    let counts: Vec<_> = counts.iter().map(u64::to_string).collect();
    counts.join("/")
}
