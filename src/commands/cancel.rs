//! `gangway cancel`.

use std::process::ExitCode;

use gangway_client::ClientError;
use gangway_wire::job::{JobId, JobState, exit};

use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The jobs' ids
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<JobId>,
}

pub async fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let mut code = ExitCode::SUCCESS;
    // Youngest first, or ending one job would start the next that is to be cancelled.
    args.jobs.sort_unstable();
    for &id in args.jobs.iter().rev() {
        match client.cancel(id).await.map(|job| job.progress.state()) {
            Ok(JobState::Cancelled) => {}
            Ok(state) => terminal::say(format_args!("job {id} had already ended as {state}")),
            Err(ClientError::Refused(reason)) => {
                terminal::say(reason);
                code = exit::REFUSED.into();
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(code)
}
