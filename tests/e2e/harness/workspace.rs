//! The directory, and perhaps the namespaces, in which commands run.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::namespace::Namespace;
use super::{Finished, GANGWAY, Process, kept_dir, wait_for};

/// Runs `gangway run ARGS` with no cluster, in an empty directory.
pub fn run(args: &[&str]) -> Finished {
    Workspace::new().gangway(&[&["run"], args].concat())
}

/// A working directory, and perhaps a cluster, for one test.
pub struct Workspace {
    pub(super) namespace: Option<Namespace>,
    root: TempDir,
    pub(super) cluster_file: Option<PathBuf>,
    pub(super) cache: PathBuf,
    /// More variables for its commands.
    pub env: Vec<(&'static str, OsString)>,
}

impl Workspace {
    pub fn new() -> Self {
        Self::under(&std::env::temp_dir())
    }

    /// With files of these names and texts.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let workspace = Self::new();
        for (name, text) in files {
            let path = workspace.dir().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        workspace
    }

    pub(super) fn under(parent: &Path) -> Self {
        let root = tempfile::tempdir_in(parent.canonicalize().unwrap()).unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        Self {
            namespace: None,
            root,
            cluster_file: None,
            cache: kept_dir("cache"),
            env: Vec::new(),
        }
    }

    pub(super) fn root(&self) -> &Path {
        self.root.path()
    }

    /// Where commands run.
    pub fn dir(&self) -> PathBuf {
        self.root().join("work")
    }

    /// `gangway ARGS`, untouched by the cluster and cache of whoever runs the tests.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = match &self.namespace {
            Some(namespace) => namespace.command(&self.dir(), GANGWAY),
            None => Command::new(GANGWAY),
        };
        command.args(args).current_dir(self.dir());
        command.env("GANGWAY_CACHE", &self.cache);
        command.env("POCL_CACHE_DIR", kept_dir("pocl"));
        command.env("XDG_CONFIG_HOME", self.root().join("config"));
        match &self.cluster_file {
            Some(file) => command.env("GANGWAY_CLUSTER", file),
            None => command.env_remove("GANGWAY_CLUSTER"),
        };
        // The tests may themselves run in an allocation.
        command
            .env_remove("SLURM_JOB_ID")
            .env_remove("PBS_NODEFILE");
        command.envs(self.env.clone());
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args))
    }

    /// Runs `gangway ARGS` to its end, with empty input.
    pub fn gangway(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish()
    }

    /// Runs `gangway submit ARGS`, and gives the job's id.
    #[track_caller]
    pub fn submit(&self, args: &[&str]) -> String {
        let submitted = self.gangway(&[&["submit"], args].concat()).success();
        submitted.stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn status(&self, job: &str) -> Value {
        self.gangway(&["status", "--json", job]).json()
    }

    #[track_caller]
    pub fn wait_for_state(&self, job: &str, state: &str) -> Value {
        wait_for(state, || {
            Some(self.status(job)).filter(|job| job["state"] == state)
        })
    }

    /// The lines that the job has written to standard output so far.
    #[track_caller]
    pub fn log(&self, job: &str) -> Vec<String> {
        let logs = self.gangway(&["logs", job]).success();
        logs.stdout.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn wait_for_line(&self, job: &str, line: &str) {
        wait_for(line, || self.log(job).into_iter().find(|it| it == line));
    }

    /// Fetches the job's results into a new directory, and gives that.
    #[track_caller]
    pub fn fetch(&self, job: &str) -> PathBuf {
        let to = format!("results-{job}");
        self.gangway(&["fetch", job, "--to", &to]).success();
        self.dir().join(to)
    }
}
