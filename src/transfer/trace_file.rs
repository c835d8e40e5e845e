//! Writes the file that `--trace` names.

use std::io::BufWriter;
use std::path::Path;

use anyhow::Context;
use gangway_client::Client;
use gangway_wire::job::JobInfo;
use gangway_wire::pattern::{self, Subject};

use crate::job_name::JobName;
use crate::{terminal, views};

pub const USUAL_NAME: &str = "trace-%j.json";

/// Says whether the job, or any of its `tasks` that has ended, was traced.
pub async fn fetch_traces(
    client: &Client,
    job: &JobInfo,
    tasks: &[JobInfo],
    to: Option<&Path>,
) -> anyhow::Result<bool> {
    let mut any = false;
    for job in [job].into_iter().chain(tasks) {
        if job.array.is_none() && job.progress.end().is_some() {
            any |= fetch(client, job, to).await?;
        }
    }
    Ok(any)
}

/// The name that the job gave counts only for its owner.
async fn fetch(client: &Client, job: &JobInfo, to: Option<&Path>) -> anyhow::Result<bool> {
    let Some(details) = &job.details else {
        return Ok(false);
    };
    let (Some(name), Some(_)) = (&details.trace, job.progress.run()) else {
        return Ok(false);
    };
    let is_own = client.who_am_i().await?.name == job.owner;
    let subject = Subject {
        job: job.id,
        name: &job.name,
        owner: &job.owner,
        task: job.task,
    };
    let name = pattern::expand(if is_own { name } else { USUAL_NAME }, subject);
    let home = Some(Path::new(&details.files.submit_dir)).filter(|it| is_own && it.is_dir());
    let path = to.or(home).unwrap_or(Path::new("")).join(&name);
    let timelines = client.timelines(job.id).await?;
    let written = (to.map_or(Ok(()), std::fs::create_dir_all))
        .and_then(|()| std::fs::File::create(&path))
        .and_then(|file| views::trace::write(&timelines, BufWriter::new(file)));
    written.with_context(|| format!("cannot write the trace {}", path.display()))?;
    let cut = match timelines.iter().filter(|(_, it)| it.is_cut).count() {
        0 => String::new(),
        ranks => format!("; {ranks} ranks made too many calls, and only their first are there"),
    };
    terminal::say(format_args!(
        "wrote the timeline of job {} to {}, for Perfetto{cut}",
        JobName::of(job),
        path.display()
    ));
    Ok(true)
}
