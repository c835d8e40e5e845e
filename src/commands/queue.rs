//! `gangway queue`.

use std::process::ExitCode;

use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let (jobs, expiring) = tokio::try_join!(client.queue(), client.expiring())?;
    if args.json {
        terminal::print_json(&views::json::queue(&jobs))?;
    } else {
        terminal::print(&views::queue(&jobs))?;
    }
    views::warn_of_expiry(&expiring);
    Ok(ExitCode::SUCCESS)
}
