//! Runs a tool to its end.

use std::process::{Command, Output};

use crate::Error;

pub(crate) const REINSTALL: &str =
    "remove the toolchain's folder and run `gangway toolchain install`";

pub(crate) fn output_of(command: &mut Command, advice: &'static str) -> Result<Output, Error> {
    command.output().map_err(|cause| Error::Start {
        program: command.get_program().display().to_string(),
        cause,
        advice,
    })
}

/// Keeps the tool's words back unless it fails.
pub(crate) fn run_quietly(
    command: &mut Command,
    task: &'static str,
    advice: &'static str,
) -> Result<(), Error> {
    let output = output_of(command, advice)?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::Failed {
        task,
        status: output.status,
        output: String::from_utf8_lossy(&output.stderr)
            .trim_end()
            .to_owned(),
        advice,
    })
}
