//! `gangway cancel`.

use std::process::ExitCode;

use gangway_wire::job::JobState;

use crate::job_name::{self, JobName, Order};
use crate::{cluster, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The ids of jobs or arrays, or tasks as ARRAY_INDEX
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<JobName>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let cancel = async |id| {
        let job = client.cancel(id).await?;
        let (name, state) = (JobName::of(&job), job.progress.state());
        if state != JobState::Cancelled {
            terminal::say(format_args!("job {name} had already ended as {state}"));
        }
        Ok(())
    };
    job_name::for_each(&client, &args.jobs, Order::YoungestFirst, cancel).await
}
