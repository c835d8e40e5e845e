//! `gangway status`.

use std::process::ExitCode;

use crate::job_name::JobName;
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// The id of a job or an array, or a task as ARRAY_INDEX
    job: JobName,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let job = client.status(args.job.id(&client).await?).await?;
    let tasks = client.tasks_of(&job).await?;
    if args.json {
        terminal::print_json(&views::json::status(&job, &tasks))?;
    } else {
        terminal::print(&views::status(&job, &tasks))?;
    }
    Ok(ExitCode::SUCCESS)
}
