//! `gangway submit`.

use std::process::ExitCode;

use anyhow::Context;
use gangway_wire::spec::Mode;
use gangway_wire::wishes::Array;

use crate::job_flags::{self, JobArgs, Venue};
use crate::transfer::{self, Log};
use crate::{cluster, terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    /// Also wait for the job to end, fetch its results, and exit with its code
    #[arg(short = 'W', long)]
    wait: bool,
    /// Do not run the job again if it loses a node, nor let it be preempted
    #[arg(long)]
    no_requeue: bool,
    /// Run one task for each index, as 1-1000:2%50: the odd ones up to 1000, and 50 at a time
    #[arg(short, long, value_name = "INDICES", overrides_with = "array")]
    array: Option<Array>,
    /// Keep it from starting until `gangway release`
    #[arg(short = 'H', long)]
    hold: bool,
    /// Say when it would start and what it would wait for, and queue nothing
    #[arg(long, conflicts_with = "wait")]
    test_only: bool,
    /// With --test-only, print a JSON object
    #[arg(long, requires = "test_only")]
    json: bool,
    #[command(flatten)]
    job: JobArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let requeue = !args.no_requeue;
    let mut draft = args.job.load(Venue::Cluster, Mode::Batch { requeue })?;
    (draft.spec.wishes.array, draft.spec.wishes.hold) = (args.array, args.hold);
    let mut client = cluster::connect().await?;
    if args.test_only {
        let job = draft.test(&client).await?;
        match args.json {
            true => terminal::print_json(&views::json::trial(&job))?,
            false => terminal::print(&views::trial(&job))?,
        }
        return Ok(ExitCode::SUCCESS);
    }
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
    let tasks = client.tasks_of(&job).await?;
    let code = views::report_end(&job, &tasks);
    Ok(transfer::conclude(&client, &job, &tasks, code, Log::ToFiles).await)
}
