//! `gangway replay`.

mod json;
mod text;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use flate2::bufread::MultiGzDecoder;
use gangway_scheduler::policy::{Order, Settings};
use gangway_scheduler::replay::{self, Figures, Trace, TraceError, Tuning};

use crate::config::{Config, PolicyName};
use crate::terminal;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(clap::Args)]
pub struct Args {
    /// A file in the Standard Workload Format, plain or gzipped; - is standard input
    trace: PathBuf,
    /// fcfs, easy or default; may be repeated [default: all three, or with --json the configured one]
    #[arg(long)]
    policy: Vec<PolicyName>,
    /// A cluster's configuration, for its weights, its limits on users and its loss
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The size of the machine [default: what the trace says, or else its widest job]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,
    /// Search for the weights with the least loss, and print them as configuration
    #[arg(long)]
    tune: bool,
    /// Print a JSON object, or an array of them for several policies
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(
        !args.tune || args.policy.iter().all(|name| name.0 == Order::Default),
        "only the default policy has weights to tune; leave --policy out"
    );
    let config = args.config.as_deref().map(Config::read).transpose()?;
    let config = config.unwrap_or_default();
    let trace = read(&args.trace, args.cpus)?;
    text::caveats(&trace).into_iter().for_each(terminal::say);
    if args.tune {
        let tuning = tune(&trace, &config)?;
        match args.json {
            true => terminal::print_json(&json::tuning(&tuning))?,
            false => terminal::print(&text::tuning(&trace, &tuning))?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let policies = match args.policy[..] {
        [] if args.json => vec![PolicyName(config.scheduling.order)],
        [] => PolicyName::ALL.into(),
        _ => args.policy,
    };
    let results = compare(&trace, &policies, &config);
    match args.json {
        true => terminal::print_json(&json::comparison(&trace, &results))?,
        false => terminal::print(&text::comparison(&trace, &results))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path, cpus: Option<u32>) -> anyhow::Result<Trace> {
    if path == "-" {
        return unpack(io::stdin().lock(), cpus).map_err(|error| anyhow!("standard input:{error}"));
    }
    let name = path.display();
    let file = File::open(path).with_context(|| format!("cannot read the trace {name}"))?;
    unpack(BufReader::new(file), cpus).map_err(|error| anyhow!("{name}:{error}"))
}

fn unpack(mut from: impl BufRead, cpus: Option<u32>) -> Result<Trace, TraceError> {
    // A pipe may give one byte at a time, so a look into the buffer would not do.
    let mut start = Vec::new();
    (from.by_ref().take(GZIP_MAGIC.len() as u64)).read_to_end(&mut start)?;
    let whole = start.as_slice().chain(from);
    if start != GZIP_MAGIC {
        return Trace::read(whole, cpus);
    }
    Trace::read(BufReader::new(MultiGzDecoder::new(whole)), cpus).map_err(|error| match error {
        TraceError::Unreadable(cause) => io::Error::other(format!(
            "cannot unpack it: {cause}; if it is damaged, fetch it again"
        ))
        .into(),
        other => other,
    })
}

fn compare(trace: &Trace, policies: &[PolicyName], config: &Config) -> Vec<(PolicyName, Figures)> {
    let judge = |name: PolicyName| {
        let settings = Settings {
            order: name.0,
            ..config.scheduling.clone()
        };
        let starts = replay::play(&trace.jobs, trace.cpus, &settings);
        (
            name,
            Figures::of(&trace.jobs, &starts, trace.cpus, &config.loss),
        )
    };
    std::thread::scope(|scope| {
        let spawn = |&name| scope.spawn(move || judge(name));
        let threads: Vec<_> = policies.iter().map(spawn).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.expect("a replay does not panic"))
            .collect()
    })
}

fn tune(trace: &Trace, config: &Config) -> anyhow::Result<Tuning> {
    let tuning = replay::tune(&trace.jobs, trace.cpus, &config.scheduling, &config.loss);
    let tuning =
        tuning.context("the trace has too few jobs to tune on one part and test on the rest")?;
    if config.scheduling.order != Order::Default {
        terminal::say(r#"the weights take effect only with policy = "default" in [scheduling]"#);
    }
    if got_worse(&tuning) {
        terminal::say(
            "warning: the loss got worse on the rest of the trace, so these weights fit only its \
             first part; keep the present ones",
        );
    }
    Ok(tuning)
}

fn got_worse(tuning: &Tuning) -> bool {
    let [before, after] = &tuning.on_the_rest;
    after.loss > before.loss
}
