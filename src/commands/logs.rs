//! `gangway logs`.

use std::process::ExitCode;

use gangway_wire::job::JobId;

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut logs = cluster::connect().await?.logs(args.job).await?;
    while let Some(output) = logs.next().await? {
        if let Err(error) = terminal::relay(&output) {
            terminal::unless_reader_left(error)?;
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}
