//! What a runner may spend, and what it means when it has run out.

use std::collections::BTreeSet;
use std::io;

use gangway_wire::limits::{Breach, Limit};
use gangway_wire::units::Size;
use rustix::process::{Resource, getrlimit, setrlimit};

use super::Plan;
use crate::budget::{Spent, heap};
use crate::sandbox;

/// The host's memory that a job has beyond its grant. These cover what flow control lets pile up,
/// so that a fast sender is slowed, and never ends its job.
const FOR_THE_RUNNER: u64 = 32 << 20;
const FOR_EACH_RANK: u64 = 32 << 20;

/// The stacks of the other threads, and what the allocator holds back.
const UNCOUNTED: u64 = 256 << 20;
/// A thread's buffers inside a BLAS.
const UNCOUNTED_FOR_BLAS: u64 = 512 << 20;
/// The runner's own.
const SPARE_DESCRIPTORS: u64 = 1024;

/// Holds this process to a guest's plan.
pub(super) fn impose(plan: &Plan, blas_threads: Option<u32>) -> io::Result<()> {
    let ranks = plan.local_ranks().len() as u64;
    let links = gangway_mpi::network_memory(BTreeSet::from_iter(&plan.placement).len());
    let free = FOR_THE_RUNNER + ranks * FOR_EACH_RANK + links as u64;
    let Size(extra_stack) = plan.limits.extra_stack();
    let memory = (plan.memory().saturating_add(free)).saturating_sub(ranks * extra_stack);
    let for_blas = u64::from(blas_threads.unwrap_or(0)) * UNCOUNTED_FOR_BLAS;
    let stack = sandbox::thread_stack(&plan.limits) as u64;
    heap::limit(memory, UNCOUNTED + ranks * (stack + for_blas))?;

    // Each rank has files of its own, and any rank's MPI files may have their home here.
    let openers = ranks + plan.placement.len() as u64;
    let wanted = openers * plan.limits.get(Limit::OpenFiles) + ranks + SPARE_DESCRIPTORS;
    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = Some(wanted.min(descriptors.maximum.unwrap_or(u64::MAX)));
    Ok(setrlimit(Resource::Nofile, descriptors)?)
}

pub(super) fn breach(plan: &Plan, spent: Spent) -> Breach {
    let of = |limit| Breach::Bound(plan.limits.bound(limit));
    match spent {
        Spent::Memory => Breach::Memory(Size(plan.memory())),
        Spent::Disk => of(Limit::Disk),
        Spent::Files => of(Limit::Files),
        Spent::OpenFiles => of(Limit::OpenFiles),
        Spent::RoomOnDisk => Breach::FullDisk,
    }
}
