//! Runners, compilers and the like are this same executable, started again with a marker argument.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tokio::process::Command;

/// What a child process is for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Runner,
    Compiler,
    /// Looks for devices.
    Scout,
    /// Tries something that cannot be undone.
    Trial,
}

impl Role {
    fn marker(self) -> &'static str {
        match self {
            Self::Runner => "--internal-runner",
            Self::Compiler => "--internal-compiler",
            Self::Scout => "--internal-scout",
            Self::Trial => "--internal-trial",
        }
    }

    /// A command that starts such a child, and kills it when dropped.
    pub(crate) fn command(self) -> Command {
        // Unlike its path, this names the running executable even after an upgrade replaces it.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("gangway")
            .arg(self.marker())
            .env_clear()
            .current_dir("/")
            // Ctrl-C reaches only the client, which then ends the job in good order.
            .process_group(0)
            .kill_on_drop(true);
        command
    }

    /// The same, with this process's variables, by which libraries and drivers are found and tuned.
    pub(crate) fn native_command(self) -> Command {
        let mut command = self.command();
        command
            .envs(std::env::vars_os())
            .envs(gangway_blas::ENVIRONMENT);
        command
    }
}

/// Does a child's work and exits, if this process was started as one.
///
/// Call it first in `main`: a child must confine itself before any thread exists.
pub fn run_child_if_asked() {
    let Some(argument) = std::env::args_os().nth(1) else {
        return;
    };
    let (name, main): (_, fn() -> !) = if argument == Role::Runner.marker() {
        (c"gangway-runner", crate::runner::child_main)
    } else if argument == Role::Compiler.marker() {
        (c"gangway-compile", crate::compiler::child_main)
    } else if argument == Role::Scout.marker() {
        (c"gangway-scout", crate::discovery::child_main)
    } else if argument == Role::Trial.marker() {
        (c"gangway-trial", crate::trials::child_main)
    } else {
        return;
    };
    // Whatever the daemon inherited would be beyond Landlock's reach.
    // SAFETY: nothing in this process has opened a descriptor yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) };
    // Only `ps` cares, which would otherwise say "exe".
    let _ = rustix::thread::set_name(name);
    // Left to unwind, one thread's panic would have the others wait for it for ever.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        exit(101)
    }));
    main()
}

/// Moves stdout aside, so that a stray print cannot corrupt what the parent reads there.
pub(crate) fn take_stdout() -> io::Result<OwnedFd> {
    let stdout = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(stdout)
}

/// Ends the process at once, running no destructor that another thread could trip over.
pub(crate) fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Blocks until the parent's end of a pipe or socket closes, then ends the process.
///
/// A parent-death signal would not do: it fires when the spawning *thread* ends.
pub(crate) fn exit_with_parent(link: impl AsFd) -> ! {
    wait_for_parent(link, PollFlags::empty(), None);
    exit(1)
}

/// Whether one of `events`, a hang-up or an error came on the link before `deadline`.
pub(crate) fn wait_for_parent(
    link: impl AsFd,
    events: PollFlags,
    deadline: Option<Instant>,
) -> bool {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        match poll(&mut [PollFd::new(&link, events)], left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return ready == Ok(1),
        }
    }
}
