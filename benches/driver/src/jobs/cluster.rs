//! A Gangway cluster on loopback, with its usual settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use super::Queue;
use super::process::{self, Daemon};
use crate::Result;
use crate::contenders::{Machine, stdout_of};

pub struct Cluster {
    gangway: PathBuf,
    pub dir: PathBuf,
    pub daemon: Daemon,
    /// The job that does nothing.
    pub program: String,
    /// In seconds.
    pub took_to_start: f64,
}

impl Cluster {
    /// A new controller with one node.
    pub fn up(machine: &Machine, cpus: usize) -> Result<Self> {
        let dir = process::empty_dir("cluster")?;
        Self::start(machine, dir, &["up", "--cpus", &cpus.to_string()])
    }

    /// Runs `gangway up` or `gangway controller` on `dir`, and returns once it takes clients.
    pub fn start(machine: &Machine, dir: PathBuf, arguments: &[&str]) -> Result<Self> {
        let program = module(machine, "jobs")?;
        let admin = admin_file(&dir);
        if admin.exists() {
            fs::remove_file(&admin)?;
        }
        let began = Instant::now();
        let mut command = command(&machine.gangway, &dir);
        command.args(arguments).args(["--listen", "127.0.0.1:0"]);
        let mut daemon =
            Daemon::start(command.arg("--dir").arg(dir.join("state")), dir.join("log"))?;
        process::wait_for("the controller", || {
            daemon.check_alive().map(|()| admin.exists().then_some(()))
        })?;
        Ok(Self {
            gangway: machine.gangway.clone(),
            dir,
            daemon,
            program,
            took_to_start: began.elapsed().as_secs_f64(),
        })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = command(&self.gangway, &self.dir);
        command.args(arguments);
        command
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<String> {
        Ok(stdout_of(&mut self.command(arguments))?.trim().to_owned())
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        let text = stdout_of(self.command(arguments).arg("--json"))?;
        Ok(serde_json::from_str(&text)?)
    }

    /// The seconds from the submit of an array until its end is on disk and known to the client.
    pub fn array(&self, tasks: usize) -> Result<f64> {
        let (indices, before) = (format!("1-{tasks}"), self.completed()?);
        let seconds = process::seconds(|| {
            let array = self.ask(&["submit", "-a", &indices, &self.program])?;
            self.ask(&["wait", &array])
        })?;
        // The array has a record of its own.
        super::check_count(self.completed()? - before, tasks + 1).map(|()| seconds)
    }
}

impl Queue for Cluster {
    fn submit(&self) -> Command {
        self.command(&["submit", &self.program])
    }

    fn stamp_of_batch_job(&self) -> Result<String> {
        let job = self.ask(&["submit", &self.program, "stamp"])?;
        self.ask(&["wait", &job])?;
        self.ask(&["logs", &job])
    }

    fn stamp_of_foreground_job(&self) -> Result<String> {
        self.ask(&["run", &self.program, "stamp"])
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.json(&["queue"])?.as_array().is_some_and(Vec::is_empty))
    }

    fn completed(&self) -> Result<usize> {
        let jobs = self.json(&["history"])?;
        let jobs = jobs.as_array().into_iter().flatten();
        Ok(jobs.filter(|job| job["state"] == "COMPLETED").count())
    }
}

/// Builds `benches/NAME.c`.
pub fn module(machine: &Machine, name: &str) -> Result<String> {
    let compiler = [machine.gangway.as_os_str(), "cc".as_ref()];
    process::build(&compiler, &format!("{name}.c"), &format!("{name}.wasm"))
}

fn command(gangway: &Path, dir: &Path) -> Command {
    let mut command = Command::new(gangway);
    command.env("GANGWAY_CLUSTER", admin_file(dir));
    // Each daemon leaves a note in the cache, which the user's later runs would have to read.
    command.env("GANGWAY_CACHE", dir.join("cache"));
    command.current_dir(dir);
    command
}

fn admin_file(dir: &Path) -> PathBuf {
    dir.join("state/admin.toml")
}
