//! `gangway scale`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{Arg, Args as _, Command};
use gangway_client::Client;
use gangway_host::discovery;
use gangway_hpl::dat::Destination;
use gangway_wire::gpu::DeviceId;
use gangway_wire::hpl::{BlasName, HplSpec, Tests};
use gangway_wire::link::Patience;
use gangway_wire::native::Gpus;
use gangway_wire::units::Walltime;

use super::hpl;
use crate::hosts::{Target, TargetFlags};
use crate::hpl_job::{self, HplJob};
use crate::job_flags::JobArgs;
use crate::resource_flags::ResourceFlags;
use crate::scale::{Budget, Site, Sizes, Study, Subject};
use crate::script_job::Recorded;
use crate::terminal;

/// Bounds a study that neither `--budget` nor `-t` does.
const DEFAULT_BUDGET: Duration = Duration::from_secs(3600);
/// About 20 seconds and 800 MB on one core.
const DEFAULT_HPL_SIZE: u32 = 10_000;

/// The flags of `run` that make no sense here, and why.
const REFUSED: [(&str, &str); 5] = [
    ("output", "each run's output goes to its own directory"),
    ("error", "each run's output goes to its own directory"),
    ("dependency", "use `gangway wait` first"),
    (
        "input-from",
        "fetch the results, and name them with --input",
    ),
    ("trace", "trace one size with `gangway run`"),
];

const AFTER_HELP: &str = "\
Each run has a directory of its own, which starts with copies of the --input files and of those named \
in the arguments.

Exit codes: that of the first run that did not complete; 125 after Ctrl-C; 2 for a refusal.";

#[derive(clap::Args)]
#[command(
    after_help = AFTER_HELP,
    subcommand_negates_reqs = true,
    disable_help_subcommand = true,
    override_usage = "gangway scale [OPTIONS] <PROG> [ARGS]...\n       \
                      gangway scale [OPTIONS] hpl [OPTIONS] [HPL.dat]",
    mut_args = adapt,
)]
pub struct Args {
    /// The most CPU time to spend on all the runs, in the forms of -t [default: 1h, unless -t is given]
    #[arg(long, global = true, value_name = "TIME", value_parser = budget)]
    budget: Option<Walltime>,
    /// Run each size this many times, and take the median
    #[arg(long, global = true, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    repeat: u32,
    /// Keep the runs and the report in this new or empty directory [default: scale-1, scale-2, …]
    #[arg(long, global = true, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Show the runs and their cost, and stop
    #[arg(long, global = true, visible_alias = "test-only")]
    dry_run: bool,
    /// Report one JSON object on stdout
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    job: Recorded<JobArgs>,
    #[command(subcommand)]
    kernel: Option<Kernel>,
}

#[derive(clap::Subcommand)]
enum Kernel {
    /// Solve one HPL problem at every size
    Hpl(HplArgs),
}

#[derive(clap::Args)]
struct HplArgs {
    /// The order N of the matrix [default: 10000]
    #[arg(long, value_name = "N", conflicts_with = "file", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// The host's BLAS: openblas, mkl, blis or faer [default: the best that is installed]
    #[arg(long, value_name = "NAME")]
    blas: Option<BlasName>,
    /// Give each rank a GPU of its own
    #[arg(long, conflicts_with = "device")]
    gpu: bool,
    /// Deal these devices to each node's ranks, as cuda:0,cuda:1 or opencl:0
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = hpl_job::device_id)]
    device: Vec<DeviceId>,
    /// One test in HPL's format, whose grid is replaced to suit each size
    #[arg(value_name = "HPL.dat")]
    file: Option<PathBuf>,
}

/// Makes `run`'s flags take lists of sizes, and lets those that HPL shares come after `hpl` too.
fn adapt(flag: Arg) -> Arg {
    let name = flag.get_long().unwrap_or_default().to_owned();
    let is_shared = flag.is_global_set() || name == "local" || is_resource_flag(&name);
    let flag = flag.global(is_shared);
    match name.as_str() {
        "ntasks" => flag.value_delimiter(',').value_name("N,…").help(
            "The numbers of ranks to try [default: 1,2,4,… up to the cores, or to 64 on a cluster]",
        ),
        "nodes" => flag.value_delimiter(',').value_name("N,…").help(
            "The numbers of nodes to try, each with --ntasks-per-node ranks; or one number, \
             over which to spread every size",
        ),
        "time" => flag.help("The time limit of each run [default: what the budget leaves]"),
        "hostfile" => flag.hide(true),
        name if REFUSED.iter().any(|(refused, _)| *refused == name) => flag.hide(true),
        _ => flag,
    }
}

