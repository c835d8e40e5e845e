//! `gangway wait`.

use std::process::ExitCode;

use gangway_wire::job::JobId;

use crate::{cluster, views};

#[derive(clap::Args)]
pub struct Args {
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let job = cluster::connect().await?.wait(args.job).await?;
    Ok(views::report_end(&job))
}
