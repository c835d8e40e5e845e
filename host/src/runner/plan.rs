//! What a node tells a runner to run.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::compiler::CompiledModule;

/// One node's share of one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub module: CompiledModule,
    /// The guest's `argv`, including `argv[0]`.
    pub args: Vec<String>,
    /// The guest's whole environment, but for `PWD`, which is always `working_dir`.
    pub env: Vec<(String, String)>,
    pub node_name: String,
    /// This node's index in the gang.
    pub node: u32,
    /// The node index of each rank.
    pub placement: Vec<u32>,
    pub dirs: Vec<Grant>,
    /// A guest path. The grant with this path, if any, is the working directory.
    pub working_dir: String,
    /// The most bytes of linear memory that a rank may have.
    pub memory_per_rank: u64,
    /// The address on which the other runners of the gang reach this one.
    pub bind: IpAddr,
    /// Whether ranks outnumber cores, so that a waiting rank should not spin.
    pub crowded: bool,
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

    pub(super) fn spans_nodes(&self) -> bool {
        self.placement.iter().any(|&node| node != self.node)
    }

    /// The guest's variables, as `NAME=value`.
    pub(super) fn environment(&self) -> Vec<String> {
        let passed = self.env.iter().filter(|(name, _)| name != "PWD");
        passed
            .map(|(name, value)| format!("{name}={value}"))
            .chain([format!("PWD={}", self.working_dir)])
            .collect()
    }
}
