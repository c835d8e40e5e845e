//! A runner process that has not been told anything yet.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use tokio::process::{Child, Command};

use super::Work;
use crate::child::Role;
use crate::confine::drivers;

/// Dropping it kills the process.
pub struct Blank {
    pub(super) child: Child,
    pub(super) link: UnixStream,
}

impl Blank {
    /// For a module that is still to come, and calls no native code.
    pub fn spare() -> io::Result<Self> {
        Self::start(Role::Runner.command())
    }

    /// Native code needs variables, which only a new process can be given.
    pub(super) fn for_work(work: &Work, spare: Option<Self>) -> io::Result<Self> {
        let mut command;
        match work {
            Work::Guest(guest) if guest.blas_threads.is_some() => {
                command = Role::Runner.command();
                command.envs(crate::blas::environment());
            }
            Work::Guest(_) | Work::Script(_) => return spare.map_or_else(Self::spare, Ok),
            Work::Hpl(hpl) => {
                command = Role::Runner.native_command();
                command.envs((hpl.driver_dir.iter()).flat_map(|dir| drivers::environment(dir)));
            }
        }
        Self::start(command)
    }

    fn start(mut command: Command) -> io::Result<Self> {
        let (link, far_end) = UnixStream::pair()?;
        let child = command
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(far_end))
            .stderr(Stdio::piped())
            .spawn()?;
        Ok(Self { child, link })
    }
}
