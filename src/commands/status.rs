//! `gangway status`.

use std::process::ExitCode;

use gangway_wire::job::JobId;

use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let job = cluster::connect().await?.status(args.job).await?;
    if args.json {
        terminal::print_json(&views::json::job(&job))?;
    } else {
        terminal::print(&views::status(&job))?;
    }
    Ok(ExitCode::SUCCESS)
}
