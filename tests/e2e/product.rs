//! What surrounds the jobs: completions, manual pages, new projects, the doctor and the archive.

mod archive;
mod doctor;
mod manuals;
mod projects;

use std::path::Path;
use std::process::Command;

use crate::harness::{Finished, GANGWAY, Process, Workspace};

/// Runs `script` in bash, in the workspace, with `gangway` on the path as if it were installed.
fn shell(workspace: &Workspace, script: &str) -> Finished {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script])
        .current_dir(workspace.dir());
    for (name, value) in workspace.command(&[]).get_envs() {
        match value {
            Some(value) => bash.env(name, value),
            None => bash.env_remove(name),
        };
    }
    let installed = Path::new(GANGWAY).parent().unwrap().display();
    bash.env(
        "PATH",
        format!("{installed}:{}", std::env::var("PATH").unwrap()),
    );
    // These belong to the build of the tests.
    for name in ["MAKEFLAGS", "MAKELEVEL", "CARGO_TARGET_DIR", "RUSTFLAGS"] {
        bash.env_remove(name);
    }
    Process::spawn(bash).finish()
}
