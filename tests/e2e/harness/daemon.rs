//! A controller or a node that can be killed, and started again on the same directory.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal};

use super::process::children_of;
use super::{Workspace, rank_threads, wait_for};

/// How much of its log a failing test shows.
const LAST_LINES: usize = 40;

pub struct Daemon {
    pub name: String,
    pub machine: Workspace,
    args: Vec<String>,
    child: Option<Child>,
}

impl Daemon {
    /// `once` are flags for the first start alone.
    pub(super) fn start(name: &str, machine: Workspace, args: &[&str], once: &[&str]) -> Self {
        let mut daemon = Self {
            name: name.into(),
            machine,
            args: args.iter().map(|&arg| arg.into()).collect(),
            child: None,
        };
        daemon.spawn(once);
        daemon
    }

    /// Does not wait for it to be ready.
    pub fn restart(&mut self) {
        self.kill();
        self.spawn(&[]);
    }

    fn spawn(&mut self, once: &[&str]) {
        let path = self.machine.root().join("log");
        let log = File::options().create(true).append(true).open(path);
        let mut command = self.machine.command(&[]);
        command.args(&self.args).args(once);
        command.arg("--dir").arg(self.state_dir());
        command.stdin(Stdio::null()).stdout(Stdio::null());
        self.child = Some(command.stderr(log.unwrap()).spawn().unwrap());
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.child.as_ref().unwrap())
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let child = self.child.as_mut().unwrap();
        wait_for("it to exit", || child.try_wait().unwrap()).code()
    }

    /// The processes that it started and that still run.
    pub fn children(&self) -> Vec<Pid> {
        self.child.iter().flat_map(children_of).collect()
    }

    /// Waits until just `count` of its children run ranks, and gives those.
    #[track_caller]
    pub fn runners(&self, count: usize) -> Vec<Pid> {
        wait_for("its runners", || {
            let mut runners = self.children();
            runners.retain(|&runner| !rank_threads(runner).is_empty());
            (runners.len() == count).then_some(runners)
        })
    }

    /// The directory given to `--dir`.
    pub fn state_dir(&self) -> PathBuf {
        self.machine.root().join("state")
    }

    /// All that it has said, over all its lives.
    pub fn log(&self) -> String {
        fs::read_to_string(self.machine.root().join("log")).unwrap_or_default()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
            eprintln!("--- {} said:\n{last}", self.name);
        }
    }
}
