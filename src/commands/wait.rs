//! `gangway wait`.

use std::process::ExitCode;

use gangway_wire::units::Size;

use crate::job_name::JobName;
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a job or an array, or a task as ARRAY_INDEX
    job: JobName,
}

pub async fn run(Args { job: name }: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?.persist(terminal::say_outage);
    let job = client.wait(name.id(&client).await?).await?;
    let tasks = client.tasks_of(&job).await?;
    let code = views::report_end(&job, &tasks);
    let left = [&job].into_iter().chain(&tasks).filter_map(views::results);
    let left = (left.filter(|results| !results.fetched))
        .map(|results| (results.files as usize, results.size.0))
        .reduce(|(files, bytes), more| (files + more.0, bytes.saturating_add(more.1)));
    if let Some((files, bytes)) = left {
        let amount = match files {
            0 => "its output".into(),
            _ => views::amount(files, Size(bytes)),
        };
        terminal::say(format_args!(
            "job {name} left {amount}; run `gangway fetch {name}`"
        ));
    }
    Ok(code.into())
}
