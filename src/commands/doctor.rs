//! `gangway doctor`.

use std::process::ExitCode;

use clap::ValueEnum;

use crate::doctor::{Check, Finding, Status};
use crate::terminal;

const AFTER_HELP: &str = "\
Exit codes: 1 if a check failed, which means that ordinary jobs cannot run; otherwise 0, even with \
warnings.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// The checks to make [default: all]
    #[arg(value_name = "CHECK")]
    checks: Vec<Check>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_wanted = |check: &&Check| args.checks.is_empty() || args.checks.contains(check);
    let mut findings = Vec::new();
    for check in Check::value_variants().iter().filter(is_wanted) {
        for finding in check.make().await {
            if !args.json {
                terminal::print(&finding.text())?;
            }
            findings.push(finding);
        }
    }
    if args.json {
        terminal::print_json(&findings.iter().map(Finding::json).collect())?;
    }
    let has_failed = findings.iter().any(|it| it.status == Status::Failed);
    Ok(u8::from(has_failed).into())
}
