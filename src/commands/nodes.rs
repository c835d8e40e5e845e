//! `gangway nodes`.

use std::process::ExitCode;

use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let nodes = cluster::connect().await?.nodes().await?;
    if args.json {
        terminal::print_json(&nodes.iter().map(views::json::node).collect())?;
    } else {
        terminal::print(&views::nodes(&nodes))?;
    }
    Ok(ExitCode::SUCCESS)
}
