//! What a job asks for.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::blob::BlobHash;
use crate::hpl::{HplSpec, HplSpecError};
use crate::job::JobId;
use crate::limits::{LimitError, Limits};
use crate::native::{Gpus, Kernel};
use crate::units::{Size, Time, Walltime};
use crate::wishes::{MAX_DEPENDENCIES, Wishes};

/// The most ranks of one job on one node. Each is a thread with over 4 GiB of address space.
pub const MAX_RANKS_PER_NODE: u32 = 1024;
/// The most bytes in a job's name.
pub const MAX_NAME_BYTES: usize = 256;
/// The most bytes in a job's arguments and variables together.
pub const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// Where a script reads the name of each rank's node, as `$PBS_NODEFILE`.
pub const NODE_FILE: &str = "/var/spool/pbs/aux/nodes";

/// The most jobs whose results one job takes.
pub const MAX_SOURCES: usize = 10_000;

/// A request for an allocation, and the step to run in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobSpec {
    pub name: String,
    pub mode: Mode,
    pub resources: Resources,
    pub wishes: Wishes,
    pub files: Files,
    pub step: StepSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// It belongs to a command that follows it and feeds its input, and ends if that goes away.
    Foreground,
    /// `requeue` is whether it runs again after losing a node.
    Batch { requeue: bool },
}

/// The size of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resources {
    pub ranks: u32,
    /// Exactly this many nodes; otherwise as few as will do.
    pub nodes: Option<u32>,
    pub max_ranks_per_node: Option<u32>,
    pub cpus_per_rank: u32,
    pub memory: Memory,
    pub gpus: Gpus,
    /// The kernel that the job's nodes must allow.
    pub kernel: Option<Kernel>,
    pub walltime: Walltime,
}

/// The memory that a job reserves, which is also its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Memory {
    /// Reserves nothing, and limits each rank to [`Memory::DEFAULT_LIMIT`].
    Unreserved,
    /// Shared equally by the job's ranks on each node.
    PerNode(Size),
    PerCpu(Size),
}

impl Memory {
    /// All that WebAssembly can address.
    pub const DEFAULT_LIMIT: Size = Size(4 << 30);
}

/// One run of a program by a gang.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepSpec {
    pub program: Program,
    /// The whole of `argv`, starting with the program's name.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Whether reductions must give the same bits wherever the ranks are placed.
    #[serde(default)]
    pub reproducible: bool,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub manner: Manner,
}

impl StepSpec {
    /// All that it holds of any length, beside its arguments and variables.
    pub fn other_texts(&self) -> impl Iterator<Item = &String> {
        let script = match &self.program {
            Program::Script(script) => Some(script),
            _ => None,
        };
        let names = (script.into_iter()).flat_map(|it| it.modules.iter().map(|(name, _)| name));
        let paths = self.manner.trace.iter().chain([&self.manner.subdirectory]);
        (script.map(|it| &it.text).into_iter().chain(names)).chain(paths)
    }
}

/// How a step is run, beside what it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manner {
    /// Whether the job's and each rank's `SLURM_*` and `PBS_*` variables are set.
    pub scheduler_variables: bool,
    /// Whether each line of output starts with its rank.
    pub label: bool,
    /// Where the ranks start, relative to the job's directory.
    pub subdirectory: String,
    /// Whether sends and collectives wait for their partners, and datatypes are compared.
    pub strict: bool,
    /// If every call is recorded: a [pattern](crate::pattern) for the client's file.
    pub trace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    pub text: String,
    /// The modules that it may run, under the names that its steps give them.
    pub modules: Vec<(String, BlobHash)>,
}

/// What the ranks of a step run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Program {
    /// A WebAssembly module in the controller's blob store.
    Module(BlobHash),
    /// The built-in HPL, which is given no arguments, variables or directories.
    Hpl(HplSpec),
    /// A job script, which is evaluated once, on the first node, and starts further steps.
    Script(Script),
    /// The command of the scripts' evaluator that the arguments name, once for each rank.
    Builtin,
    /// Nothing. The job holds its nodes for the steps that its owner starts.
    Allocation,
}

