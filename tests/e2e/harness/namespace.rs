//! Network and mount namespaces that have no name, and so cannot outlive the test that made them.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Process, skip};

/// Where this is set, as in CI, a test that cannot make its namespaces fails.
const REQUIRED: &str = "REQUIRE_NAMESPACES";

/// A new mount namespace, and perhaps a network namespace too.
pub(super) struct Namespace {
    /// Keeps them in being until its input ends.
    holder: Process,
    kinds: &'static [&'static str],
}

impl Namespace {
    pub const MOUNT: &[&str] = &["--mount"];
    pub const MOUNT_AND_NETWORK: &[&str] = &["--mount", "--net"];

    pub fn new(kinds: &'static [&'static str]) -> Self {
        let mut unshare = Command::new("unshare");
        unshare.args(kinds).args(["sh", "-c", "echo in; exec cat"]);
        let mut holder = Process::spawn(unshare);
        // Until it says so, it may still be in the namespaces of the host.
        assert_eq!(holder.read_line(), "in", "{:?}", holder.finish());
        Self { holder, kinds }
    }

    /// Whether `script` works in such namespaces. If not, says that the test is skipped.
    pub fn allows(kinds: &[&str], script: &str) -> bool {
        let mut trial = Command::new("unshare");
        trial.args(kinds).args(["sh", "-ec", script]);
        let cause = match trial.env("PATH", with_sbin()).output() {
            Ok(output) if output.status.success() => return true,
            Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
            Err(error) => format!("unshare: {error}"),
        };
        skip(REQUIRED, &cause);
        false
    }

    pub fn id(&self) -> u32 {
        self.holder.child.id()
    }

    /// The child becomes `program`, so signals reach that.
    pub fn command(&self, dir: &Path, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.arg(format!("--target={}", self.id()));
        command.args(self.kinds).env("PATH", with_sbin());
        command.args(["env", "-C"]).arg(dir).arg(program);
        command
    }

    /// Runs a shell script in `dir`, and gives its output.
    #[track_caller]
    pub fn sh(&self, dir: &Path, script: &str) -> String {
        let mut sh = self.command(dir, "sh");
        sh.args(["-ec", script]);
        Process::spawn(sh).finish().success().stdout
    }

    /// The way in from outside to what is mounted at `path`.
    pub fn reach(&self, path: &Path) -> PathBuf {
        format!("/proc/{}/root{}", self.id(), path.display()).into()
    }
}

fn with_sbin() -> String {
    let path = std::env::var("PATH").unwrap_or_default();
    format!("{path}:/usr/sbin:/sbin")
}
