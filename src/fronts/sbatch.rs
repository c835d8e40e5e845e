//! `sbatch`.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use gangway_script::directives::{Dialect, Notice, slurm};
use gangway_wire::job::{Ending, JobInfo};

use super::listing::spelling;
use crate::script_job::{self, Batch, Source};
use crate::transfer::{self, Log};
use crate::{batch, terminal};

const HELP: &str = "\
Usage: sbatch [OPTIONS] [SCRIPT [ARGS...]]

Queues a job script, from standard input if none is named, on a Gangway cluster. It takes Slurm's
options and SBATCH_* variables, and warns of those that it ignores. `gangway submit --help` has the
options that size a job.

      --parsable     Print only the job's id
  -Q, --quiet        Do not print it
      --test-only    Say when the job would start, and queue nothing
  -W, --wait         Wait for the end, fetch the results, and exit with the script's code
      --wrap=TEXT    Take this as the script
";
pub(super) const FAILURE: u8 = 1;
pub(super) const BAD_OPTION: u8 = 255;

#[derive(clap::Args)]
pub struct Args {
    words: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(submit(&args.words).await.unwrap_or_else(|error| {
        terminal::say_as("sbatch", format_args!("error: {error:#}"));
        match error.is::<Notice>() {
            true => BAD_OPTION.into(),
            false => FAILURE.into(),
        }
    }))
}

async fn submit(words: &[String]) -> anyhow::Result<ExitCode> {
    let (mut typed, operands) = slurm::command_line(words)?;
    if let Some(text) = script_job::help_or_version(&typed, HELP) {
        return terminal::print(&text).map(|()| ExitCode::SUCCESS);
    }
    let source = match (typed.take("wrap"), operands) {
        (Some(wrap), []) => Source::of_command("wrap", wrap.text())?,
        (Some(_), _) => bail!("Script arguments not permitted with --wrap option"),
        (None, []) => with_interpreter_line(Source::from_stdin("sbatch")?)?,
        (None, [name, args @ ..]) => with_interpreter_line(Source::open(name, args)?)?,
    };
    let mut given = slurm::variables(|name| std::env::var(name).ok())?;
    given.extend(typed);
    let mut batch = Batch::of_script(source, Some(Dialect::Slurm), given)?;
    let client = batch.connect().await?;
    if batch.flags.test_only {
        terminal::say_as("sbatch", forecast(&batch.test(&client).await?));
        return Ok(ExitCode::SUCCESS);
    }
    let (waits, is_quiet) = (batch.flags.wait, batch.is_quiet);
    let preamble = match batch.is_parsable {
        true => "",
        false => "Submitted batch job ",
    };
    let (id, spec) = batch.queue(&client).await?;
    if !is_quiet {
        terminal::print(&format!("{preamble}{id}\n"))?;
        transfer::announce_output_files(id, &spec.files, waits);
    }
    if !waits {
        return Ok(ExitCode::SUCCESS);
    }
    let (job, tasks, _) = batch::await_end(&client, id).await?;
    let code = tasks.iter().chain([&job]).map(exit_code).max();
    let code = code.unwrap_or(FAILURE);
    Ok(transfer::conclude(&client, &job, &tasks, code, Log::ToFiles).await)
}

fn with_interpreter_line(source: Source) -> anyhow::Result<Source> {
    ensure!(
        source.has_interpreter_line(),
        "This does not look like a batch script. Start {} with the line #!/bin/bash",
        source.name
    );
    Ok(source)
}

/// The script's own, and one for any other bad end.
fn exit_code(job: &JobInfo) -> u8 {
    match job.progress.end().map(|end| &end.ending) {
        Some(Ending::Completed) => 0,
        Some(Ending::ScriptFailed { exit_code }) => *exit_code,
        _ => FAILURE,
    }
}

/// In Slurm's words, though the job has neither an id nor nodes yet.
fn forecast(job: &JobInfo) -> String {
    let start = spelling::date(job.progress.expected_start(), "Unknown");
    format!(
        "Job {} to start at {start} using {} processors on nodes (null) in partition {}",
        job.id,
        job.resources.cpus(),
        job.partition
    )
}
