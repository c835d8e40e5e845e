//! `gangway fetch`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use gangway_wire::spec::Place;

use crate::job_name::JobName;
use crate::transfer::{self, Log};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the results [default: the submit directory if it is here, else the current one]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// The id of a job or an array, or a task as ARRAY_INDEX
    job: JobName,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, id) = (cluster::connect().await?, args.job);
    let job = client.status(id.id(&client).await?).await?;
    let Some(details) = &job.details else {
        bail!(
            "job {id} belongs to {}; only they and admins may fetch its results",
            job.owner
        );
    };
    let tasks = client.tasks_of(&job).await?;
    let has_ended = job.progress.end().is_some();
    ensure!(
        has_ended || tasks.iter().any(|task| task.progress.end().is_some()),
        "job {id} has not ended, but is {}; fetch its results after `gangway wait {id}`",
        job.progress.state()
    );
    if !has_ended {
        terminal::say(format_args!(
            "array {id} has not ended; fetch it again for the tasks that are still to end"
        ));
    }
    [&job].into_iter().chain(&tasks).for_each(views::say_notes);
    let is_traced = transfer::fetch_traces(&client, &job, &tasks, args.to.as_deref()).await?;
    if details.files.place == Place::Shared {
        let dir = terminal::escape(&details.files.submit_dir);
        terminal::say(format_args!(
            "job {id} worked in the shared directory {dir}, so its files are there"
        ));
    } else if !transfer::fetch(&client, &job, &tasks, args.to.as_deref(), Log::ToFiles).await?
        && !is_traced
    {
        terminal::say(format_args!(
            "job {id} left no files; `gangway logs {id}` gives its output"
        ));
    }
    Ok(ExitCode::SUCCESS)
}
