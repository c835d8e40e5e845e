//! `gangway wait`.

use std::process::ExitCode;

use gangway_wire::job::JobId;

use crate::{cluster, terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// The job's id
    job: JobId,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = cluster::connect().await?.persist(terminal::say_outage);
    let job = client.wait(args.job).await?;
    let code = views::report_end(&job);
    if let Some(results) = views::results(&job).filter(|results| !results.fetched) {
        let (id, amount) = (job.id, views::amount(results.files as usize, results.size));
        terminal::say(format_args!(
            "job {id} left {amount}; run `gangway fetch {id}`"
        ));
    }
    Ok(code.into())
}
