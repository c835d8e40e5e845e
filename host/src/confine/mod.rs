//! The second wall: what holds even if a guest escapes from WebAssembly. None of it needs root.
//!
//! - `files`: Landlock, for which files can be opened.
//! - `calls`: seccomp, for which system calls can be made at all.
//! - `drivers`: the files that GPU drivers need.
//! - `proof`: shows that each part refuses what it should.

mod calls;
pub(crate) mod drivers;
mod files;
pub(crate) mod proof;
#[cfg(test)]
mod tests;

use std::io;

use landlock::ABI;
use rustix::process::{Resource, Rlimit, setrlimit};

pub(crate) use self::files::{Allowance, Use};

const NO_LANDLOCK: &str = "this kernel has no Landlock (Linux 5.13, with landlock in lsm=), so a \
    guest that escaped from WebAssembly could open every file of the node's account, its key included";
const NO_SECCOMP: &str = "this kernel has no seccomp filters, so a guest that escaped from \
    WebAssembly could use the network and change the permissions of the node's files";

/// The newest Landlock whose restrictions are asked for. Older kernels apply those they know.
const NEWEST_LANDLOCK: ABI = ABI::V9;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfineError {
    #[error("cannot apply Landlock: {0}")]
    Landlock(#[from] landlock::RulesetError),
    #[error("cannot apply seccomp: {0}")]
    Seccomp(#[from] seccompiler::Error),
    #[error("cannot confine the process: {0}")]
    Io(#[from] io::Error),
}

/// What a process keeps, beside threads, memory, clocks and the descriptors that it has.
#[derive(Default)]
pub(crate) struct Profile<'a> {
    pub(crate) allowances: Vec<Allowance<'a>>,
    /// Whether it talks on a UDP socket that is already open.
    pub(crate) network: bool,
    pub(crate) native: Native,
}

/// The code in a process that is not Gangway's own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Native {
    #[default]
    None,
    /// A BLAS, which is loaded already.
    Library,
    /// A GPU's driver, which may need to run a compiler of its own.
    Driver { runs_programs: bool },
}

impl Profile<'_> {
    /// Confines the process as far as the kernel can. Call it before any thread is started, since
    /// Landlock does not bind those that exist.
    pub(crate) fn apply(self) -> Result<(), ConfineError> {
        self.apply_with(NEWEST_LANDLOCK)
    }

    fn apply_with(self, landlock: ABI) -> Result<(), ConfineError> {
        // A guest's memory is too large to leave on the node's disk.
        let nothing = Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        setrlimit(Resource::Core, nothing).map_err(io::Error::from)?;
        let guards_truncation = files::restrict(&self.allowances, landlock)? >= ABI::V3;
        if calls::is_available() {
            calls::restrict(&self, guards_truncation)?;
        }
        Ok(())
    }
}

/// A sentence for each part of the wall that this kernel lacks.
pub fn gaps() -> Vec<&'static str> {
    let parts = [
        (files::kernel_abi() != ABI::Unsupported, NO_LANDLOCK),
        (calls::is_available(), NO_SECCOMP),
    ];
    let missing = parts.into_iter().filter(|(is_there, _)| !is_there);
    missing.map(|(_, consequence)| consequence).collect()
}

/// Makes this process the kernel's choice when the machine runs out of memory: before the daemons
/// and, unless its memory was reserved, before the jobs that did reserve theirs.
pub(crate) fn yield_memory_first(is_reserved: bool) {
    // Where it cannot be written, the kernel goes by size alone.
    let _ = std::fs::write(
        "/proc/self/oom_score_adj",
        if is_reserved { "200" } else { "1000" },
    );
}
