//! A job's files on a cluster: what is staged, what comes back, and where its output goes.

mod output;
mod records;
mod results;
mod staging;

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{Finished, Process, Workspace, c_module};

/// `gangway LINE`, whose words are split at spaces. `SCRIBE` stands for the guest of that name.
fn command(workspace: &Workspace, line: &str) -> Command {
    let scribe = c_module(include_str!("guests/scribe.c"));
    let words = line
        .split(' ')
        .map(|word| if word == "SCRIBE" { &scribe } else { word });
    workspace.command(&words.collect::<Vec<_>>())
}

fn start(workspace: &Workspace, line: &str) -> Process {
    Process::spawn(command(workspace, line))
}

fn gangway(workspace: &Workspace, line: &str) -> Finished {
    start(workspace, line).finish()
}

fn write(workspace: &Workspace, path: &str, text: &str) {
    let path = workspace.dir().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[track_caller]
fn read(workspace: &Workspace, path: &str) -> String {
    fs::read_to_string(workspace.dir().join(path)).unwrap()
}

/// Every file beneath `dir`, as `PATH=TEXT`, in order.
fn contents(dir: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter();
    let files = entries
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    let describe = |file: walkdir::DirEntry| {
        let name = file.path().strip_prefix(dir).unwrap().display();
        format!("{name}={}", fs::read_to_string(file.path()).unwrap())
    };
    files.map(describe).collect()
}
