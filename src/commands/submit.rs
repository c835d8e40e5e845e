//! `gangway submit`.

use std::process::ExitCode;

use crate::job_flags::{self, JobArgs, Venue};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    /// Also wait for the job to end, and exit with its code
    #[arg(short = 'W', long)]
    wait: bool,
    #[command(flatten)]
    job: JobArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (spec, module) = args.job.load(Venue::Cluster)?;
    let client = cluster::connect().await?;
    let id = client.submit(&spec, Some(&module)).await?;
    terminal::print(&format!("{id}\n"))?;
    if args.wait {
        return Ok(views::report_end(&client.wait(id).await?));
    }
    Ok(ExitCode::SUCCESS)
}
