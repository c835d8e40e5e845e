//! `gangway fetch`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use gangway_wire::job::JobId;
use gangway_wire::spec::Place;

use crate::transfer::{self, Log};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the results [default: the submit directory if it is here, else the current one]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (client, id) = (cluster::connect().await?, args.job);
    let job = client.status(id).await?;
    let Some(details) = &job.details else {
        bail!(
            "job {id} belongs to {}; only they and admins may fetch its results",
            job.owner
        );
    };
    ensure!(
        job.progress.end().is_some(),
        "job {id} has not ended, but is {}; fetch its results after `gangway wait {id}`",
        job.progress.state()
    );
    views::say_notes(&job);
    if details.files.place == Place::Shared {
        let dir = terminal::escape(&details.files.submit_dir);
        terminal::say(format_args!(
            "job {id} worked in the shared directory {dir}, so its files are there"
        ));
    } else if !transfer::fetch(&client, &job, args.to.as_deref(), Log::ToFiles).await? {
        terminal::say(format_args!(
            "job {id} left no files; `gangway logs {id}` gives its output"
        ));
    }
    Ok(ExitCode::SUCCESS)
}