impl Program {
    /// Whether a job that runs it may name `kernel`. A module gets the BLAS only by naming it.
    fn goes_with(&self, kernel: Option<Kernel>) -> bool {
        match self {
            Self::Module(_) => matches!(kernel, None | Some(Kernel::Blas)),
            Self::Hpl(_) => kernel == Some(Kernel::Hpl),
            Self::Builtin => kernel.is_none(),
            Self::Script(_) | Self::Allocation => true,
        }
    }

    /// Whether a job that runs it has further steps.
    pub fn has_steps(&self) -> bool {
        matches!(self, Self::Script(_) | Self::Allocation)
    }

    /// The blobs that it names.
    pub fn modules(&self) -> Vec<BlobHash> {
        match self {
            Self::Module(hash) => vec![*hash],
            Self::Script(script) => script.modules.iter().map(|(_, hash)| *hash).collect(),
            Self::Hpl(_) | Self::Builtin | Self::Allocation => Vec::new(),
        }
    }
}

/// The directories that a job's ranks see.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    /// The path under which ranks see their working directory.
    pub submit_dir: String,
    pub place: Place,
    /// The jobs that it waits for, and whose results it is given.
    pub input_from: Vec<JobId>,
    /// [Patterns](crate::pattern) for the files that take its output. Without a second, standard
    /// error joins the first. In a [`Place::Shared`] batch job the nodes write them, and otherwise
    /// the client does.
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    /// Whether the nodes empty those files first. Otherwise they add to what is there.
    #[serde(default)]
    pub truncates_output: bool,
    /// When the client looked at the directory, by its own clock.
    pub sealed_at: Time,
}

/// What lies at a job's `submit_dir`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// Only these directories of the node's own machine, if any. Only the embedded cluster allows one.
    Granted(Vec<DirGrant>),
    /// A private directory on each node, which starts with the files in this manifest.
    Staged { inputs: Option<BlobHash> },
    /// The directory itself, under each node's shared root.
    Shared,
}

impl Default for Place {
    fn default() -> Self {
        Self::Granted(Vec::new())
    }
}

impl Files {
    /// The manifest of what the client staged.
    pub fn inputs(&self) -> Option<BlobHash> {
        match self.place {
            Place::Staged { inputs } => inputs,
            _ => None,
        }
    }
}

/// A directory of the host that ranks may use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DirGrant {
    pub host: PathBuf,
    pub guest: String,
    pub writable: bool,
}

