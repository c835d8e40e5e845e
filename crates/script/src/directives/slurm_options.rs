//! Every option of `sbatch`, and what becomes of it.

use self::Fate::{Ignored, Kept, Needless, Refused, Renamed};
use super::getopt::Known;
use super::getopt::Takes::{self, MaybeValue, Nothing, Value};
use super::{NO_MEANING, NO_NAMED_NODES, NO_START_TIME};

#[derive(Clone, Copy)]
pub(crate) enum Fate {
    Kept,
    Renamed(&'static str),
    /// It asks for what Gangway does anyway.
    Needless,
    Ignored(&'static str),
    /// Without it, the job would do something else than was meant.
    Refused(&'static str),
}

const SITE: Fate = Ignored(NO_MEANING);
const LAYOUT: Fate = Ignored("Gangway places and pins the ranks itself");
const OWNER: Fate = Refused("a job runs in the sandbox, for the user who submits it");
const BURST: Fate = Refused("there are no burst buffers; copy the files in the script");
const STDIN: Fate = Refused(
    "a script has no standard input; redirect that of its command with `< FILE`. \
     To stage a file, write `#GANGWAY --input PATH`",
);

const fn long(long: &'static str, takes: Takes, fate: Fate) -> Known<Fate> {
    Known {
        long,
        short: None,
        takes,
        fate,
    }
}

const fn both(short: char, name: &'static str, takes: Takes, fate: Fate) -> Known<Fate> {
    Known {
        short: Some(short),
        ..long(name, takes, fate)
    }
}

/// What `#GANGWAY` lines may set.
pub(super) const OWN_OPTIONS: &[Known<Fate>] = &[
    long("input", Value, Kept),
    long("input-from", Value, Kept),
    long("limit", Value, Kept),
    long("reproducible", Nothing, Kept),
    long("strict", Nothing, Kept),
    long("trace", MaybeValue, Kept),
];

#[rustfmt::skip]
pub(crate) const OPTIONS: &[Known<Fate>] = &[
    both('A', "account", Value, Kept),
    long("acctg-freq", Value, SITE),
    both('a', "array", Value, Kept),
    long("batch", Value, SITE),
    long("bb", Value, BURST),
    long("bbf", Value, BURST),
    both('b', "begin", Value, Refused(NO_START_TIME)),
    both('D', "chdir", Value, Kept),
    long("cluster", Value, SITE),
    long("cluster-constraint", Value, SITE),
    both('M', "clusters", Value, SITE),
    long("comment", Value, SITE),
    both('C', "constraint", Value, Kept),
    long("container", Value, Refused("a job runs WebAssembly modules, not containers")),
    long("contiguous", Nothing, LAYOUT),
    both('S', "core-spec", Value, LAYOUT),
    long("cores-per-socket", Value, LAYOUT),
    long("cpu-freq", Value, SITE),
    long("cpus-per-gpu", Value, Kept),
    both('c', "cpus-per-task", Value, Kept),
    long("deadline", Value, Ignored("the job will run however late it starts")),
    long("delay-boot", Value, SITE),
    both('d', "dependency", Value, Kept),
    both('m', "distribution", Value, LAYOUT),
    both('e', "error", Value, Kept),
    both('x', "exclude", Value, Ignored("the job may get any node of its partition")),
    long("exclusive", MaybeValue, Kept),
    long("export", Value, Kept),
    long("export-file", Value, Refused("name the variables with --export")),
    long("extra", Value, SITE),
    both('B', "extra-node-info", Value, LAYOUT),
    long("get-user-env", MaybeValue, Ignored("no login shell is run; pass variables with --export")),
    long("gid", Value, OWNER),
    long("gpu-bind", Value, LAYOUT),
    long("gpu-freq", Value, SITE),
    both('G', "gpus", Value, Kept),
    long("gpus-per-node", Value, Kept),
    long("gpus-per-socket", Value, Refused("sockets are not counted; use --gpus-per-node")),
    long("gpus-per-task", Value, Kept),
    long("gres", Value, Kept),
    long("gres-flags", Value, LAYOUT),
    both('h', "help", Nothing, Kept),
    long("hint", Value, LAYOUT),
    both('H', "hold", Nothing, Kept),
    long("ignore-pbs", Nothing, Kept),
    both('i', "input", Value, STDIN),
    both('J', "job-name", Value, Kept),
    long("kill-on-invalid-dep", Value, Ignored("a job whose dependency fails is always cancelled")),
    both('L', "licenses", Value, SITE),
    long("mail-type", Value, Kept),
    long("mail-user", Value, Kept),
    long("mcs-label", Value, SITE),
    long("mem", Value, Kept),
    long("mem-bind", Value, LAYOUT),
    long("mem-per-cpu", Value, Kept),
    long("mem-per-gpu", Value, Kept),
    long("mincpus", Value, Ignored("the CPUs follow from -n and -c")),
    long("network", Value, SITE),
    long("nice", MaybeValue, Kept),
    both('k', "no-kill", MaybeValue, Ignored("a job ends when it loses a node")),
    long("no-requeue", Nothing, Kept),
    both('F', "nodefile", Value, Refused(NO_NAMED_NODES)),
    both('w', "nodelist", Value, Refused(NO_NAMED_NODES)),
    both('N', "nodes", Value, Kept),
    both('n', "ntasks", Value, Kept),
    long("ntasks-per-core", Value, LAYOUT),
    long("ntasks-per-gpu", Value, Kept),
    long("ntasks-per-node", Value, Kept),
    long("ntasks-per-socket", Value, LAYOUT),
    long("oom-kill-step", MaybeValue, SITE),
    long("open-mode", Value, Kept),
    both('o', "output", Value, Kept),
    both('O', "overcommit", Nothing, Ignored("each rank has a CPU of its own")),
    both('s', "oversubscribe", Nothing, Ignored("jobs share nodes, but never CPUs")),
    long("parsable", Nothing, Kept),
    both('p', "partition", Value, Kept),
    long("power", Value, SITE),
    long("prefer", Value, SITE),
    long("priority", Value, Kept),
    long("profile", Value, SITE),
    long("propagate", MaybeValue, SITE),
    both('q', "qos", Value, SITE),
    both('Q', "quiet", Nothing, Kept),
    long("reboot", Nothing, SITE),
    long("requeue", Nothing, Kept),
    long("reservation", Value, SITE),
    long("segment", Value, LAYOUT),
    long("signal", Value, Ignored("a job gets no signal before its time limit")),
    long("sockets-per-node", Value, LAYOUT),
    long("spread-job", Nothing, LAYOUT),
    long("switches", Value, LAYOUT),
    long("tasks-per-node", Value, Renamed("ntasks-per-node")),
    long("test-only", Nothing, Kept),
    long("thread-spec", Value, LAYOUT),
    long("threads-per-core", Value, LAYOUT),
    both('t', "time", Value, Kept),
    long("time-min", Value, Ignored("the job gets the whole of --time")),
    long("tmp", Value, SITE),
    long("tres-bind", Value, LAYOUT),
    long("tres-per-task", Value, Refused("use --cpus-per-task and --gpus-per-task")),
    long("uid", Value, OWNER),
    long("usage", Nothing, Renamed("help")),
    long("use-min-nodes", Nothing, Needless),
    both('v', "verbose", Nothing, Needless),
    both('V', "version", Nothing, Kept),
    both('W', "wait", Nothing, Kept),
    long("wait-all-nodes", Value, Needless),
    long("wckey", Value, SITE),
    long("workdir", Value, Renamed("chdir")),
    long("wrap", Value, Kept),
];

/// Each stands for an option. Those for options that are ignored are left out.
pub(super) const VARIABLES: [(&str, &str); 25] = [
    ("SBATCH_ACCOUNT", "account"),
    ("SBATCH_ARRAY_INX", "array"),
    ("SBATCH_CONSTRAINT", "constraint"),
    ("SBATCH_CONTAINER", "container"),
    ("SBATCH_CPUS_PER_GPU", "cpus-per-gpu"),
    ("SBATCH_ERROR", "error"),
    ("SBATCH_EXCLUSIVE", "exclusive"),
    ("SBATCH_EXPORT", "export"),
    ("SBATCH_GPUS", "gpus"),
    ("SBATCH_GPUS_PER_NODE", "gpus-per-node"),
    ("SBATCH_GPUS_PER_TASK", "gpus-per-task"),
    ("SBATCH_GRES", "gres"),
    ("SBATCH_IGNORE_PBS", "ignore-pbs"),
    ("SBATCH_INPUT", "input"),
    ("SBATCH_JOB_NAME", "job-name"),
    ("SBATCH_MEM_PER_CPU", "mem-per-cpu"),
    ("SBATCH_MEM_PER_GPU", "mem-per-gpu"),
    ("SBATCH_MEM_PER_NODE", "mem"),
    ("SBATCH_NO_REQUEUE", "no-requeue"),
    ("SBATCH_OPEN_MODE", "open-mode"),
    ("SBATCH_OUTPUT", "output"),
    ("SBATCH_PARTITION", "partition"),
    ("SBATCH_REQUEUE", "requeue"),
    ("SBATCH_TIMELIMIT", "time"),
    ("SBATCH_WAIT", "wait"),
];