/// To `-t`, 0 means no limit, which is the opposite of what a budget of 0 would be taken for.
fn budget(text: &str) -> anyhow::Result<Walltime> {
    let budget = text.parse()?;
    ensure!(
        budget != Walltime::Unlimited || !text.starts_with('0'),
        "a budget of nothing runs nothing; UNLIMITED sets no bound"
    );
    Ok(budget)
}

fn is_resource_flag(name: &str) -> bool {
    let flags = ResourceFlags::augment_args(Command::new(""));
    (flags.get_arguments()).any(|flag| flag.get_long() == Some(name))
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Recorded { parsed: job, given } = args.job;
    for flag in given.settings.iter().map(|setting| setting.flag.as_str()) {
        if let Some((_, advice)) = REFUSED.iter().find(|(refused, _)| *refused == flag) {
            bail!("scale does not take --{flag}; {advice}");
        }
        ensure!(
            args.kernel.is_none() || is_resource_flag(flag),
            "--{flag} is for a module, not for hpl"
        );
    }
    let list = |flag: &str| -> Vec<u32> {
        let settings = given.settings.iter().filter(|it| it.flag == flag);
        (settings.filter_map(|it| it.value.as_ref()?.parse().ok())).collect()
    };
    let sizes = Sizes::new(list("ntasks"), list("nodes"), job.flags.ntasks_per_node)?;
    let budget = Budget {
        total: match (args.budget, job.flags.time) {
            (Some(budget), _) => budget.limit(),
            (None, Some(_)) => None,
            (None, None) => Some(DEFAULT_BUDGET),
        },
        each_run: job.flags.time,
        partition_limit: None,
    };
    let mut site = match args.target.target()? {
        Target::ThisMachine => Site::this_machine(),
        Target::Cluster(credentials) => {
            let client = Client::connect(&credentials, Patience::Network).await?;
            Site::cluster(client.persist(terminal::say_outage)).await?
        }
        Target::Hosts(_) | Target::Step(_) | Target::AnotherCopy => bail!(
            "scale makes a job of each run, so it needs a cluster's queue, not an allocation or a \
             host file; --local runs it on this machine alone"
        ),
    };
    let subject = match args.kernel {
        None => Subject::module(job, &sizes, site.venue())?,
        Some(Kernel::Hpl(hpl)) => {
            let job = hpl.job(job.flags)?;
            if let Site::ThisMachine { devices, .. } = &mut site
                && job.gpus != Gpus::None
            {
                *devices = discovery::discover().await?;
            }
            Subject::hpl(job, site.venue())?
        }
    };
    let mut study = Study {
        site,
        subject,
        sizes,
        budget,
        repeats: args.repeat,
    };
    match args.dry_run {
        true => study.show_cost(args.json).await,
        false => study.conduct(args.to, args.json).await,
    }
}

impl HplArgs {
    fn job(self, flags: ResourceFlags) -> anyhow::Result<HplJob> {
        let tests = match &self.file {
            None => Tests::Chosen {
                size: self.size.or(Some(DEFAULT_HPL_SIZE)),
            },
            Some(path) => {
                let mut input = hpl::read(path)?.input;
                input.shapes.truncate(1);
                ensure!(
                    input.test_count() == 1,
                    "{} lists {} tests for each grid, and scale times one; give each setting one value",
                    path.display(),
                    input.test_count()
                );
                Tests::Listed(Box::new(input))
            }
        };
        Ok(HplJob {
            spec: HplSpec {
                tests,
                blas: self.blas,
                json: true,
            },
            gpus: match self.device.as_slice() {
                _ if self.gpu => Gpus::PerRank,
                [] => (flags.wishes.gpus_per_node()).map_or(Gpus::None, Gpus::PerNode),
                named => Gpus::Named(named.iter().copied().collect()),
            },
            destination: Destination::Stdout,
            flags,
        })
    }
}
