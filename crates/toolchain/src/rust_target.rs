//! Rust's standard library for guests. It goes into the user's Rust, not into Gangway's folder.

use std::process::Command;

use crate::Error;
use crate::process::run_quietly;

const SCRIPT: &str = include_str!("rust_target.sh");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    NoRust,
    Missing,
    Installed,
}

pub(crate) fn state() -> State {
    let succeeds = |command: &mut Command| command.output().is_ok_and(|end| end.status.success());
    if !succeeds(Command::new("rustc").arg("-V")) {
        State::NoRust
    } else if succeeds(&mut script("check")) {
        State::Installed
    } else {
        State::Missing
    }
}

pub(crate) fn install() -> Result<(), Error> {
    run_quietly(
        &mut script("install"),
        "installing Rust's wasm32-wasip1 target",
        "C guests are ready; for Rust guests, get `rustup target add wasm32-wasip1` to work",
    )
}

fn script(action: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", SCRIPT, "rust_target.sh", action]);
    command
}
