//! Raises one part of the wall around this process, for good, and sees that it holds.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, UdpSocket};

use landlock::ABI;

use super::{NEWEST_LANDLOCK, NO_LANDLOCK, NO_SECCOMP, Profile, calls, files};

pub(crate) fn landlock() -> Result<String, String> {
    if files::kernel_abi() == ABI::Unsupported {
        return Err(NO_LANDLOCK.into());
    }
    let version = refuses(
        "open a file",
        || File::open("/proc/self/stat"),
        || files::restrict(&[], NEWEST_LANDLOCK),
    )?;
    Ok(format!(
        "version {version} kept a process from opening a file"
    ))
}

pub(crate) fn seccomp() -> Result<String, String> {
    if !calls::is_available() {
        return Err(NO_SECCOMP.into());
    }
    refuses(
        "open a socket",
        || UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)),
        || calls::restrict(&Profile::default(), true),
    )?;
    Ok("a filter kept a process from opening a socket".into())
}

/// Whether `attempt` works before `raise`, and fails after it.
fn refuses<T, Raised, E: std::fmt::Display>(
    what: &str,
    attempt: impl Fn() -> io::Result<T>,
    raise: impl FnOnce() -> Result<Raised, E>,
) -> Result<Raised, String> {
    attempt().map_err(|cause| format!("even an unconfined process cannot {what}: {cause}"))?;
    let raised = raise().map_err(|cause| format!("it cannot be applied: {cause}"))?;
    match attempt() {
        Ok(_) => Err(format!("it was applied, and a process could still {what}")),
        Err(_) => Ok(raised),
    }
}
