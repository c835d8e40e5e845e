//! What this machine has.

use anyhow::Context;
use gangway_wire::units::Size;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The machine's memory, within any limit on this process's control group.
pub struct Memory {
    pub limit: Size,
    /// What could be had now without swapping.
    pub available: Size,
}

/// The cores that this process may use.
pub fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// One system call, for where a limit does not matter and launch time does.
pub fn installed_memory() -> Size {
    let machine = rustix::system::sysinfo();
    Size(machine.totalram * u64::from(machine.mem_unit))
}

pub fn memory() -> anyhow::Result<Memory> {
    let mut system = System::new().context("cannot tell how much memory this machine has")?;
    let us = Pid::from_u32(std::process::id());
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[us]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let (mut limit, mut available) = (system.total_memory(), system.available_memory());
    if let Some(group) = system.process(us).and_then(|us| us.cgroup_limits()) {
        limit = limit.min(group.total_memory);
        // The group's own figure for what is free counts the page cache as taken.
        available = available.min(group.total_memory.saturating_sub(group.rss));
    }
    Ok(Memory {
        limit: Size(limit),
        available: Size(available),
    })
}

/// One of `parts` equal shares of `memory`.
pub fn share(memory: Size, parts: u64) -> Size {
    Size(memory.0 / parts.max(1))
}
