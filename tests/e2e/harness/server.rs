//! Other projects' servers, which a test starts for itself on loopback.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::skip;

/// Where this is set, as in CI, a test that cannot start its servers fails.
pub(super) const REQUIRED: &str = "REQUIRE_SERVERS";
/// Debian's own programs, and none that the user has put before them.
pub const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

/// It is killed when dropped.
pub(super) struct Server {
    child: Child,
    log: PathBuf,
}

impl Server {
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::create(&log).unwrap();
        command.stdin(Stdio::null());
        command.stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.spawn().unwrap();
        Self { child, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_alive(&mut self) {
        let status = self.child.try_wait().unwrap();
        assert_eq!(status, None, "{} has ended", self.log.display());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- {}:\n{}", self.log.display(), self.log());
        }
    }
}

pub(super) fn installed(program: &str) -> Option<PathBuf> {
    let places = SYSTEM_PATH.split(':');
    (places.map(|dir| Path::new(dir).join(program))).find(|path| path.exists())
}

/// If not, says that the test is skipped.
pub(super) fn are_installed(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|name| installed(name).is_none());
    if let Some(name) = missing {
        skip(REQUIRED, &format!("no {name}; run scripts/require.sh test"));
    }
    missing.is_none()
}

/// Different ports that were free a moment ago.
pub(super) fn free_ports(count: usize) -> Vec<u16> {
    let bind = |_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let listeners: Vec<_> = (0..count).map(bind).collect();
    let port = |listener: &TcpListener| listener.local_addr().unwrap().port();
    listeners.iter().map(port).collect()
}
