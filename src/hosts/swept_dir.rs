//! A private temporary directory that is deleted however its process ends.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use tempfile::TempDir;

/// Waits for its input to close. It may have to try again, since runners outlive a killed node by
/// a moment.
const SWEEPER: &str =
    r#"trap '' HUP INT TERM; read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#;

pub(super) struct SweptDir {
    dir: TempDir,
    sweeper: Child,
}

impl SweptDir {
    pub fn new() -> anyhow::Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("gangway-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary directory; check TMPDIR")?;
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEPER, "gangway-sweeper"])
            .arg(dir.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Self { dir, sweeper })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

impl Drop for SweptDir {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.sweeper.wait();
    }
}