/// A request that contradicts itself or passes a fixed limit, whatever the cluster.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("a job needs at least one rank, one node and one CPU for each rank")]
    Empty,
    #[error("-N {nodes} with -n {ranks} would leave a node without a rank; lower -N or raise -n")]
    IdleNode { nodes: u32, ranks: u32 },
    #[error(
        "{ranks} ranks do not fit in -N {nodes} with at most {per_node} on each node; \
         lower -n or raise -N"
    )]
    TooManyRanks {
        ranks: u32,
        nodes: u32,
        per_node: u32,
    },
    #[error("the time limit is longer than 3650 days; use -t UNLIMITED for none")]
    TooLong,
    #[error("the job's name is longer than {MAX_NAME_BYTES} bytes; give a shorter one with -J")]
    LongName,
    #[error(
        "the arguments and variables take more than {MAX_ARGUMENT_BYTES} bytes; \
         pass large input on standard input"
    )]
    LongArguments,
    #[error("--input-from names more than {MAX_SOURCES} jobs")]
    TooManySources,
    #[error(
        "--dependency names more than {MAX_DEPENDENCIES} jobs; make them an array, and name that"
    )]
    TooManyDependencies,
    #[error("an array can only be submitted, not run in the foreground")]
    ForegroundArray,
    #[error("the job's resources do not name the native kernel that it runs")]
    WrongKernel,
    #[error("only a native kernel can use a GPU")]
    GpusWithoutKernel,
    #[error(transparent)]
    Hpl(#[from] HplSpecError),
    #[error(transparent)]
    Limit(#[from] LimitError),
}

impl JobSpec {
    pub fn validate(&self) -> Result<(), SpecError> {
        self.resources.validate()?;
        self.step.limits.validate()?;
        if self.name.len() > MAX_NAME_BYTES {
            return Err(SpecError::LongName);
        }
        let variables = self.step.env.iter().flat_map(|(name, value)| [name, value]);
        let Files {
            submit_dir,
            stdout,
            stderr,
            input_from,
            ..
        } = &self.files;
        if input_from.len() > MAX_SOURCES {
            return Err(SpecError::TooManySources);
        }
        if self.wishes.dependencies.len() > MAX_DEPENDENCIES {
            return Err(SpecError::TooManyDependencies);
        }
        if self.wishes.array.is_some() && self.mode == Mode::Foreground {
            return Err(SpecError::ForegroundArray);
        }
        let paths = [submit_dir].into_iter().chain(stdout).chain(stderr);
        let words = self.step.args.iter().chain(variables).chain(paths);
        let words = words.chain(self.step.other_texts());
        if words.map(|word| word.len() + 1).sum::<usize>() > MAX_ARGUMENT_BYTES {
            return Err(SpecError::LongArguments);
        }
        if !self.step.program.goes_with(self.resources.kernel) {
            return Err(SpecError::WrongKernel);
        }
        match &self.step.program {
            Program::Hpl(hpl) => Ok(hpl.validate(self.resources.ranks)?),
            _ if matches!(self.resources.gpus, Gpus::None | Gpus::PerNode(_)) => Ok(()),
            _ => Err(SpecError::GpusWithoutKernel),
        }
    }
}

impl Resources {
    pub fn validate(&self) -> Result<(), SpecError> {
        let (ranks, per_node) = (self.ranks, self.ranks_per_node_limit());
        if [ranks, per_node, self.cpus_per_rank, self.nodes.unwrap_or(1)].contains(&0) {
            return Err(SpecError::Empty);
        }
        if self.walltime.limit() > Some(Walltime::LONGEST) {
            return Err(SpecError::TooLong);
        }
        match self.nodes {
            Some(nodes) if nodes > ranks => Err(SpecError::IdleNode { nodes, ranks }),
            Some(nodes) if ranks.div_ceil(nodes) > per_node => Err(SpecError::TooManyRanks {
                ranks,
                nodes,
                per_node,
            }),
            _ => Ok(()),
        }
    }

    /// The most ranks that any one node may take.
    pub fn ranks_per_node_limit(&self) -> u32 {
        self.max_ranks_per_node
            .unwrap_or(u32::MAX)
            .min(MAX_RANKS_PER_NODE)
    }

    /// The fewest nodes that the job can have, however large they are.
    pub fn fewest_nodes(&self) -> u32 {
        let needed = || self.ranks.div_ceil(self.ranks_per_node_limit().max(1));
        self.nodes.unwrap_or_else(needed)
    }

    /// The CPUs of the whole job.
    pub fn cpus(&self) -> u64 {
        u64::from(self.ranks) * u64::from(self.cpus_per_rank)
    }

    /// What a node that runs `ranks` of the job sets aside.
    pub fn memory_reserved(&self, ranks: u32) -> Size {
        match self.memory {
            Memory::Unreserved => Size(0),
            Memory::PerNode(size) => size,
            Memory::PerCpu(size) => Size(
                size.0
                    .saturating_mul(u64::from(ranks) * u64::from(self.cpus_per_rank)),
            ),
        }
    }

    /// The limit of each rank on a node that runs `ranks` of the job.
    pub fn memory_per_rank(&self, ranks: u32) -> Size {
        match self.memory {
            Memory::Unreserved => Memory::DEFAULT_LIMIT,
            _ => Size(self.memory_reserved(ranks).0 / u64::from(ranks.max(1))),
        }
    }
}
