//! The variables that a script starts with, as far as the client knows them.

use std::collections::{BTreeMap, BTreeSet};
use std::env;

use gangway_script::directives::{Dialect, Origin, Setting, Settings};
use gangway_wire::spec::{JobSpec, Resources};

use super::{Source, warn};
use crate::machine;

/// A script gets these whatever is exported, and also with `PBS_O_` before them.
const BASICS: [&str; 7] = ["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TZ", "USER"];
/// These describe the shell, or the job, from which this one is submitted.
const OF_THE_SUBMITTER: [&str; 5] = ["_", "HOSTNAME", "OLDPWD", "PWD", "SHLVL"];
const OF_ANOTHER_JOB: [&str; 4] = ["SLURM_", "SLURMD_", "PBS_", "PMI_"];

/// What the settings ask for, beside `--export`.
pub(super) struct Wanted {
    dialect: Dialect,
    /// The threads of each rank of a PBS `select`.
    threads: Option<Setting>,
}

impl Wanted {
    pub fn resolve(settings: &mut Settings, front: Option<Dialect>, dialect: Dialect) -> Self {
        let mut lists = settings.take_all("pbs-export");
        let origin = lists.last().map(|list| list.origin.clone());
        // `sbatch` passes every variable, unless --export says otherwise.
        let is_all = front == Some(Dialect::Slurm) && settings.get("export").is_none();
        let items = lists.drain(..).filter_map(|list| list.value);
        let items: Vec<_> = (is_all.then(|| "ALL".into()).into_iter().chain(items)).collect();
        if !items.is_empty() {
            let origin = origin.unwrap_or(Origin::CommandLine);
            settings.set("export", items.join(","), &origin);
        }
        let threads = settings.take("pbs-threads");
        Self { dialect, threads }
    }

    pub fn apply(self, spec: &mut JobSpec, settings: &Settings, source: &Source) {
        let mut all: BTreeMap<_, _> = std::mem::take(&mut spec.step.env).into_iter().collect();
        all.retain(|name, value| is_passed_on(name) || env::var(name).as_ref() != Ok(value));
        for name in BASICS {
            if let Some(value) = basic(name) {
                all.insert(format!("PBS_O_{name}"), value.clone());
                all.entry(name.into()).or_insert(value);
            }
        }
        let mut set = |(name, value): (&str, String)| _ = all.insert(name.into(), value);
        of_request(spec.resources, settings).for_each(&mut set);
        if let Some(threads) = self.threads {
            set(("NCPUS", threads.text().into()));
            set(("OMP_NUM_THREADS", threads.text().into()));
        }
        warn_of_unexported(&all, source, self.dialect);
        warn_of_moved_directory(settings, source);
        spec.step.env = all.into_iter().collect();
    }
}

/// Slurm sets most of these only if the option that they repeat was given.
pub(super) fn of_request(
    resources: Resources,
    settings: &Settings,
) -> impl Iterator<Item = (&'static str, String)> {
    let is_given = |flag| settings.get(flag).is_some();
    let ranks = (is_given("ntasks") || is_given("ntasks-per-node")).then_some(resources.ranks);
    let counts = [
        ("SLURM_NTASKS", ranks),
        ("SLURM_NPROCS", ranks),
        (
            "SLURM_CPUS_PER_TASK",
            is_given("cpus-per-task").then_some(resources.cpus_per_rank),
        ),
        ("SLURM_NTASKS_PER_NODE", resources.max_ranks_per_node),
    ];
    let counts = counts
        .into_iter()
        .filter_map(|(name, count)| Some((name, count?.to_string())));
    counts.chain(["SLURM_SUBMIT_HOST", "PBS_O_HOST"].map(|name| (name, machine::host_name())))
}

/// Whether a scheduler sets it to describe a job.
pub fn is_job_variable(name: &str) -> bool {
    OF_ANOTHER_JOB.iter().any(|start| name.starts_with(start))
}

/// Containers and `cron` leave one or both of the user's names unset.
fn basic(name: &str) -> Option<String> {
    let of_user = || env::var("USER").or_else(|_| env::var("LOGNAME")).ok();
    let is_of_user = matches!(name, "USER" | "LOGNAME");
    (env::var(name).ok()).or_else(|| of_user().filter(|_| is_of_user))
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// A shell exports its functions too, under names such as `BASH_FUNC_module%%`.
fn is_passed_on(name: &str) -> bool {
    name.chars().all(is_in_name) && !OF_THE_SUBMITTER.contains(&name) && !is_job_variable(name)
}

/// Each name that follows a `$` outside the comment lines, with its line.
fn mentions(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(source.text.lines());
    let commands = lines.filter(|(_, line)| !line.trim_start().starts_with('#'));
    commands.flat_map(|(number, line)| {
        line.split('$').skip(1).filter_map(move |rest| {
            let rest = rest.trim_start_matches('{');
            Some((number, rest.split(|it| !is_in_name(it)).next()?))
        })
    })
}

fn warn_of_unexported(passed: &BTreeMap<String, String>, source: &Source, dialect: Dialect) {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut withheld: BTreeSet<_> = names.filter(|name| is_passed_on(name)).collect();
    withheld.retain(|name| !passed.contains_key(name));
    let flag = match dialect {
        Dialect::Slurm => "--export=",
        Dialect::Pbs => "#PBS -v ",
    };
    for (line, name) in mentions(source) {
        if withheld.remove(name) && !source.text.contains(&format!("{name}=")) {
            warn(source.line(line).notice(format_args!(
                "${name} is set here, but not in the job; pass it with {flag}{name}"
            )));
        }
    }
}

/// A job sees one directory, so the one from which it was submitted is out of its reach.
fn warn_of_moved_directory(settings: &Settings, source: &Source) {
    let is_moved = (settings.get("chdir")).is_some_and(|dir| !matches!(dir.text(), "." | "./"));
    let mut uses =
        mentions(source).filter(|it| matches!(it.1, "SLURM_SUBMIT_DIR" | "PBS_O_WORKDIR"));
    if let Some((line, name)) = uses.next().filter(|_| is_moved) {
        warn(source.line(line).notice(format_args!(
            "${name} will be the directory that --chdir names, since a job sees no other"
        )));
    }
}
