//! Jobs that have steps: scripts, and what `salloc` holds.

mod allocations;
mod endings;
mod files;
mod like_slurm;

use std::fs;

use crate::harness::{Finished, Workspace, c_module};

/// Puts `guests/scribe.c` in the working directory, as `scribe`.
fn add_scribe(workspace: &Workspace) {
    let module = c_module(include_str!("../guests/scribe.c"));
    fs::copy(module, workspace.dir().join("scribe")).unwrap();
}

/// Writes `job.sh`, whose output goes to the file `out`.
fn write_script(workspace: &Workspace, directives: &str, body: &str) {
    let text = format!("#!/bin/bash\n#SBATCH -o out {directives}\n{body}");
    fs::write(workspace.dir().join("job.sh"), text).unwrap();
}

/// Runs a script to its end, and fetches its results. Its output takes the place of the job's id.
fn run_script(workspace: &Workspace, directives: &str, body: &str) -> Finished {
    write_script(workspace, directives, body);
    let _ = fs::remove_file(workspace.dir().join("out"));
    let mut finished = workspace.gangway(&["submit", "--wait", "job.sh"]);
    finished.stdout = fs::read_to_string(workspace.dir().join("out")).unwrap_or_default();
    finished
}

#[track_caller]
fn read(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.dir().join(name)).unwrap()
}
