//! `gangway controller`.

use std::process::ExitCode;

use crate::controller_site::{ControllerFlags, ControllerSite};
use crate::daemon;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    controller: ControllerFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    daemon::log_to_stderr();
    let (site, _) = ControllerSite::claim(args.controller)?;
    site.serve(Vec::new(), "").await?;
    Ok(ExitCode::SUCCESS)
}
