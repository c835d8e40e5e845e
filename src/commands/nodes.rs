//! `gangway nodes`.

use std::process::ExitCode;

use gangway_wire::protocol::AdminRequest;

use crate::{cluster, node_views, terminal};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Let a node finish its jobs, and give it no more
    Drain {
        name: String,
        /// What `gangway nodes` tells everyone
        #[arg(long, value_name = "TEXT", default_value = "no reason given")]
        reason: String,
    },
    /// Give a drained node jobs again
    Resume { name: String },
    /// Forget a node that runs nothing, and revoke its key
    Remove { name: String },
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (report, request) = match args.change {
        None => return list(args.json).await,
        Some(Change::Drain { name, reason }) => (
            format!("{name} finishes its jobs, and takes no more"),
            AdminRequest::Drain { node: name, reason },
        ),
        Some(Change::Resume { name }) => (
            format!("{name} may take jobs again"),
            AdminRequest::Resume(name),
        ),
        Some(Change::Remove { name }) => {
            (format!("{name} is removed"), AdminRequest::RemoveNode(name))
        }
    };
    cluster::change_as_admin(request).await?;
    terminal::say(report);
    Ok(ExitCode::SUCCESS)
}

async fn list(json: bool) -> anyhow::Result<ExitCode> {
    let nodes = cluster::connect().await?.nodes().await?;
    if json {
        terminal::print_json(&nodes.iter().map(node_views::json).collect())?;
    } else {
        terminal::print(&node_views::table(&nodes))?;
    }
    Ok(ExitCode::SUCCESS)
}
