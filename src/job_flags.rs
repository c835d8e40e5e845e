//! The flags that describe a job, in Slurm's spelling. Every command that makes a job shares them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use gangway_client::Module;
use gangway_wire::spec::{JobSpec, Memory, Program, Resources, StepSpec};
use gangway_wire::units::{Size, Walltime};

use crate::directories::DirectoryFlags;

const CLUSTER_WALLTIME: Walltime = Walltime::Limited(Duration::from_secs(3600));

pub const AFTER_HELP: &str = "\
A rank sees its working directory and nothing else: no other files, no network, no variables. \
Without a cluster that is the current directory; on a cluster it is an empty one on each node.

Exit codes: the first failing rank's own; 124 at the time limit; 134 for a trap; 125 when Gangway \
ended the job; 2 for a refusal.";

/// Where a job is to run, which decides its defaults.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Venue {
    Embedded,
    Cluster,
}

/// Flags, a program and its arguments.
#[derive(clap::Args)]
pub struct JobArgs {
    #[command(flatten)]
    flags: JobFlags,
    #[command(flatten)]
    directories: DirectoryFlags,
    /// A WebAssembly module, and the arguments to pass to it
    #[arg(value_names = ["PROG", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
struct JobFlags {
    /// How many ranks to run [default: one on each node]
    #[arg(short = 'n', long, value_name = "N", value_parser = count)]
    ntasks: Option<u32>,
    /// Spread the ranks evenly over this many nodes [default: as few as will do]
    #[arg(short = 'N', long, value_name = "N", value_parser = count)]
    nodes: Option<u32>,
    /// Put at most this many ranks on a node; without -n, exactly this many
    #[arg(long, alias = "tasks-per-node", value_name = "N", value_parser = count)]
    ntasks_per_node: Option<u32>,
    /// The CPUs to reserve for each rank
    #[arg(short, long, value_name = "N", value_parser = count, default_value_t = 1)]
    cpus_per_task: u32,
    /// The time limit: minutes, M:S, H:M:S, D-H[:M[:S]], 90s, 2h or UNLIMITED
    /// [default: 1:00:00 on a cluster, else UNLIMITED]
    #[arg(short, long, allow_negative_numbers = true)]
    time: Option<Walltime>,
    /// The memory to reserve on each node, shared equally by its ranks, as 512M or 4G
    /// [default: none reserved, and a limit of 2G for each rank]
    #[arg(long, value_name = "SIZE", conflicts_with = "mem_per_cpu")]
    mem: Option<Size>,
    /// The memory to reserve for each CPU; no rank can use more than 4G
    #[arg(long, value_name = "SIZE")]
    mem_per_cpu: Option<Size>,
    /// The job's name [default: the program's]
    #[arg(short = 'J', long, value_name = "NAME")]
    job_name: Option<String>,
    /// Variables to pass, separated by commas: NAME, NAME=VALUE, ALL or NONE [default: NONE]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    export: Vec<String>,
}

fn count(text: &str) -> Result<u32, &'static str> {
    if text == "p" {
        return Err("mpirun's -np is spelt -n here");
    }
    text.parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or("expected a whole number from 1 to 4294967295")
}

impl JobArgs {
    /// Reads the program and describes the job, or refuses either.
    pub fn load(self, venue: Venue) -> anyhow::Result<(JobSpec, Module)> {
        let path = Path::new(self.command.first().context("name a program to run")?);
        let module = Module::load(path)?;
        let file_name = || {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let spec = JobSpec {
            name: self.flags.job_name.clone().unwrap_or_else(file_name),
            resources: self.flags.resources(venue),
            files: self.directories.files(venue)?,
            step: StepSpec {
                program: Program::Module(module.hash()),
                env: self.flags.variables()?,
                args: self.command,
            },
        };
        spec.validate()?;
        let Resources { ranks, nodes, .. } = spec.resources;
        let limit =
            (spec.resources).memory_per_rank(nodes.map_or(1, |nodes| ranks.div_ceil(nodes)));
        ensure!(
            module.first_memory() <= limit,
            "the job can never fit: each rank needs {} of memory to start, and may have {limit}; \
             raise --mem or --mem-per-cpu",
            module.first_memory()
        );
        Ok((spec, module))
    }
}

impl JobFlags {
    fn resources(&self, venue: Venue) -> Resources {
        let filled = self
            .nodes
            .unwrap_or(1)
            .saturating_mul(self.ntasks_per_node.unwrap_or(1));
        let memory = self
            .mem
            .map(Memory::PerNode)
            .or(self.mem_per_cpu.map(Memory::PerCpu));
        Resources {
            ranks: self.ntasks.unwrap_or(filled),
            nodes: self.nodes,
            max_ranks_per_node: self.ntasks_per_node,
            cpus_per_rank: self.cpus_per_task,
            memory: memory.unwrap_or(Memory::Unreserved),
            walltime: self.time.unwrap_or(match venue {
                Venue::Embedded => Walltime::Unlimited,
                Venue::Cluster => CLUSTER_WALLTIME,
            }),
        }
    }

    fn variables(&self) -> anyhow::Result<Vec<(String, String)>> {
        let mut variables = BTreeMap::new();
        // First, so that a value given by name wins wherever it stands.
        if self.export.iter().any(|item| item == "ALL") {
            let all = std::env::vars_os();
            variables.extend(
                all.filter_map(|(name, value)| {
                    name.into_string().ok().zip(value.into_string().ok())
                }),
            );
        }
        for item in self
            .export
            .iter()
            .filter(|item| !matches!(item.as_str(), "ALL" | "NONE"))
        {
            let (name, value) = match (item.split_once('='), std::env::var(item)) {
                (Some((name, value)), _) => (name, value.to_owned()),
                (None, Ok(value)) => (item.as_str(), value),
                (None, Err(cause)) => {
                    bail!("--export {item}: {cause}; give it a value, as {item}=VALUE")
                }
            };
            ensure!(
                !name.is_empty(),
                "--export {item}: the variable has no name"
            );
            variables.insert(name.to_owned(), value);
        }
        Ok(variables.into_iter().collect())
    }
}
