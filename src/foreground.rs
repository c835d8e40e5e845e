//! Follows a job in the foreground: its input, its output, Ctrl-C and its end.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Context;
use gangway_client::{Attached, Client, Event, Input};
use gangway_wire::job::{JobId, JobInfo, exit};
use gangway_wire::protocol::Output;
use tokio::io::AsyncReadExt;

use crate::signals::Interrupts;
use crate::{terminal, views};

/// Gives the code to exit with. Standard input is read only if there is an `input` to take it.
pub async fn follow(
    client: &Client,
    job: Attached,
    input: Option<Input>,
    deliver: impl FnMut(&Output) -> io::Result<()>,
) -> anyhow::Result<ExitCode> {
    let id = job.id();
    tokio::spawn(cancel_on_interrupt(
        Interrupts::catch()?,
        client.clone(),
        id,
    ));
    match stream(job, input, deliver).await? {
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
async fn stream(
    mut job: Attached,
    mut input: Option<Input>,
    mut deliver: impl FnMut(&Output) -> io::Result<()>,
) -> anyhow::Result<io::Result<JobInfo>> {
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
                if let Err(error) = deliver(&output) {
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
