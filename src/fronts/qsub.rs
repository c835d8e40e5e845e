//! `qsub`.

use std::process::ExitCode;

use gangway_script::directives::{Dialect, Notice, pbs};
use gangway_wire::job::PBS_SUFFIX;

use crate::script_job::{self, Batch, Source};
use crate::transfer::{self, Log};
use crate::{batch, terminal};

const HELP: &str = "\
Usage: qsub [OPTIONS] [SCRIPT | -- COMMAND [ARGS...]]

Queues a job script, from standard input if none is named, on a Gangway cluster, and prints its id.

  -l LIST              select=N:ncpus=C:mpiprocs=R, nodes=N:ppn=R, walltime=H:M:S, mem=SIZE
  -N NAME, -q QUEUE    The job's name; its partition
  -o PATH, -e PATH     The files for its output; -j oe joins them
  -v LIST, -V          Pass these variables; pass all
  -J RANGE, -t RANGE   Make an array
  -m abe, -M ADDRESS   Send mail
  -W depend=afterok:ID Wait for another job; -W block=true waits for this one
  -F ARGS, -d DIR      The script's arguments; its directory
  -h, -z               Hold the job; do not print its id
";
const FAILURE: u8 = 1;
const BAD_OPTION: u8 = 2;
/// What PBS calls a job whose script is no file.
const UNNAMED: &str = "STDIN";

#[derive(clap::Args)]
pub struct Args {
    words: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(submit(&args.words).await.unwrap_or_else(|error| {
        terminal::say_as("qsub", format_args!("{error:#}"));
        match error.is::<Notice>() {
            true => BAD_OPTION.into(),
            false => FAILURE.into(),
        }
    }))
}

async fn submit(words: &[String]) -> anyhow::Result<ExitCode> {
    let (mut typed, script) = pbs::command_line(words)?;
    if let Some(text) = script_job::help_or_version(&typed, HELP) {
        return terminal::print(&text).map(|()| ExitCode::SUCCESS);
    }
    let source = match (typed.take("wrap"), script) {
        (Some(command), _) => Source::of_command(UNNAMED, command.text())?,
        (None, Some(name)) => Source::open(&name, &[])?,
        (None, None) => Source::from_stdin(UNNAMED)?,
    };
    let mut batch = Batch::of_script(source, Some(Dialect::Pbs), typed)?;
    let client = batch.connect().await?;
    anyhow::ensure!(!batch.flags.test_only, "for --test-only, use sbatch");
    let (waits, is_quiet) = (batch.flags.wait, batch.is_quiet);
    let (id, spec) = batch.queue(&client).await?;
    if !is_quiet {
        let tasks = spec.wishes.array.map_or("", |_| "[]");
        terminal::print(&format!("{id}{tasks}{PBS_SUFFIX}\n"))?;
        transfer::announce_output_files(id, &spec.files, waits);
    }
    if !waits {
        return Ok(ExitCode::SUCCESS);
    }
    let (job, tasks, code) = batch::await_end(&client, id).await?;
    Ok(transfer::conclude(&client, &job, &tasks, code, Log::ToFiles).await)
}
