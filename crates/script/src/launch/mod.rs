//! The command lines that start a step inside an allocation.

mod call;
mod mpirun;
mod srun;

pub use self::call::{Action, Call, is_hpl};
pub use self::mpirun::{MpirunOption, check_one_program, parse_mpirun};
pub use self::srun::parse_srun;
use crate::Shape;
use crate::expand::UNKNOWN;

/// What `srun` or `mpirun` was asked to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub shape: Shape,
    pub label: bool,
    pub name: Option<String>,
    /// As it was written.
    pub time: Option<String>,
    /// Each is `ALL`, `NONE`, `NAME` or `NAME=VALUE`. See [`Self::environment`].
    pub export: Vec<String>,
    /// These three are patterns for [`Self::file_name`]. With no `error`, errors join `output`.
    pub input: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
    /// Whether `output` and `error` are added to rather than emptied.
    pub appends: bool,
    pub chdir: Option<String>,
    pub warnings: Vec<String>,
    /// More of them, which hold only inside an allocation.
    pub step_warnings: Vec<String>,
    /// Options of `sbatch`, which count only outside one.
    pub for_job: Vec<String>,
    /// The program and its arguments. It is never empty.
    pub command: Vec<String>,
    /// Only in a survey: whether `shape` lacks a count that is known at run time.
    pub is_inexact: bool,
}

impl Launch {
    /// As in Slurm, a step has no more nodes than ranks.
    pub fn step_shape(&self) -> Shape {
        let Shape { nodes, ranks, .. } = self.shape;
        Shape {
            nodes: nodes.map(|nodes| nodes.min(ranks.unwrap_or(nodes))),
            ..self.shape
        }
    }

    /// What the ranks get of the caller's variables. `SLURM_*` always pass.
    pub fn environment(&self, caller: &[(String, String)]) -> Vec<(String, String)> {
        let is_all =
            self.export.is_empty() || self.export.iter().any(|it| it.eq_ignore_ascii_case("ALL"));
        let passes =
            |name: &String| is_all || name.starts_with("SLURM_") || self.export.contains(name);
        let given = self.export.iter().filter_map(|it| it.split_once('='));
        let all: std::collections::BTreeMap<_, _> =
            (caller.iter().filter(|it| passes(&it.0)).cloned())
                .chain(given.map(|(name, value)| (name.to_owned(), value.to_owned())))
                .collect();
        all.into_iter().collect()
    }

    /// Fills in `%j` and its relatives from the job's variables. `none` is `/dev/null`.
    pub fn file_name(pattern: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
        if pattern.eq_ignore_ascii_case("none") {
            return crate::paths::NULL_DEVICE.to_owned();
        }
        let step = || variable("SLURM_STEP_ID").unwrap_or("0".into());
        let mut name = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('%') {
            name.push_str(before);
            let mut letters = after
                .trim_start_matches(|it: char| it.is_ascii_digit())
                .chars();
            let width = after[..after.len() - letters.as_str().len()]
                .parse()
                .unwrap_or(0)
                .min(10);
            let value = match letters.next() {
                Some('%') => Some("%".to_owned()),
                Some('j') => variable("SLURM_JOB_ID"),
                Some('J') => variable("SLURM_JOB_ID").map(|job| format!("{job}.{}", step())),
                Some('A') => variable("SLURM_ARRAY_JOB_ID").or_else(|| variable("SLURM_JOB_ID")),
                Some('a') => variable("SLURM_ARRAY_TASK_ID").or(Some((u32::MAX - 1).to_string())),
                Some('x') => variable("SLURM_JOB_NAME"),
                Some('u') => variable("SLURM_JOB_USER"),
                Some('N') => variable("SLURMD_NODENAME"),
                Some('s') => Some(step()),
                Some('t' | 'n') => Some("0".to_owned()),
                _ => None,
            };
            rest = if value.is_some() {
                letters.as_str()
            } else {
                after
            };
            match value {
                Some(value) if value.parse::<u64>().is_ok() => {
                    name.push_str(&format!("{value:0>width$}"))
                }
                other => name.push_str(other.as_deref().unwrap_or("%")),
            }
        }
        name + rest
    }

    fn count(&mut self, option: &str, value: &str) -> Result<Option<u32>, String> {
        if value.contains(UNKNOWN) {
            self.is_inexact = true;
            return Ok(None);
        }
        let count = value.trim().parse().ok().filter(|count| *count > 0);
        (count.map(Some))
            .ok_or_else(|| format!("{option} needs a whole number above 0, not `{value}`"))
    }

    fn ignore(&mut self, option: &str, reason: &str) {
        self.warnings.push(format!("ignoring {option}: {reason}"));
    }

    fn with_command(self, command: &[String]) -> Result<Self, String> {
        if command.is_empty() {
            return Err("no program is named".to_owned());
        }
        check_one_program(command)?;
        Ok(Self {
            command: command.to_vec(),
            ..self
        })
    }
}
