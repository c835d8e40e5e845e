//! `gangway submit`.

use std::process::ExitCode;

use crate::batch::{self, BatchArgs};
use crate::job_flags::{self, Venue};
use crate::script_job::{Batch, Recorded, Source};
use crate::transfer::{self, Log};
use crate::{terminal, views};

#[derive(clap::Args)]
#[command(after_help = job_flags::AFTER_HELP)]
#[command(mut_arg("command", |arg| {
    arg.help("A WebAssembly module or a Slurm or PBS job script, and the arguments to pass to it")
}))]
pub struct Args {
    #[command(flatten)]
    batch: Recorded<BatchArgs>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Recorded { parsed, given } = args.batch;
    let mut batch = match Source::if_script(parsed.job.command())? {
        Some(source) => Batch::of_script(source, None, given)?,
        None => {
            let BatchArgs { flags, job } = parsed;
            flags.enter_directory()?;
            let draft = job.load(Venue::Cluster, flags.mode())?;
            Batch::of_module(flags, draft)
        }
    };
    let (client, waits) = (batch.connect().await?, batch.flags.wait);
    if batch.flags.test_only {
        let as_json = batch.flags.json;
        let job = batch.test(&client).await?;
        match as_json {
            true => terminal::print_json(&views::json::trial(&job))?,
            false => terminal::print(&views::trial(&job))?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let (id, spec) = batch.queue(&client).await?;
    terminal::print(&format!("{id}\n"))?;
    transfer::announce_output_files(id, &spec.files, waits);
    if !waits {
        return Ok(ExitCode::SUCCESS);
    }
    let (job, tasks, code) = batch::await_end(&client, id).await?;
    Ok(transfer::conclude(&client, &job, &tasks, code, Log::ToFiles).await)
}
