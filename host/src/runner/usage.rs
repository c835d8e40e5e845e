//! What a process took from the machine, by the kernel's count, which no way of dying can skip.

use std::io;
use std::mem::MaybeUninit;
use std::time::Duration;

use gangway_wire::job::Usage;
use gangway_wire::units::Size;
use tokio::signal::unix::{SignalKind, signal};

/// Waits for the child `pid` to end, and leaves it to be reaped. Cancel-safe.
pub(super) async fn at_exit(pid: u32) -> io::Result<Usage> {
    let mut exits = signal(SignalKind::child())?;
    loop {
        if let Some(usage) = if_ended(pid)? {
            return Ok(usage);
        }
        exits.recv().await.ok_or(io::ErrorKind::Interrupted)?;
    }
}

fn if_ended(pid: u32) -> io::Result<Option<Usage>> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    let mut used = MaybeUninit::<libc::rusage>::zeroed();
    let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: the system call, unlike libc's wrapper, takes a fifth argument. It writes only to
    // the two structures, for which all zeros are valid too.
    let (child, used) = unsafe {
        let (info_at, used_at) = (info.as_mut_ptr(), used.as_mut_ptr());
        if libc::syscall(libc::SYS_waitid, libc::P_PID, pid, info_at, flags, used_at) != 0 {
            return Err(io::Error::last_os_error());
        }
        (info.assume_init().si_pid(), used.assume_init())
    };
    let span = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    Ok((child != 0).then(|| Usage {
        cpu: span(used.ru_utime) + span(used.ru_stime),
        peak_memory: Size((used.ru_maxrss as u64) << 10),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_killed_child_is_measured_and_can_still_be_reaped() {
        let mut sleep = tokio::process::Command::new("sleep");
        let mut child = sleep.arg("600").kill_on_drop(true).spawn().unwrap();
        let pid = child.id().unwrap();
        assert_eq!(if_ended(pid).unwrap(), None);
        child.start_kill().unwrap();
        assert!(at_exit(pid).await.unwrap().peak_memory > Size(0));
        assert!(!child.wait().await.unwrap().success());
    }
}
