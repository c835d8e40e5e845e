//! `srun`, which is `gangway run` or `gangway hpl` with Slurm's options and variables.

use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::Parser;
use gangway_client::ClientError;
use gangway_script::Launch;
use gangway_script::directives::{Notice, Origin, slurm};
use gangway_wire::job::exit;

use super::sbatch::{BAD_OPTION, FAILURE};
use crate::commands::{hpl, run};
use crate::{script_job, steps, terminal};

const HELP: &str = "\
Usage: srun [OPTIONS] PROGRAM [ARGS...]

Runs a WebAssembly module, xhpl, or a command of job scripts such as hostname: as a step inside
`salloc`, and otherwise as a job of its own. It takes Slurm's options, and warns of those that it
ignores. `gangway run --help` has the options that size a job.

  -l, --label    Start each line of output with its rank
";

#[derive(clap::Args)]
pub struct Args {
    words: Vec<String>,
}

#[derive(Parser)]
#[command(name = "srun", no_binary_name = true)]
struct Parsed<T: clap::Args> {
    #[command(flatten)]
    args: T,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = match args.words.first().map(String::as_str) {
        Some("-h" | "--help" | "--usage") => HELP,
        Some("-V" | "--version") => concat!("gangway ", env!("CARGO_PKG_VERSION"), "\n"),
        _ => {
            return Ok(launch(&args.words).await.unwrap_or_else(|error| {
                terminal::say_as("srun", format_args!("error: {error:#}"));
                ExitCode::from(match error.downcast_ref() {
                    Some(ClientError::Unreadable { .. }) => exit::REFUSED,
                    Some(ClientError::Lost(_)) => exit::ENDED_BY_GANGWAY,
                    _ if error.is::<Notice>() => BAD_OPTION,
                    _ => FAILURE,
                })
            }));
        }
    };
    terminal::print(text).map(|()| ExitCode::SUCCESS)
}

async fn launch(words: &[String]) -> anyhow::Result<ExitCode> {
    let bad = |cause| Origin::CommandLine.notice(cause);
    let mut launch = gangway_script::parse_srun(words).map_err(bad)?;
    let is_step = steps::allocation().is_some();
    let unheeded = launch.step_warnings.iter().filter(|_| is_step);
    for warning in launch.warnings.iter().chain(unheeded) {
        terminal::say_as("srun", format_args!("warning: {warning}"));
    }
    if let Some(dir) = &launch.chdir {
        std::env::set_current_dir(dir).with_context(|| format!("--chdir={dir}"))?;
    }
    if let Some(path) = &launch.input {
        let path = Launch::file_name(path, &|name| std::env::var(name).ok());
        let file = std::fs::File::open(&path).with_context(|| format!("--input={path}"))?;
        rustix::stdio::dup2_stdin(file)?;
    }
    if is_step {
        launch.shape = launch.step_shape();
    }
    let mut words = size_words(&launch);
    if !is_step {
        words.extend(launch.for_job.iter().cloned());
        words = script_job::size_flags(slurm::command_line(&words)?.0)?;
    }
    if gangway_script::is_hpl(&launch.command[0]) {
        if launch.output.is_some() || launch.error.is_some() || launch.label {
            terminal::say_as(
                "srun",
                "warning: ignoring -o, -e and -l for xhpl; redirect its output",
            );
        }
        words.push("HPL.dat".into());
        return hpl::run(parse(words)?).await;
    }
    let export = match launch.export.is_empty() {
        true => Some("ALL".to_owned()),
        false => Some(launch.export.join(",")),
    };
    words.extend(flags([
        ("export", export),
        ("output", launch.output),
        ("error", launch.error),
    ]));
    words.extend(launch.label.then(|| "--label".into()));
    words.push("--".into());
    words.extend(launch.command);
    let mut args: run::Args = parse(words)?;
    args.job.is_srun = true;
    run::run(args).await
}

fn size_words(launch: &Launch) -> Vec<String> {
    let text = |count: Option<u32>| count.map(|count| count.to_string());
    flags([
        ("ntasks", text(launch.shape.ranks)),
        ("nodes", text(launch.shape.nodes)),
        ("ntasks-per-node", text(launch.shape.ranks_per_node)),
        ("cpus-per-task", text(launch.shape.cpus_per_rank)),
        ("time", launch.time.clone()),
        ("job-name", launch.name.clone()),
    ])
}

fn flags<const N: usize>(all: [(&str, Option<String>); N]) -> Vec<String> {
    let word = |(flag, value): (&str, Option<String>)| Some(format!("--{flag}={}", value?));
    all.into_iter().filter_map(word).collect()
}

fn parse<T: clap::Args>(words: Vec<String>) -> anyhow::Result<T> {
    let parsed = Parsed::<T>::try_parse_from(words).map_err(|error| {
        let text = error.to_string();
        let summary = text.lines().next().unwrap_or_default();
        anyhow!(Origin::CommandLine.notice(summary.trim_start_matches("error: ")))
    });
    Ok(parsed?.args)
}
