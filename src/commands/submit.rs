//! `gangway submit`.

use std::process::ExitCode;

use anyhow::Context;
use gangway_wire::spec::Mode;

use crate::job_flags::{self, JobArgs, Venue};
use crate::transfer::{self, Log};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    /// Also wait for the job to end, fetch its results, and exit with its code
    #[arg(short = 'W', long)]
    wait: bool,
    /// Do not run the job again if it loses a node
    #[arg(long)]
    no_requeue: bool,
    #[command(flatten)]
    job: JobArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let requeue = !args.no_requeue;
    let draft = args.job.load(Venue::Cluster, Mode::Batch { requeue })?;
    let mut client = cluster::connect().await?;
    if args.wait {
        client = client.persist(terminal::say_outage);
    }
    let expiring = client.expiring().await.context(transfer::NOT_QUEUED)?;
    views::warn_of_expiry(&expiring);
    let (id, spec) = draft.submit(&client, Venue::Cluster).await?;
    terminal::print(&format!("{id}\n"))?;
    transfer::announce_output_files(id, &spec.files, args.wait);
    if !args.wait {
        return Ok(ExitCode::SUCCESS);
    }
    let job = client.wait(id).await?;
    Ok(transfer::conclude(&client, &job, views::report_end(&job), Log::ToFiles).await)
}
