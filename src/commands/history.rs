//! `gangway history`.

use std::process::ExitCode;
use std::time::Duration;

use gangway_wire::units::{Time, Walltime};

use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Show this user's jobs [default: your own]
    #[arg(short, long, value_name = "NAME", conflicts_with = "all")]
    user: Option<String>,
    /// Show everyone's jobs
    #[arg(short, long)]
    all: bool,
    /// Only the jobs that ended within this time, as 90m, 12h or 2d
    #[arg(long, value_name = "TIME", value_parser = span)]
    since: Option<Duration>,
    /// Only the last N jobs
    #[arg(long, value_name = "N")]
    last: Option<u32>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print a trace in the Standard Workload Format, for `gangway replay`
    #[arg(long, conflicts_with = "json")]
    swf: bool,
}

fn span(text: &str) -> Result<Duration, &'static str> {
    (text.parse().ok().and_then(Walltime::limit))
        .ok_or("expected a length of time, such as 90m, 12h or 2d")
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let owner = match args.user {
        None if !args.all => Some(client.who_am_i().await?.name),
        named => named,
    };
    let since = args.since.map(|span| Time::now().before(span));
    let history = client.history(owner, since, args.last.unwrap_or(u32::MAX));
    let (jobs, expiring) = tokio::try_join!(history, client.expiring())?;
    if args.json {
        terminal::print_json(&jobs.iter().map(views::json::job).collect())?;
    } else if args.swf {
        terminal::print(&views::swf(&jobs, &client.nodes().await?))?;
    } else {
        terminal::print(&views::history(&jobs))?;
    }
    views::warn_of_expiry(&expiring);
    Ok(ExitCode::SUCCESS)
}
