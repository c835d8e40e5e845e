//! Runs `gangway` or a compiler to its end.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{anyhow, bail};
use tokio::process::Command;

/// A GPU's first run compiles its kernels.
const TIMEOUT: Duration = Duration::from_secs(180);
/// The first lines of a complaint name its cause.
const LINES_KEPT: usize = 6;

/// What a command wrote that ended well.
pub struct Said {
    pub stdout: String,
    pub remarks: String,
}

/// This executable, as a user would run it.
pub fn gangway(words: &[&str]) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("gangway").args(words);
    command
}

pub async fn run_module(flags: &[&str], module: &Path) -> anyhow::Result<Said> {
    let mut run = gangway(&["run", "--local", "--no-files"]);
    finish(run.args(flags).arg(module)).await
}

pub async fn finish(command: &mut Command) -> anyhow::Result<Said> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(TIMEOUT, output).await;
    let output = output.map_err(|_| anyhow!("it did not end in {} s", TIMEOUT.as_secs()))??;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = stderr.lines().filter(|line| !line.trim().is_empty());
    let lines = lines.map(|line| line.trim_start_matches("gangway: "));
    let remarks = Vec::from_iter(lines.take(LINES_KEPT)).join("\n");
    let stdout = String::from_utf8_lossy(&output.stdout).into();
    match output.status {
        status if status.success() => Ok(Said { stdout, remarks }),
        status if remarks.is_empty() => bail!("it ended with {status}"),
        _ => bail!(remarks),
    }
}
