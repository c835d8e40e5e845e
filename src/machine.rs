//! What this machine has.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs, UdpSocket};

use anyhow::Context;
use gangway_wire::units::Size;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::values::RankAddress;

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

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// The address of this machine that `wanted` names. An interface's IPv4 address comes first.
pub fn address(wanted: &RankAddress) -> anyhow::Result<IpAddr> {
    let name = match wanted {
        RankAddress::Ip(ip) => {
            let bound = UdpSocket::bind((*ip, 0)).map(|_| *ip);
            return bound
                .with_context(|| format!("the rank address {ip} is not one of this machine's"));
        }
        RankAddress::Interface(name) => name,
    };
    let mut all = if_addrs::get_if_addrs().context("cannot list this machine's interfaces")?;
    all.retain(|interface| interface.ip().is_ipv4() || !interface.is_link_local());
    let named = all.iter().filter(|interface| interface.name == *name);
    named
        .map(if_addrs::Interface::ip)
        .min_by_key(IpAddr::is_ipv6)
        .with_context(|| {
            let known: Vec<_> = all
                .iter()
                .map(|it| format!("{} ({})", it.name, it.ip()))
                .collect();
            format!(
                "no interface named {name} has an address for ranks; choose from {}",
                known.join(", ")
            )
        })
}

/// The address from which this machine would reach `host_and_port`. Nothing is sent there.
pub fn address_towards(host_and_port: &str) -> Option<IpAddr> {
    let peer = (host_and_port.to_socket_addrs().ok()?).min_by_key(|peer| peer.is_ipv6())?;
    let any: IpAddr = if peer.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(peer).ok()?;
    Some(socket.local_addr().ok()?.ip())
}
