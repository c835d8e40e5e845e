//! The Slurm allocation that this command runs in, and the site's own commands.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use gangway_wire::hostlist;
use gangway_wire::member::check_name;
use gangway_wire::units::{Size, Walltime};
use rustix::fs::Access;
use tokio::process::Command;

use super::{Host, Hosts, MAX_HOSTS, Way, variable};
use crate::terminal;

pub(super) const NODES: &str = "SLURM_JOB_NODELIST";
const JOB: &str = "SLURM_JOB_ID";
/// Near the top of every file that `gangway aliases` writes.
const ALIAS_MARK: &str = "# Written by `gangway aliases`.";
const SQUEUE_PATIENCE: Duration = Duration::from_secs(10);

/// The beginnings of the variables by which `srun` would shape, bind or redirect the nodes as it
/// does the user's own tasks.
const STEP_SETTINGS: [&str; 19] = [
    "SLURM_CPUS_PER_",
    "SLURM_CPU_BIND",
    "SLURM_DISTRIBUTION",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_HINT",
    "SLURM_LABELIO",
    "SLURM_MEM_BIND",
    "SLURM_NPROCS",
    "SLURM_NTASKS",
    "SLURM_STDERRMODE",
    "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",
    "SLURM_TRES_BIND",
    "SLURM_TRES_PER_TASK",
    "SLURM_UNBUFFEREDIO",
    "SRUN_CPUS_PER_TASK",
];

pub(super) enum Allocation {
    Ours(Hosts),
    /// This is a later task of a step, and leaves the job to the first.
    AnotherCopys,
}

pub(super) fn allocation() -> anyhow::Result<Option<Allocation>> {
    if variable(JOB).is_none() || variable(NODES).is_none() {
        return Ok(None);
    }
    let copies = number(&variable, "SLURM_STEP_NUM_TASKS")?.unwrap_or(1);
    let is_task = is_task();
    if copies > 1 && is_task {
        if number(&variable, "SLURM_PROCID")? > Some(0) {
            return Ok(Some(Allocation::AnotherCopys));
        }
        terminal::say(format_args!(
            "srun started {copies} copies of this command, which run one job between them; \
             for a job each, add --local"
        ));
    }
    let srun = site_command("srun").context("Slurm's own srun is not in PATH")?;
    Ok(Some(Allocation::Ours(Hosts {
        list: hosts(&variable, is_task)?,
        cpus_per_task: number(&variable, "SLURM_CPUS_PER_TASK")?.filter(|&cpus| cpus > 0),
        way: Way::Slurm { srun },
    })))
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Whether `srun` started this, other than through an interactive shell. The variables cannot tell,
/// since a batch job inherits those of a step that submits it, and a step those of its shell.
fn is_task() -> bool {
    let is_typed = variable("SLURM_PTY_PORT").is_some() && File::open("/dev/tty").is_ok();
    let is_batch = step_daemon_title().is_some_and(|title| title.contains(".batch]"));
    variable("SLURM_STEP_NODELIST").is_some() && !is_typed && !is_batch
}

/// Such as `slurmstepd: [7.batch]`.
fn step_daemon_title() -> Option<String> {
    let read = |pid: &str, name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
    let task = read(&variable("SLURM_TASK_PID")?, "status")?;
    let parent = task.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    read(parent.trim(), "cmdline")
}

/// A task keeps to the nodes of its step.
fn hosts(get: Variables, is_task: bool) -> anyhow::Result<Vec<Host>> {
    let all = names(get, NODES)?;
    let cpus = counts(get, "SLURM_JOB_CPUS_PER_NODE")?;
    ensure!(
        cpus.len() == all.len(),
        "SLURM_JOB_CPUS_PER_NODE does not match {NODES}"
    );
    let cpus: HashMap<_, _> = all.iter().zip(cpus).collect();
    let (chosen, mut tasks) = match is_task {
        true => (
            names(get, "SLURM_STEP_NODELIST")?,
            counts(get, "SLURM_STEP_TASKS_PER_NODE")?,
        ),
        false => (all.clone(), counts(get, "SLURM_TASKS_PER_NODE")?),
    };
    // A shell's step leaves its own count there.
    if tasks.len() != chosen.len() {
        tasks.clear();
    }
    let megabytes = |name| anyhow::Ok(number(get, name)?.filter(|&count| count > 0));
    let per_node = megabytes("SLURM_MEM_PER_NODE")?.map(u64::from);
    let per_cpu = megabytes("SLURM_MEM_PER_CPU")?.map(u64::from);
    let host = |(index, name): (usize, String)| {
        let cpus = *(cpus.get(&name)).with_context(|| format!("{name} is not in {NODES}"))?;
        let memory = per_node.or(per_cpu.map(|each| each * u64::from(cpus)));
        Ok(Host {
            name,
            user: None,
            slots: tasks.get(index).copied(),
            cpus: Some(cpus),
            memory: memory.map(|megabytes| Size(megabytes.saturating_mul(1 << 20))),
        })
    };
    chosen.into_iter().enumerate().map(host).collect()
}

fn names(get: Variables, name: &'static str) -> anyhow::Result<Vec<String>> {
    let names = hostlist::expand(&get(name).unwrap_or_default()).context(name)?;
    ensure!(
        (1..=MAX_HOSTS).contains(&names.len()),
        "{name} must name from 1 to {MAX_HOSTS} nodes"
    );
    (names.iter().try_for_each(|node| check_name(node))).context(name)?;
    Ok(names)
}

fn number(get: Variables, name: &str) -> anyhow::Result<Option<u32>> {
    let parsed = get(name).map(|text| text.parse()).transpose();
    parsed.with_context(|| format!("{name} is not a number"))
}

/// Reads a count for each node, as in `4(x2),1`.
fn counts(get: Variables, name: &str) -> anyhow::Result<Vec<u32>> {
    let (text, mut counts) = (get(name).unwrap_or_default(), Vec::new());
    for item in text.split_terminator(',') {
        let repeated = item.strip_suffix(')').and_then(|it| it.split_once("(x"));
        let (count, times) = repeated.unwrap_or((item, "1"));
        let count = count.parse::<u16>().ok().filter(|&count| count > 0);
        let times = (times.parse().ok()).filter(|&times| times <= MAX_HOSTS - counts.len());
        let (count, times) = (count.zip(times))
            .with_context(|| format!("{name} is not a list of counts such as 4(x2),1"))?;
        counts.extend(std::iter::repeat_n(u32::from(count), times));
    }
    Ok(counts)
}

/// The first program of that name in `PATH` that does not lead back to Gangway.
fn site_command(name: &str) -> Option<PathBuf> {
    let file_id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_sites = |path: &PathBuf| {
        path.is_file()
            && rustix::fs::access(path, Access::EXEC_OK).is_ok()
            && file_id(path) != file_id("/proc/self/exe".as_ref())
            && !is_alias(path)
    };
    let path = std::env::var_os("PATH")?;
    let dirs = std::env::split_paths(&path).filter(|dir| dir.is_absolute());
    dirs.map(|dir| dir.join(name)).find(is_sites)
}

fn is_alias(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start));
    String::from_utf8_lossy(&start).contains(ALIAS_MARK)
}

