//! What a node tells a runner to run.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;

use gangway_wire::gpu::DeviceId;
use gangway_wire::hpl::HplSpec;
use gangway_wire::limits::Limits;
use gangway_wire::spec::{Manner, Script};
use serde::{Deserialize, Serialize};

use crate::compiler::CompiledModule;

/// One node's share of one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub work: Work,
    pub node_name: String,
    /// This node's index in the gang.
    pub node: u32,
    /// The node index of each rank.
    pub placement: Vec<u32>,
    /// The bytes that each rank may have, in its linear memory and in the host's.
    pub memory_per_rank: u64,
    /// Whether the scheduler set that memory aside.
    pub memory_is_reserved: bool,
    pub limits: Limits,
    /// The bytes and files that the job's earlier steps have used of those.
    pub spent: [u64; 2],
    /// The cores of each of this node's ranks, in their order. Empty if they are not pinned.
    pub cores: Vec<Vec<usize>>,
    /// Whether threads outnumber cores, so that a waiting rank should not spin.
    pub crowded: bool,
    /// Whether reductions must give the same bits wherever the ranks are placed.
    pub reproducible: bool,
    pub manner: Manner,
}

/// What the node has opened for a runner.
pub struct Handover<'a> {
    /// On which the other runners of the gang reach this one, if there are any. A script has none, and
    /// asks for its steps on this instead.
    pub socket: Option<OwnedFd>,
    /// A guest's working directory, unless that is among its grants.
    pub working_dir: Option<BorrowedFd<'a>>,
}

/// What the ranks run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    Guest(GuestPlan),
    Hpl(HplPlan),
    Script(ScriptPlan),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptPlan {
    /// Without one, `args` name one of the evaluator's own commands.
    pub script: Option<Script>,
    /// These five are as a guest's.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub dirs: Vec<Grant>,
    pub working_dir: String,
    pub is_in_scratch: bool,
    /// What `$PBS_NODEFILE` holds.
    pub node_file: String,
}

/// Tells each rank which it is, as Slurm would, in a step that asks for that.
#[derive(Clone, Copy)]
pub(super) struct RankVariables {
    first_local_rank: Option<u32>,
}

impl RankVariables {
    pub(super) fn add_to(self, env: &mut Vec<(String, String)>, rank: u32) {
        let Some(first) = self.first_local_rank else {
            return;
        };
        let own = [("SLURM_PROCID", rank), ("SLURM_LOCALID", rank - first)];
        env.retain(|(name, _)| own.iter().all(|(own, _)| own != name));
        env.extend(own.map(|(name, value)| (name.into(), value.to_string())));
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuestPlan {
    pub module: CompiledModule,
    /// The guest's `argv`, including `argv[0]`.
    pub args: Vec<String>,
    /// The guest's whole environment, but for `PWD`, which the runner sets.
    pub env: Vec<(String, String)>,
    pub dirs: Vec<Grant>,
    /// A guest path. The grant with this path, if any, is the working directory.
    pub working_dir: String,
    /// Whether that lies on the node's own disk.
    pub is_in_scratch: bool,
    /// If ranks may call the host's BLAS: the threads that each has for that.
    pub blas_threads: Option<u32>,
    /// If the runner is to be kept for more tasks: where this one's working directory lies within
    /// the directory that is handed over.
    pub kept_in: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HplPlan {
    pub spec: HplSpec,
    /// For each rank.
    pub threads: u32,
    /// The device of each of this node's ranks, in their order. Empty for a run on the processor.
    pub devices: Vec<DeviceId>,
    /// The one directory that their drivers may write. Without it, they are not confined.
    pub driver_dir: Option<PathBuf>,
}

/// A directory that ranks may use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub host: PathBuf,
    /// The absolute path under which ranks see it.
    pub guest: String,
    pub writable: bool,
}

impl Plan {
    pub(super) fn local_ranks(&self) -> Vec<u32> {
        (0..)
            .zip(&self.placement)
            .filter_map(|(rank, &node)| (node == self.node).then_some(rank))
            .collect()
    }

    /// What the ranks on this node have together.
    pub(super) fn memory(&self) -> u64 {
        (self.memory_per_rank).saturating_mul(self.local_ranks().len() as u64)
    }

    pub(super) fn rank_variables(&self) -> RankVariables {
        let first = self.local_ranks().first().copied();
        RankVariables {
            first_local_rank: first.filter(|_| self.manner.scheduler_variables),
        }
    }

    pub(super) fn is_kept(&self) -> bool {
        matches!(&self.work, Work::Guest(guest) if guest.kept_in.is_some())
    }

    /// All that a kept runner cannot change from one task to the next.
    pub fn likeness(&self) -> std::io::Result<Vec<u8>> {
        let mut plan = self.clone();
        plan.cores.clear();
        if let Work::Guest(guest) = &mut plan.work {
            (guest.env, guest.kept_in) = (Vec::new(), None);
        }
        postcard::to_stdvec(&plan).map_err(std::io::Error::other)
    }

    pub(super) fn spans_nodes(&self) -> bool {
        self.placement.iter().any(|&node| node != self.node)
    }
}
