//! `gangway submit SCRIPT`.

mod checking;
mod mail;
mod running;

use std::fs;
use std::path::Path;

use crate::harness::{Finished, Process, Workspace, c_module};

const HELLO: &str = include_str!("../../../examples/hello.c");

/// Puts there a program whose ranks each print `Hello from C, rank RANK of SIZE on NODE`.
pub fn install_hello(path: &Path) {
    fs::copy(c_module(HELLO), path).unwrap();
}

/// Saves `text` as job.sh, and runs `gangway LINE`.
pub fn with_script(workspace: &Workspace, text: &str, line: &str) -> Finished {
    fs::write(workspace.dir().join("job.sh"), text).unwrap();
    run_line(workspace, line, "")
}

/// Runs `gangway LINE`, which may start with variables as in the shell.
pub fn run_line(workspace: &Workspace, line: &str, input: &str) -> Finished {
    let (variables, words) = split_line(line);
    let mut command = workspace.command(&[]);
    command.args(words).envs(variables);
    Process::spawn(command).finish_with_input(input.into())
}

pub fn split_line(line: &str) -> (Vec<(String, String)>, Vec<String>) {
    let mut words = shlex::split(line).unwrap();
    let pairs = words.iter().map_while(|word| word.split_once('='));
    let variables: Vec<_> = pairs.map(|(name, to)| (name.into(), to.into())).collect();
    words.drain(..variables.len());
    (variables, words)
}

#[track_caller]
pub fn read(workspace: &Workspace, name: &str) -> String {
    fs::read_to_string(workspace.dir().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}