/// Runs `words` once on each host, with all that the allocation has there.
pub(super) fn step(srun: &Path, hosts: &[Host], words: &[&str]) -> Command {
    let mut command = Command::new(srun);
    for (name, _) in std::env::vars_os() {
        let is_named_by = |start: &&str| name.as_encoded_bytes().starts_with(start.as_bytes());
        if STEP_SETTINGS.iter().any(is_named_by) {
            command.env_remove(name);
        }
    }
    let names: Vec<_> = hosts.iter().map(|host| host.name.clone()).collect();
    command
        .arg(format!("--nodelist={}", hostlist::compress(&names)))
        .arg(format!("--nodes={}", hosts.len()))
        .arg(format!("--ntasks={}", hosts.len()))
        .args(["--ntasks-per-node=1", "--whole", "--cpu-bind=none"])
        // This command may itself run in a step that holds the CPUs.
        .arg("--overlap")
        // If one node ends, the others must get the time to clean up.
        .args(["--kill-on-bad-exit=0", "--wait=0"])
        .args(["--job-name=gangway", "--mpi=none", "--export=ALL"])
        .arg("--chdir=/")
        .args(words);
    command
}

pub(super) async fn time_left() -> Option<Walltime> {
    let mut squeue = Command::new(site_command("squeue")?);
    squeue.args(["--noheader", "--format=%A %L", "--jobs", &variable(JOB)?]);
    let answer = tokio::time::timeout(SQUEUE_PATIENCE, squeue.kill_on_drop(true).output());
    let rows = String::from_utf8(answer.await.ok()?.ok()?.stdout).ok()?;
    // One task of an array has the id of the whole, and so lists the others too.
    let own = format!("{} ", variable(JOB)?);
    let left = rows.lines().find_map(|row| row.strip_prefix(&own))?;
    left.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each host as `NAME SLOTS CPUS MEMORY`.
    fn described(variables: &str) -> anyhow::Result<Vec<String>> {
        let get = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|it| it.split_once('='));
            let found = pairs.rfind(|(short, _)| name.strip_prefix("SLURM_") == Some(short));
            found.map(|(_, value)| value.to_owned())
        };
        let describe = |host: Host| {
            let (slots, cpus) = (host.slots.unwrap_or(0), host.cpus.unwrap());
            let memory = host.memory.unwrap_or_default();
            format!("{} {slots} {cpus} {memory}", host.name)
        };
        let is_task = variables.contains("STEP") && !variables.contains("PTY");
        Ok(hosts(&get, is_task)?.into_iter().map(describe).collect())
    }

    const THREE: &str = "JOB_NODELIST=n[08-09],gpu JOB_CPUS_PER_NODE=4(x2),2";

    #[test]
    fn each_node_gets_what_slurm_gave_it() {
        let job = format!("{THREE} TASKS_PER_NODE=2,1(x2) MEM_PER_CPU=512");
        let expected = ["n08 2 4 2G", "n09 1 4 2G", "gpu 1 2 1G"];
        assert_eq!(described(&job).unwrap(), expected);
    }

    #[test]
    fn a_task_keeps_to_its_step_but_a_shell_has_every_node() {
        let step = format!("{THREE} TASKS_PER_NODE=1 STEP_NODELIST=gpu STEP_TASKS_PER_NODE=1");
        assert_eq!(described(&step).unwrap(), ["gpu 1 2 0B"]);
        let shell = described(&format!("{step} PTY_PORT=1 MEM_PER_NODE=300")).unwrap();
        assert_eq!(shell, ["n08 0 4 300M", "n09 0 4 300M", "gpu 0 2 300M"]);
    }

    #[test]
    fn a_variable_that_makes_no_sense_is_named() {
        for (name, value) in [
            ("JOB_CPUS_PER_NODE", "4"),
            ("JOB_CPUS_PER_NODE", "4(x99999999999)"),
            ("TASKS_PER_NODE", "0,x"),
            ("JOB_NODELIST", "n[1-"),
            ("JOB_NODELIST", "a,b,/etc/passwd"),
            ("MEM_PER_NODE", "lots"),
        ] {
            let error = described(&format!("{THREE} {name}={value}")).unwrap_err();
            assert!(error.to_string().contains(name), "{error}");
        }
    }
}
