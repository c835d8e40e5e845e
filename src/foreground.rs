//! Follows a job in the foreground: its input, its output, Ctrl-C and its end.

use std::io::{self, IsTerminal};

use anyhow::Context;
use gangway_client::{Client, ClientError, Event, Log};
use gangway_wire::job::{End, Ending, JobId, JobInfo, Progress, exit};
use gangway_wire::protocol::{InputChunk, Output, Until};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;

use crate::job_flags::Venue;
use crate::signals::Interrupts;
use crate::{terminal, views};

const INPUT_CHUNK_BYTES: usize = 256 << 10;

/// A job that was submitted to run in the foreground.
pub struct Job<'a> {
    pub client: &'a Client,
    pub id: JobId,
    pub venue: Venue,
    /// Whether standard input is passed to rank 0.
    pub reads_input: bool,
}

pub struct Ended {
    pub job: JobInfo,
    /// Why its output had nowhere to go, if that cut it short.
    unwritable: Option<io::Error>,
}

impl Job<'_> {
    pub async fn follow(
        self,
        mut deliver: impl FnMut(&Output) -> io::Result<()>,
    ) -> anyhow::Result<Ended> {
        let (client, id) = (self.client, self.id);
        let mut helpers = JoinSet::new();
        helpers.spawn(cancel_on_interrupt(
            Interrupts::catch_with_hang_up()?,
            client.clone(),
            id,
        ));
        let mut log = client.log(id, Until::End);
        let (mut is_unfed, mut is_waiting) = (self.reads_input, false);
        let (mut job, unwritable) = loop {
            let event = log
                .next()
                .await
                .and_then(|event| event.ok_or_else(ClientError::out_of_turn));
            match event.with_context(|| format!("job {id}"))? {
                Event::Output(output) => {
                    if let Err(error) = deliver(&output) {
                        break (self.cancel(log).await?, Some(error));
                    }
                }
                Event::Job(job) => match job.progress {
                    Progress::Waiting { .. } if !is_waiting => {
                        is_waiting = true;
                        terminal::say(views::waiting_notice(&job));
                    }
                    Progress::Running(_) if is_unfed => {
                        is_unfed = false;
                        let client = client.clone();
                        helpers.spawn(feed(move |chunk| {
                            let client = client.clone();
                            async move { client.pass_input(id, chunk).await }
                        }));
                    }
                    Progress::Ended { .. } => break (*job, None),
                    _ => {}
                },
            }
        };
        if let Progress::Ended {
            end:
                End {
                    ending: Ending::Cancelled { by },
                    ..
                },
            ..
        } = &mut job.progress
            && self.venue == Venue::Embedded
        {
            *by = "you".into();
        }
        Ok(Ended { job, unwritable })
    }

    /// Cancels the job instead of following it.
    pub async fn abandon(self) -> Result<JobInfo, ClientError> {
        self.cancel(self.client.log(self.id, Until::End)).await
    }

    /// An embedded job cannot end while its output waits for a reader.
    async fn cancel(&self, mut log: Log) -> Result<JobInfo, ClientError> {
        let discard = async {
            while let Ok(Some(_)) = log.next().await {}
            std::future::pending().await
        };
        tokio::select! {
            ended = self.client.cancel(self.id) => ended,
            never = discard => never,
        }
    }
}

impl Ended {
    /// Says why the job ended, unless it ended well, and gives the code to exit with.
    pub fn report(&self) -> u8 {
        let Some(error) = &self.unwritable else {
            return views::report_end(&self.job, &[]);
        };
        if error.kind() != io::ErrorKind::BrokenPipe {
            terminal::say(format_args!(
                "cancelled job {}: cannot write its output: {error}",
                self.job.id
            ));
        }
        exit::ENDED_BY_GANGWAY
    }
}

/// Gives standard input to `pass`, until either ends.
pub async fn feed<F: Future<Output = Result<(), ClientError>>>(pass: impl Fn(InputChunk) -> F) {
    let mut stdin = (!reading_would_suspend_us()).then(tokio::io::stdin);
    let (mut offset, mut buffer) = (0, Vec::with_capacity(INPUT_CHUNK_BYTES));
    loop {
        buffer.clear();
        if let Some(stdin) = &mut stdin {
            // Input that cannot be read has ended.
            let _ = stdin.read_buf(&mut buffer).await;
        }
        let bytes = buffer.clone().into();
        if pass(InputChunk { offset, bytes }).await.is_err() || buffer.is_empty() {
            return;
        }
        offset += buffer.len() as u64;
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
    // The job's log reports the outcome.
    tokio::spawn(async move { client.cancel(job).await });
    interrupts.next().await;
    std::process::exit(exit::ENDED_BY_GANGWAY.into());
}
