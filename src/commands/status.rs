//! `gangway status`.

use std::process::ExitCode;

use anyhow::ensure;
use gangway_wire::job::StepId;

use crate::job_name::JobName;
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// List every rank, with what it is doing
    #[arg(long)]
    ranks: bool,
    /// Sum up this step of a script, counting from 0 [default: the one that runs, or the longest]
    #[arg(long, value_name = "NUMBER")]
    step: Option<u32>,
    /// The id of a job or an array, or a task as ARRAY_INDEX
    job: JobName,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?;
    let job = client.status(args.job.id(&client).await?).await?;
    let tasks = client.tasks_of(&job).await?;
    let is_asked_for = args.ranks || args.step.is_some();
    ensure!(
        job.details.is_some() || !is_asked_for,
        "job {} belongs to {}; only they and admins may see its ranks",
        args.job,
        job.owner
    );
    let step = args.step.map(|number| StepId(number.saturating_add(1)));
    let profile = match job.details.is_some() && job.progress.run().is_some() {
        true => client.profile(job.id, step).await?,
        false => None,
    };
    if profile.is_none() && is_asked_for {
        terminal::say(match job.array {
            Some(_) => "an array has no ranks of its own; name a task, as ARRAY_INDEX",
            None => "there are no ranks to show: no such step of a module or of HPL has started",
        });
    }
    if args.json {
        let mut object = views::json::status(&job, &tasks);
        object["summary"] = profile.as_ref().map(views::profile::json).into();
        terminal::print_json(&object)?;
    } else {
        let summary = profile.map(|it| format!("\n{}", views::profile::summary(&it, args.ranks)));
        terminal::print(&(views::status(&job, &tasks) + &summary.unwrap_or_default()))?;
    }
    Ok(ExitCode::SUCCESS)
}
