//! C's runtime, C++, Fortran, and the build systems that drive their compilers.

mod builds;
mod cxx;
mod fortran;
mod runtime;
mod tuning;

use std::fs;

use crate::harness::{Finished, Workspace};

/// Runs `gangway` with the words of `line`.
fn gangway(workspace: &Workspace, line: &str) -> Finished {
    workspace.gangway(&line.split(' ').collect::<Vec<_>>())
}

/// Builds and runs a program, and gives its output. The compiler must have nothing to say.
#[track_caller]
fn output_of(workspace: &Workspace, compile: &str, run_flags: &str) -> String {
    assert_eq!(gangway(workspace, compile).success().stderr, "");
    gangway(workspace, &format!("run {run_flags} a.out"))
        .success()
        .stdout
}

fn read(workspace: &Workspace, file: &str) -> String {
    fs::read_to_string(workspace.dir().join(file)).unwrap()
}
