//! The flags and arguments that describe a job that runs a module or a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use gangway_client::{Blobs, Module};
use gangway_wire::limits::Bound;
use gangway_wire::native::Gpus;
use gangway_wire::spec::{JobSpec, Manner, Mode, Program, Resources, StepSpec};

use crate::directories::DirectoryFlags;
use crate::resource_flags::ResourceFlags;
use crate::terminal;
use crate::transfer::{self, Draft, FileFlags};

pub const AFTER_HELP: &str = "\
A rank sees its working directory and nothing else: no other files, no network, no variables. \
Without a cluster that is the current directory; on a cluster it starts with the --input files and those \
named in the arguments, and what the job writes there comes back.

Exit codes: the first failing rank's own; 124 at the time limit; 134 for a trap; 125 when Gangway \
ended the job; 2 for a refusal.";

/// Where a job is to run, which decides its defaults.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Venue {
    Embedded,
    Cluster,
}

// Flags, a program and its arguments. A doc comment would replace the command's own in its help.
#[derive(clap::Args)]
pub struct JobArgs {
    #[command(flatten)]
    pub flags: ResourceFlags,
    /// Variables to pass, separated by commas: NAME, NAME=VALUE, ALL or NONE [default: NONE]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    export: Vec<String>,
    /// Make reductions give the same bits for a given number of ranks, wherever those run
    #[arg(long)]
    reproducible: bool,
    /// Make every send and collective wait for its partners, and compare their datatypes
    #[arg(long)]
    strict: bool,
    /// Record every MPI call, in a file that Perfetto opens [default: trace-%j.json]
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = transfer::USUAL_TRACE)]
    trace: Option<String>,
    /// Limits to change, separated by commas: disk=100G, files=1000000, open-files=1024,
    /// handles=1000000, stack=16M, table=1000000, log=1G, compile-time=5m, compile-memory=4G
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    limit: Vec<Bound>,
    /// Start each line of output with its rank
    #[arg(short, long)]
    label: bool,
    /// Whether the ranks get Slurm's variables, and the program may be one of a script's commands.
    #[arg(skip)]
    pub is_srun: bool,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    pub directories: DirectoryFlags,
    /// A WebAssembly module, and the arguments to pass to it
    #[arg(value_names = ["PROG", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<String>,
}

impl JobArgs {
    /// Reads the program and describes the job, or refuses either.
    pub fn load(self, venue: Venue, mode: Mode) -> anyhow::Result<Draft> {
        let name = self.command.first().context("name a program to run")?;
        if self.is_srun && gangway_script::is_builtin(name) {
            let spec = self.spec(Program::Builtin, venue, mode)?;
            return self.draft(spec, Blobs::default(), venue);
        }
        ensure!(
            !(self.trace.is_some() && name.ends_with(".json")),
            "{name} is taken for the program; write --trace={name}"
        );
        let found = self.is_srun.then(|| search_path(name)).flatten();
        let module = Module::load(&found.unwrap_or(name.into()))?;
        let mut spec = self.spec(Program::Module(module.hash()), venue, mode)?;
        spec.resources.kernel = module.kernel();
        match (self.flags.wishes.gpus_per_node(), venue) {
            (None, _) => {}
            (Some(count), Venue::Cluster) => {
                terminal::say(
                    "a module cannot use GPUs, so --gres only keeps them from other jobs",
                );
                spec.resources.gpus = Gpus::PerNode(count);
            }
            (Some(_), Venue::Embedded) => {
                terminal::say("ignoring --gres: a module cannot use GPUs");
                spec.wishes.gpu_type = None;
            }
        }
        spec.resources.validate()?;
        let Resources { ranks, nodes, .. } = spec.resources;
        let limit =
            (spec.resources).memory_per_rank(nodes.map_or(1, |nodes| ranks.div_ceil(nodes)));
        ensure!(
            module.first_memory() <= limit,
            "the job can never fit: each rank needs {} of memory to start, and may have {limit}; \
             raise --mem or --mem-per-cpu",
            module.first_memory()
        );
        let stack = spec.step.limits.extra_stack();
        ensure!(
            module.first_memory().0 + stack.0 <= limit.0,
            "the job can never fit: each rank needs {stack} more memory for --limit stack; \
             raise --mem or --mem-per-cpu"
        );
        let mut blobs = Blobs::default();
        blobs.add_module(module);
        self.draft(spec, blobs, venue)
    }

    /// Describes a job that has steps: a script, whose modules are yet to be added, or an allocation.
    pub fn load_outer(self, program: Program, mode: Mode) -> anyhow::Result<Draft> {
        let mut spec = self.spec(program, Venue::Cluster, mode)?;
        spec.step.manner.scheduler_variables = true;
        spec.resources.gpus = (self.flags.wishes.gpus_per_node()).map_or(Gpus::None, Gpus::PerNode);
        self.draft(spec, Blobs::default(), Venue::Cluster)
    }

    fn draft(self, spec: JobSpec, blobs: Blobs, venue: Venue) -> anyhow::Result<Draft> {
        let dependencies = self.flags.wishes.dependency.unwrap_or_default();
        self.files.draft(spec, dependencies, blobs, venue)
    }

    /// The program, and its arguments.
    pub fn command(&self) -> &[String] {
        &self.command
    }

    fn spec(&self, program: Program, venue: Venue, mode: Mode) -> anyhow::Result<JobSpec> {
        let file_name = || {
            Some(
                Path::new(self.command.first()?)
                    .file_name()?
                    .to_str()?
                    .into(),
            )
        };
        Ok(JobSpec {
            name: (self.flags.job_name.clone().or_else(file_name)).unwrap_or_default(),
            mode,
            resources: self.flags.resources(venue),
            wishes: self.flags.wishes(venue)?,
            files: self.directories.files(venue)?,
            step: StepSpec {
                program,
                env: self.variables()?,
                args: self.command.clone(),
                reproducible: self.reproducible,
                limits: self.limit.iter().copied().collect(),
                manner: Manner {
                    scheduler_variables: self.is_srun,
                    label: self.label,
                    strict: self.strict,
                    trace: self.trace.clone(),
                    ..Manner::default()
                },
            },
        })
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

/// A bare name that is not in this directory may be in `PATH`.
fn search_path(name: &str) -> Option<PathBuf> {
    let path =
        std::env::var_os("PATH").filter(|_| !name.contains('/') && !Path::new(name).exists())?;
    let mut places = std::env::split_paths(&path).map(|dir| dir.join(name));
    places.find(|place| place.is_file())
}
