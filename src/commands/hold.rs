//! `gangway hold` and `gangway release`.

use std::process::ExitCode;

use crate::cluster;
use crate::job_name::{self, JobName, Order};

#[derive(clap::Args)]
pub struct Args {
    /// The ids of jobs or arrays, or tasks as ARRAY_INDEX
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<JobName>,
}

pub async fn hold(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let hold = async |id| client.set_held(id, true).await;
    job_name::for_each(&client, &args.jobs, Order::YoungestFirst, hold).await
}

pub async fn release(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let release = async |id| client.set_held(id, false).await;
    job_name::for_each(&client, &args.jobs, Order::OldestFirst, release).await
}
