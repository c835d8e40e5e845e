//! `gangway run`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Context;
use gangway_client::{Attached, Client, Event, Input};
use gangway_wire::job::{JobId, JobInfo, exit};
use gangway_wire::link::Patience;
use tokio::io::AsyncReadExt;

use crate::job_flags::{self, JobArgs, Venue};
use crate::signals::Interrupts;
use crate::{cluster, embedded, terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
pub struct Args {
    /// Run on this machine, even if a cluster is configured
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    job: JobArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let credentials = if args.local {
        None
    } else {
        cluster::configured()?
    };
    let venue = if credentials.is_some() {
        Venue::Cluster
    } else {
        Venue::Embedded
    };
    let (spec, module) = args.job.load(venue)?;
    let (client, _cluster) = match credentials {
        Some(credentials) => (
            Client::connect(&credentials, Patience::Network).await?,
            None,
        ),
        None => {
            let (client, cluster) = embedded::start(&spec.resources).await?;
            (client, Some(cluster))
        }
    };
    let (job, input) = client.run(&spec, &module).await?;
    drop(module);
    let id = job.id();
    tokio::spawn(cancel_on_interrupt(
        Interrupts::catch()?,
        client.clone(),
        id,
    ));
    match stream(job, input).await? {
        Ok(ended) => Ok(views::report_end(&ended)),
        Err(unwritable) => {
            client.cancel(id).await?;
            if unwritable.kind() != io::ErrorKind::BrokenPipe {
                terminal::say(format_args!(
                    "cancelled job {id}: cannot write its output: {unwritable}"
                ));
            }
            Ok(exit::ENDED_BY_GANGWAY.into())
        }
    }
}

/// Follows the job to its end, or until its output has nowhere to go.
async fn stream(mut job: Attached, input: Input) -> anyhow::Result<io::Result<JobInfo>> {
    let mut input = Some(input);
    loop {
        let id = job.id();
        match job
            .next_event()
            .await
            .with_context(|| format!("job {id}"))?
        {
            Event::Waiting(job) => terminal::say(views::waiting_notice(&job)),
            Event::Started => _ = input.take().map(|input| tokio::spawn(feed(input))),
            Event::Output(output) => {
                if let Err(error) = terminal::relay(&output) {
                    return Ok(Err(error));
                }
            }
            Event::Ended(job) => return Ok(Ok(*job)),
        }
    }
}

async fn feed(mut input: Input) {
    if reading_would_suspend_us() {
        return;
    }
    let (mut stdin, mut chunk) = (tokio::io::stdin(), Vec::with_capacity(64 << 10));
    while matches!(stdin.read_buf(&mut chunk).await, Ok(1..)) && input.write(&chunk).await.is_ok() {
        chunk.clear();
    }
}

/// A shell's background job is stopped when it reads the terminal.
fn reading_would_suspend_us() -> bool {
    let foreground = || rustix::termios::tcgetpgrp(io::stdin());
    io::stdin().is_terminal() && foreground().is_ok_and(|group| group != rustix::process::getpgrp())
}

/// The first signal ends the job in good order. A second does not wait for that.
async fn cancel_on_interrupt(mut interrupts: Interrupts, client: Client, job: JobId) {
    interrupts.next().await;
    // The job's own stream reports the outcome.
    tokio::spawn(async move { client.cancel(job).await });
    interrupts.next().await;
    std::process::exit(exit::ENDED_BY_GANGWAY.into());
}
