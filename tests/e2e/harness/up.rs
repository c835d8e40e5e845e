//! A controller and its nodes in one process.

use std::fs;
use std::path::PathBuf;

use super::process::collect;
use super::{Process, Workspace, wait_for};

/// A `gangway up` on loopback, and a [`Workspace`] whose commands use it.
pub struct Cluster {
    // First, so that it is killed before its directory is removed.
    pub up: Process,
    workspace: Workspace,
}

impl std::ops::Deref for Cluster {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Cluster {
    pub fn start(nodes: u32, cpus: u32) -> Self {
        Self::start_with(nodes, cpus, &[])
    }

    /// `flags` are more of `up`'s.
    pub fn start_with(nodes: u32, cpus: u32, flags: &[&str]) -> Self {
        Self::start_in(Workspace::new(), nodes, cpus, flags)
    }

    /// `settings` are lines of the configuration's `[controller]` table.
    pub fn configured(nodes: u32, cpus: u32, settings: &str) -> Self {
        Self::with_config(nodes, cpus, &format!("[controller]\n{settings}"))
    }

    /// `config` is the whole of `gangway.toml`.
    pub fn with_config(nodes: u32, cpus: u32, config: &str) -> Self {
        let workspace = Workspace::new();
        let dir = workspace.root().join("cluster");
        fs::create_dir(&dir).unwrap();
        fs::write(dir.join("gangway.toml"), config).unwrap();
        Self::start_in(workspace, nodes, cpus, &[])
    }

    fn start_in(mut workspace: Workspace, nodes: u32, cpus: u32, flags: &[&str]) -> Self {
        workspace.cluster_file = Some(workspace.root().join("cluster/admin.toml"));
        Self {
            up: Self::up(&workspace, nodes, cpus, flags),
            workspace,
        }
    }

    /// Kills `up` with no warning, and starts it again on the same directory.
    pub fn crash_and_restart(&mut self, nodes: u32, cpus: u32) {
        let _ = self.up.child.kill();
        self.up.child.wait().unwrap();
        fs::remove_file(self.state_dir().join("admin.toml")).unwrap();
        self.up = Self::up(&self.workspace, nodes, cpus, &[]);
    }

    fn up(workspace: &Workspace, nodes: u32, cpus: u32, flags: &[&str]) -> Process {
        let (nodes, cpus) = (nodes.to_string(), cpus.to_string());
        let usual = [
            "up",
            "--dir",
            "../cluster",
            "--nodes",
            &nodes,
            "--cpus",
            &cpus,
        ];
        let mut up = workspace.spawn(&[&usual, flags].concat());
        let file = workspace.cluster_file.as_ref().unwrap();
        let ready = wait_for("admin.toml", || match up.child.try_wait().unwrap() {
            Some(_) => Some(false),
            None => file.exists().then_some(true),
        });
        assert!(ready, "`up` exited: {:?}", up.finish());
        // Its log would fill the pipe in the end.
        collect(up.child.stderr.take());
        up
    }

    /// The directory given to `up --dir`.
    pub fn state_dir(&self) -> PathBuf {
        self.root().join("cluster")
    }
}
