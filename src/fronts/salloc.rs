//! `salloc`.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;

use anyhow::{Context, bail};
use gangway_client::{Client, ClientError, Event, Log};
use gangway_script::directives::{Notice, slurm};
use gangway_wire::job::{JobId, JobInfo, Progress};
use gangway_wire::protocol::Until;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use super::sbatch::{BAD_OPTION, FAILURE};
use crate::script_job::{self, Batch};
use crate::signals::Interrupts;
use crate::{steps, terminal, transfer, views};

const HELP: &str = "\
Usage: salloc [OPTIONS] [COMMAND [ARGS...]]

Waits for nodes on a Gangway cluster, and holds them while COMMAND runs on this machine. Without one,
it opens your shell. There, `srun`, `mpirun` and `gangway run` start steps on those nodes. It takes the
options that size a job for `sbatch`.
";

#[derive(clap::Args)]
pub struct Args {
    words: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(allocate(&args.words).await.unwrap_or_else(|error| {
        say(format_args!("error: {error:#}"));
        ExitCode::from(if error.is::<Notice>() {
            BAD_OPTION
        } else {
            FAILURE
        })
    }))
}

fn say(message: impl std::fmt::Display) {
    terminal::say_as("salloc", message);
}

async fn allocate(words: &[String]) -> anyhow::Result<ExitCode> {
    let (typed, command) = slurm::command_line(words)?;
    if let Some(text) = script_job::help_or_version(&typed, HELP) {
        return terminal::print(&text).map(|()| ExitCode::SUCCESS);
    }
    let shell = [std::env::var("SHELL").unwrap_or("/bin/sh".into())];
    let (name, command) = match command {
        [] => ("interactive", &shell[..]),
        [name, ..] => (name.as_str(), command),
    };
    let mut batch = Batch::of_allocation(name, typed)?;
    let is_quiet = batch.is_quiet;
    let tell = |message: String| (!is_quiet).then(|| say(message));
    let client = batch.connect().await?.persist(terminal::say_outage);
    let mut interrupts = Interrupts::catch_with_hang_up()?;
    let (id, spec) = batch.queue(&client).await?;
    let mut log = client.log(id, Until::End);
    tokio::select! {
        granted = grant(&mut log, id, tell) => granted?,
        () = interrupts.next() => {
            client.cancel(id).await?;
            bail!("Job allocation {id} has been revoked");
        }
    };
    tell(format!("Granted job allocation {id}"));
    // The job lasts only while its log is followed.
    let revoked = tokio::spawn(async move {
        if let Ok(job) = next_state(&mut log, |it| it.end().is_some()).await {
            let reason = job.progress.reason().unwrap_or_default();
            say(format_args!(
                "Job allocation {id} has been revoked: {reason}"
            ));
        }
    });
    let code = run_command(&client, id, &spec.step.env, command).await;
    if !revoked.is_finished() {
        revoked.abort();
        tell(format!("Relinquishing job allocation {id}"));
    }
    let job = client
        .relinquish(id, *code.as_ref().unwrap_or(&FAILURE))
        .await?;
    Ok(transfer::conclude(&client, &job, &[], code?, transfer::Log::Seen).await)
}

async fn grant(
    log: &mut Log,
    id: JobId,
    tell: impl Fn(String) -> Option<()>,
) -> anyhow::Result<()> {
    let mut job = next_state(log, |_| true).await?;
    if matches!(job.progress, Progress::Waiting { .. }) {
        tell(format!("Pending job allocation {id}"));
        tell(views::waiting_notice(&job));
        job = next_state(log, |it| !matches!(it, Progress::Waiting { .. })).await?;
    }
    match job.progress.end() {
        Some(end) => bail!("Job allocation {id} has been revoked: {}", end.ending),
        None => Ok(()),
    }
}

async fn next_state(
    log: &mut Log,
    is_wanted: fn(&Progress) -> bool,
) -> Result<JobInfo, ClientError> {
    loop {
        match log.next().await?.ok_or_else(ClientError::out_of_turn)? {
            Event::Job(job) if is_wanted(&job.progress) => return Ok(*job),
            _ => {}
        }
    }
}

/// Gives its exit code, as a shell would.
async fn run_command(
    client: &Client,
    id: JobId,
    own_variables: &[(String, String)],
    words: &[String],
) -> anyhow::Result<u8> {
    let (name, args) = words.split_first().context("no command is named")?;
    let mut command = Command::new(name);
    let inherited = std::env::vars_os().map(|(name, _)| name);
    for stale in inherited.filter(|name| script_job::is_job_variable(&name.to_string_lossy())) {
        command.env_remove(stale);
    }
    let granted = client.variables(id).await?;
    // This is not a node of the job, so PBS's would mislead.
    let variables =
        (own_variables.iter().chain(&granted)).filter(|(name, _)| name.starts_with("SLURM_"));
    command
        .envs(variables.cloned())
        .env(steps::VARIABLE, id.to_string());
    // Ctrl-C reaches the command from the terminal, and is for it alone.
    let (mut hang_up, mut terminate) = (
        signal(SignalKind::hangup())?,
        signal(SignalKind::terminate())?,
    );
    let mut child = (command.args(args).spawn()).with_context(|| format!("cannot run {name}"))?;
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    loop {
        tokio::select! {
            status = child.wait() => {
                let status = status?;
                let code = status.code().or(status.signal().map(|signal| 128 + signal));
                return Ok(code.map_or(FAILURE, |code| code as u8));
            }
            // An interactive shell heeds no other signal.
            _ = async { tokio::select! { it = hang_up.recv() => it, it = terminate.recv() => it } } => {
                pid.map(|pid| kill_process(pid, Signal::HUP)).transpose()?;
            }
        }
    }
}
