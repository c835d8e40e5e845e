//! `$TMPDIR`: a directory inside the job's own, which lasts as long as the script.

use crate::Invocation;

/// The names by which sites offer a job's local scratch space.
pub const VARIABLES: [&str; 3] = ["TMPDIR", "SLURM_TMPDIR", "PBS_JOBFS"];

/// Only a script that names it gets one. Jobs may share a directory, so it bears the `job`'s id.
pub fn path(script: &Invocation, job: &str) -> Option<String> {
    let is_named = VARIABLES.iter().any(|name| script.text.contains(name));
    is_named.then(|| format!("{}/.tmp.{job}", script.dir.display()))
}
