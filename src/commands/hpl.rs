//! `gangway hpl`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use gangway_client::Client;
use gangway_host::discovery;
use gangway_hpl::dat::{self, Dat, Destination};
use gangway_wire::gpu::DeviceId;
use gangway_wire::hpl::{BlasName, HplSpec, Tests};
use gangway_wire::link::Patience;
use gangway_wire::native::Gpus;
use gangway_wire::units::Size;

use crate::hosts::{Target, TargetFlags};
use crate::hpl_job::{self, HplJob};
use crate::resource_flags::ResourceFlags;
use crate::{cluster, terminal};

const USUAL_FILE: &str = "HPL.dat";

const AFTER_HELP: &str = "\
Exit codes: 1 if a test fails its residual check; 124 at the time limit; 125 when Gangway ended the \
job or a device failed; 2 for a refusal.";

#[derive(clap::Args)]
#[command(
    after_help = AFTER_HELP,
    mut_arg("ntasks", |flag| flag.help(
        "How many ranks to run [default: the file's largest grid, else one for each device or core]"
    )),
    mut_arg("cpus_per_task", |flag| flag.help(
        "The threads of each rank [default: 1; on devices, the cores divided among the ranks]"
    )),
    mut_arg("mem", |flag| flag.help(
        "The memory to reserve on each node, as 512M or 4G [default: what N needs, else 85%]"
    )),
    mut_arg("mem_per_cpu", |flag| flag.help("The memory to reserve for each CPU")),
    mut_arg("gres", |flag| flag.help("The GPUs to use on each node, by default with one rank for each")),
    mut_arg("job_name", |flag| flag.help("The job's name [default: hpl]")),
)]
pub struct Args {
    /// The order N of the matrix [default: the largest that memory and the time limit allow]
    #[arg(long, value_name = "N", conflicts_with = "file")]
    size: Option<u32>,
    /// The host's BLAS: openblas, mkl, blis or faer [default: the best that is installed]
    #[arg(long, value_name = "NAME")]
    blas: Option<BlasName>,
    /// Give each rank a GPU of its own
    #[arg(long, conflicts_with_all = ["device", "gres"])]
    gpu: bool,
    /// Deal these devices to each node's ranks, as cuda:0,cuda:1 or opencl:0
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = hpl_job::device_id, conflicts_with = "gres")]
    device: Vec<DeviceId>,
    /// Report one JSON object on stdout, instead of HPL's text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetFlags,
    /// Queue the job and print its id; `gangway logs` gives the report
    #[arg(long, conflicts_with_all = ["local", "hostfile"])]
    submit: bool,
    /// With --submit, do not run the job again if it loses a node
    #[arg(long, requires = "submit")]
    no_requeue: bool,
    #[command(flatten)]
    flags: ResourceFlags,
    /// The tests to run, in HPL's format [default: one test, chosen to suit the machine]
    #[arg(value_name = USUAL_FILE)]
    file: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (target, requeue) = (args.target.clone(), !args.no_requeue);
    if args.submit {
        let job = args.job()?;
        let id = job.submit_to(&cluster::connect().await?, requeue).await?;
        if let Destination::File(path) = &job.destination {
            terminal::say(format_args!(
                "a queued job's report goes to its log, not to {path}; see `gangway logs {id}`"
            ));
        }
        terminal::print(&format!("{id}\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    match target.target()? {
        Target::ThisMachine => {
            let job = args.job()?;
            let devices = match job.gpus {
                Gpus::None => Vec::new(),
                Gpus::PerRank | Gpus::PerNode(_) | Gpus::Named(_) => discovery::discover().await?,
            };
            job.run_here(devices).await
        }
        Target::Cluster(credentials) => {
            let job = args.job()?;
            let client = Client::connect(&credentials, Patience::Network).await?;
            job.run_on(client).await
        }
        Target::Hosts(hosts) => {
            let job = args.job()?;
            ensure!(
                !(hosts.are_from_pbs() && job.fills_its_nodes()),
                "HPL would fill its machines, which PBS may have given to other jobs too; \
                 give --mem, --size or an HPL.dat"
            );
            job.run_across(hosts).await
        }
        Target::Step(id) => args.job()?.run_as_step(&id).await,
        Target::AnotherCopy => Ok(ExitCode::SUCCESS),
    }
}

impl Args {
    pub fn job(self) -> anyhow::Result<HplJob> {
        let (tests, destination) = match &self.file {
            Some(path) => {
                let Dat { input, destination } = read(path)?;
                (Tests::Listed(Box::new(input)), destination)
            }
            None => {
                if Path::new(USUAL_FILE).is_file() {
                    terminal::say(format_args!(
                        "not using the {USUAL_FILE} in this directory; name it to run its tests"
                    ));
                }
                (Tests::Chosen { size: self.size }, Destination::Stdout)
            }
        };
        Ok(HplJob {
            spec: HplSpec {
                tests,
                blas: self.blas,
                json: self.json,
            },
            gpus: match self.device.as_slice() {
                _ if self.gpu => Gpus::PerRank,
                [] => (self.flags.wishes.gpus_per_node()).map_or(Gpus::None, Gpus::PerNode),
                named => Gpus::Named(named.iter().copied().collect()),
            },
            destination: if self.json {
                Destination::Stdout
            } else {
                destination
            },
            flags: self.flags,
        })
    }
}

pub fn read(path: &Path) -> anyhow::Result<Dat> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(dat::MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= dat::MAX_BYTES,
        "{name} is longer than {}, so it is no {USUAL_FILE}",
        Size(dat::MAX_BYTES)
    );
    dat::parse(&bytes).map_err(|error| anyhow!("{name}:{error}"))
}
