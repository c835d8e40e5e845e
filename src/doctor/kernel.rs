//! What the kernel gives a runner: confinement and socket buffers. Jobs run without either.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};

use gangway_host::trials::Trial;
use gangway_wire::units::Size;
use rustix::net::sockopt;

use super::{Finding, Status};

/// What runners and controllers ask for.
const WANTED: usize = 16 << 20;
/// With less, a burst from many peers is dropped, and has to be sent again.
const ENOUGH: usize = 4 << 20;

pub async fn landlock() -> Finding {
    let fix = "boot Linux 5.13 or later with landlock in lsm=; in a container, allow the \
               landlock system calls";
    confinement("landlock", Trial::Landlock, fix).await
}

pub async fn seccomp() -> Finding {
    let fix = "use a kernel with CONFIG_SECCOMP_FILTER; in a container, allow the seccomp \
               system call";
    confinement("seccomp", Trial::Seccomp, fix).await
}

async fn confinement(subject: &'static str, trial: Trial, fix: &str) -> Finding {
    match trial.run().await {
        Ok(passed) => Status::Ok.of(subject, passed.description),
        Err(cause) => Status::Warning.of(subject, cause).with_fix(fix),
    }
}

pub fn buffers() -> Finding {
    match granted() {
        Ok((receive, send)) => judge(receive, send),
        Err(cause) => Status::Failed
            .of(
                "buffers",
                format!("cannot set up a UDP socket on loopback: {cause}"),
            )
            .with_fix("bring loopback up, with `ip link set lo up`, and allow UDP on it"),
    }
}

fn granted() -> io::Result<(usize, usize)> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    sockopt::set_socket_recv_buffer_size(&socket, WANTED)?;
    sockopt::set_socket_send_buffer_size(&socket, WANTED)?;
    // Linux reports twice what it granted.
    Ok((
        sockopt::socket_recv_buffer_size(&socket)? / 2,
        sockopt::socket_send_buffer_size(&socket)? / 2,
    ))
}

fn judge(receive: usize, send: usize) -> Finding {
    let [to_receive, to_send] = [receive, send].map(|bytes| Size(bytes as u64));
    let detail = format!("a socket gets {to_receive} to receive and {to_send} to send");
    let limits = [("rmem_max", receive), ("wmem_max", send)].into_iter();
    let settings: String = (limits.filter(|&(_, bytes)| bytes < ENOUGH))
        .map(|(name, _)| format!(" net.core.{name}={WANTED}"))
        .collect();
    if settings.is_empty() {
        return Status::Ok.of("buffers", detail);
    }
    Status::Warning
        .of(
            "buffers",
            format!("{detail}, so bursts between nodes may be dropped and sent again"),
        )
        .with_fix(format!(
            "as root, run `sysctl -w{settings}`, and keep it in /etc/sysctl.d"
        ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_buffer_that_is_small_is_to_be_raised() {
        assert_eq!(judge(ENOUGH, WANTED).status, Status::Ok);
        let small = judge(212_992, ENOUGH);
        assert_eq!(small.status, Status::Warning);
        assert!(
            small
                .fix
                .unwrap()
                .contains("`sysctl -w net.core.rmem_max=16777216`")
        );
    }
}
