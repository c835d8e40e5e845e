//! The command that logs in to a host.

use std::path::Path;

use anyhow::Context;
use tokio::process::Command;

use super::{Host, variable};
use crate::machine;

const VARIABLE: &str = "GANGWAY_SSH";
/// Nobody could answer many prompts at once. ssh keeps an option's first value, so the user's win.
const OPTIONS: [&str; 4] = ["-T", "-x", "-oBatchMode=yes", "-oConnectTimeout=20"];

/// Whether `host` needs no login.
pub(super) fn is_this_machine(host: &Host) -> bool {
    let own = machine::host_name();
    let names = ["localhost", &own, own.split('.').next().unwrap_or(&own)];
    host.user.is_none() && (names.iter()).any(|name| name.eq_ignore_ascii_case(&host.name))
}

/// Has the login shell on `host` run `words`.
pub(super) fn command(host: &Host, words: &[&str]) -> anyhow::Result<Command> {
    let line = variable(VARIABLE).unwrap_or_else(|| "ssh".into());
    let line = shlex::split(&line).unwrap_or_default();
    let (program, options) = (line.split_first())
        .with_context(|| format!("{VARIABLE} is not a command, such as 'ssh -p 2222'"))?;
    let mut command = Command::new(program);
    command.args(options);
    if Path::new(program).ends_with("ssh") {
        command.args(OPTIONS);
    }
    command.arg(match &host.user {
        Some(user) => format!("{user}@{}", host.name),
        None => host.name.clone(),
    });
    for word in words {
        command.arg(&*shlex::try_quote(word)?);
    }
    Ok(command)
}
