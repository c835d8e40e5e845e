//! Builds guests, runs `gangway` in a directory of its own, and waits for conditions.
//!
//! | Module | Holds |
//! |---|---|
//! | `modules`, `puppet` | guests built from text; one that does as a test cues it |
//! | `process`, `workspace` | a running command; the directory that it runs in |
//! | `up` | a cluster in one process |
//! | `site`, `daemon` | a cluster whose controller and nodes are processes of their own |
//! | `namespace`, `network` | machines that share no directory; the switch between them |
//! | `slurm`, `sshd`, `server` | Debian's Slurm and sshd; what they have in common |
//! | `pod` | a manifest's pods, without Kubernetes |
//! | `old_kernel` | a kernel that lacks a system call |
//! | `skipping` | tests that this machine cannot run |
//! | `protocol` | requests that no command would make |
//! | `dice` | seeded random numbers |

mod daemon;
mod dice;
mod modules;
mod namespace;
mod network;
mod old_kernel;
mod pod;
mod process;
pub mod protocol;
mod puppet;
mod server;
mod site;
mod skipping;
mod slurm;
mod sshd;
mod up;
mod workspace;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use self::daemon::Daemon;
pub use self::dice::Dice;
pub use self::modules::{c_module, wat_module};
pub use self::old_kernel::lacking;
pub use self::pod::Pods;
pub use self::process::{Finished, Process, is_alive, proc_field, rank_threads};
pub use self::puppet::Puppet;
pub use self::server::SYSTEM_PATH;
pub use self::site::Site;
pub use self::skipping::skip;
pub use self::slurm::Slurm;
pub use self::sshd::Sshd;
pub use self::up::Cluster;
pub use self::workspace::{Workspace, run};

pub const GANGWAY: &str = env!("CARGO_BIN_EXE_gangway");
/// Reached only by a test that has hung, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `condition` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, condition: impl FnMut() -> Option<T>) -> T {
    wait_up_to(PATIENCE, what, condition)
}

#[track_caller]
fn wait_up_to<T>(patience: Duration, what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = condition() {
            return found;
        }
        assert!(start.elapsed() < patience, "gave up waiting for {what}");
        // Many tests wait at once, and some conditions start a process.
        let waited = start.elapsed();
        std::thread::sleep(
            (waited / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
    }
}

/// A directory that outlives the test run.
fn kept_dir(name: &str) -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&dir).unwrap();
    dir
}

/// The environment variable `name`, by which a test is scaled up.
pub fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    match std::env::var(name) {
        Ok(text) => (text.parse().ok()).unwrap_or_else(|| panic!("{name} cannot be {text:?}")),
        Err(_) => default,
    }
}
