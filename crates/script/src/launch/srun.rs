//! `srun`'s options: its own, and those that it shares with `sbatch`.

use std::sync::LazyLock;

use self::Role::{ForJob, Needless, Obeyed, Placement, Resource, Unsupported};
use super::Launch;
use crate::directives::getopt::Takes::{self, MaybeValue, Nothing, Value};
use crate::directives::getopt::{self, Known};
use crate::directives::slurm_options::OPTIONS as SBATCH_OPTIONS;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Obeyed,
    /// It tunes what Gangway decides itself.
    Needless,
    Placement,
    /// It is for a job of `srun`'s own. Inside an allocation it has been settled.
    ForJob,
    /// Likewise, but a step that asks for it expects a share of its job's.
    Resource,
    Unsupported,
}

/// These outrank `sbatch`'s of the same name or letter.
#[rustfmt::skip]
const OWN: &[(Option<char>, &str, Takes, Role)] = &[
    (None, "bcast", MaybeValue, Needless),
    (Some('D'), "chdir", Value, Obeyed),
    (None, "compress", MaybeValue, Needless),
    (None, "container", Value, Unsupported),
    (None, "cpu-bind", Value, Needless),
    (None, "cpu_bind", Value, Needless),
    (Some('c'), "cpus-per-task", Value, Obeyed),
    (Some('X'), "disable-status", Nothing, Needless),
    (Some('m'), "distribution", Value, Placement),
    (None, "epilog", Value, Unsupported),
    (Some('e'), "error", Value, Obeyed),
    (None, "exact", Nothing, Needless),
    (Some('x'), "exclude", Value, Placement),
    (None, "export", Value, Obeyed),
    (None, "het-group", Value, Unsupported),
    (Some('I'), "immediate", MaybeValue, Needless),
    (Some('i'), "input", Value, Obeyed),
    (Some('J'), "job-name", Value, Obeyed),
    (None, "jobid", Value, Needless),
    (Some('K'), "kill-on-bad-exit", MaybeValue, Needless),
    (Some('l'), "label", Nothing, Obeyed),
    (None, "mem_bind", Value, Needless),
    (None, "mpi", Value, Needless),
    (None, "multi-prog", Nothing, Unsupported),
    (Some('F'), "nodefile", Value, Placement),
    (Some('w'), "nodelist", Value, Placement),
    (Some('N'), "nodes", Value, Obeyed),
    (Some('n'), "ntasks", Value, Obeyed),
    (None, "ntasks-per-node", Value, Obeyed),
    (None, "open-mode", Value, Obeyed),
    (Some('o'), "output", Value, Obeyed),
    (None, "overlap", Nothing, Needless),
    (Some('E'), "preserve-env", Nothing, Needless),
    (None, "prolog", Value, Unsupported),
    (None, "pty", Nothing, Unsupported),
    (Some('Q'), "quiet", Nothing, Needless),
    (None, "quit-on-interrupt", Nothing, Needless),
    (Some('r'), "relative", Value, Placement),
    (None, "resv-ports", MaybeValue, Needless),
    (None, "slurmd-debug", Value, Needless),
    (None, "task-epilog", Value, Unsupported),
    (None, "task-prolog", Value, Unsupported),
    (None, "tasks-per-node", Value, Obeyed),
    (Some('t'), "time", Value, Obeyed),
    (Some('u'), "unbuffered", Nothing, Needless),
    (Some('W'), "wait", Value, Needless),
    (None, "whole", Nothing, Needless),
    (None, "x11", MaybeValue, Unsupported),
];

#[rustfmt::skip]
const ONLY_OF_SBATCH: [&str; 14] = [
    "array", "batch", "export-file", "help", "hold", "ignore-pbs", "no-requeue", "parsable",
    "requeue", "test-only", "usage", "version", "workdir", "wrap",
];

static OPTIONS: LazyLock<Vec<Known<Role>>> = LazyLock::new(|| {
    let is_shared = |long| !ONLY_OF_SBATCH.contains(&long) && OWN.iter().all(|it| it.1 != long);
    let shared = SBATCH_OPTIONS.iter().filter(|it| is_shared(it.long));
    let shared = shared.map(|it| {
        let is_resource = matches!(it.long, "gres" | "mem")
            || it.long.starts_with("gpus")
            || it.long.starts_with("mem-per");
        let role = if is_resource { Resource } else { ForJob };
        (it.short, it.long, it.takes, role)
    });
    let known = |(short, long, takes, fate)| Known {
        long,
        short,
        takes,
        fate,
    };
    OWN.iter().copied().chain(shared).map(known).collect()
});

/// Reads the words after `srun`.
pub fn parse_srun(words: &[String]) -> Result<Launch, String> {
    let (found, rest) = getopt::parse(&OPTIONS, words)?;
    let mut launch = Launch::default();
    for (known, value) in found {
        let (option, text) = (known.name(), value.as_deref().unwrap_or(""));
        match known.fate {
            Obeyed => launch.obey(&option, text)?,
            Needless => {}
            Placement if known.long == "distribution" && text.starts_with("block") => {}
            Placement => launch.ignore(&option, "Gangway places the ranks, in blocks"),
            Unsupported => return Err(format!("{option} is not supported")),
            ForJob | Resource => {
                if known.fate == Resource {
                    let warning = "a step has the memory and GPUs of its job";
                    (launch.step_warnings).push(format!("ignoring {option}: {warning}"));
                }
                let value = value.map(|value| format!("={value}"));
                launch.for_job.push(option + &value.unwrap_or_default());
            }
        }
    }
    launch.with_command(rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest))
}

/// Whether each rank or node would have a file of its own.
fn names_several_files(pattern: &str) -> bool {
    let letters = pattern.split('%').skip(1);
    let mut letters = letters.map(|it| it.trim_start_matches(char::is_numeric));
    letters.any(|it| it.starts_with(['t', 'n', 'N']))
}

impl Launch {
    fn obey(&mut self, option: &str, value: &str) -> Result<(), String> {
        let text = Some(value.to_owned());
        if matches!(option, "--output" | "--error") && names_several_files(value) {
            self.warnings.push(format!(
                "all ranks write to the first one's file of {option}={value}; tell them apart with --label"
            ));
        }
        match option {
            "--ntasks" if value == "p" => return Err("-np is an option of mpirun; write -n".into()),
            "--ntasks" => self.shape.ranks = self.count(option, value)?,
            "--nodes" => {
                let least = value.split_once('-').map_or(value, |range| range.0);
                self.shape.nodes = self.count(option, least)?;
            }
            "--cpus-per-task" => self.shape.cpus_per_rank = self.count(option, value)?,
            "--ntasks-per-node" | "--tasks-per-node" => {
                self.shape.ranks_per_node = self.count(option, value)?
            }
            "--label" => self.label = true,
            "--job-name" => self.name = text,
            "--time" => self.time = text,
            "--export" => self.export = value.split(',').map(str::to_owned).collect(),
            "--input" => self.input = text.filter(|_| !value.eq_ignore_ascii_case("all")),
            "--output" => self.output = text,
            "--error" => self.error = text,
            "--open-mode" => self.appends = value.starts_with(['a', 'A']),
            "--chdir" => self.chdir = text,
            _ => return Err(format!("{option} is not supported")),
        }
        Ok(())
    }
}
