//! A controller, nodes and a client, each a process on a machine of its own, joined by tokens.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering};

use tempfile::TempDir;

use super::namespace::Namespace;
use super::network::Network;
use super::{Daemon, Workspace, wait_for};

/// Below the ports that the kernel hands out, so that nothing takes it while its owner is dead.
const PORT: u16 = 7420;

/// Its commands are run by the client, who is an admin.
pub struct Site {
    pub nodes: Vec<Daemon>,
    pub controller: Daemon,
    pub client: Workspace,
    network: Option<Network>,
    root: TempDir,
}

impl std::ops::Deref for Site {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.client
    }
}

impl Site {
    /// Has no nodes yet. `settings` are lines of the configuration's `[controller]` table.
    pub fn on_loopback(settings: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        Self::start(Workspace::under(root.path()), root, None, settings)
    }

    /// Each machine has its own network stack, and sees no other's directory.
    /// Gives nothing, and says so, where the test must be skipped.
    pub fn in_namespaces(settings: &str) -> Option<Self> {
        let (network, root) = (Network::new()?, tempfile::tempdir().unwrap());
        let head = network.plug_in(root.path());
        Some(Self::start(head, root, Some(network), settings))
    }

    /// On loopback, with the controller's directory on a disk of `size`. Also gives the way to that.
    pub fn with_small_disk(size: &str, settings: &str) -> Option<(Self, PathBuf)> {
        let root = tempfile::tempdir().unwrap();
        let mut head = Workspace::under(root.path());
        let dir = head.root().join("state");
        fs::create_dir(&dir).unwrap();
        let mount = format!("mount -t tmpfs -o size={size} small '{}'", dir.display());
        Namespace::allows(Namespace::MOUNT, &mount).then(|| {
            let namespace = head.namespace.insert(Namespace::new(Namespace::MOUNT));
            namespace.sh(Path::new("/"), &mount);
            let disk = namespace.reach(&dir);
            (Self::start(head, root, None, settings), disk)
        })
    }

    fn start(mut head: Workspace, root: TempDir, network: Option<Network>, settings: &str) -> Self {
        let host = (network.as_ref()).map_or_else(own_loopback_address, |_| Network::FIRST.into());
        let config = format!("[controller]\n{settings}");
        fs::write(head.dir().join("site.toml"), config).unwrap();
        head.cluster_file = Some(head.root().join("state/admin.toml"));
        let listen = format!("--listen={host}:{PORT}");
        let args = ["controller", "--config=site.toml", &listen];
        let mut site = Self {
            nodes: Vec::new(),
            controller: Daemon::start("controller", head, &args, &[]),
            client: Workspace::under(root.path()),
            network,
            root,
        };
        site.wait_for_controller();
        site.client = site.log_in(&["operator", "--admin"]);
        site
    }

    /// Adds `count` nodes, which leave their ranks unpinned since they share this machine's cores.
    pub fn with_nodes(mut self, count: usize, cpus: u32) -> Self {
        self.add_nodes(count, &["--no-pin", "--cpus", &cpus.to_string()]);
        self
    }

    /// They are named `node1`, `node2` and so on, and join in that order with one token.
    pub fn add_nodes(&mut self, count: usize, flags: &[&str]) {
        let token = self.invite(&["node", "--count", &count.to_string()]);
        for _ in 0..count {
            let name = format!("node{}", self.nodes.len() + 1);
            let args = [&["node", "--name", &name], flags].concat();
            let node = Daemon::start(&name, self.machine(), &args, &["--join", &token]);
            self.nodes.push(node);
            self.wait_for_node(&name, true);
        }
    }

    /// A new machine, which knows nothing of the cluster.
    pub fn machine(&self) -> Workspace {
        match &self.network {
            Some(network) => network.plug_in(self.root.path()),
            None => Workspace::under(self.root.path()),
        }
    }

    /// Runs `gangway invite ARGS`, and gives the token.
    #[track_caller]
    pub fn invite(&self, args: &[&str]) -> String {
        let args = [&["invite"], args].concat();
        let invited = self.controller.machine.gangway(&args).success();
        invited.stdout.trim_end().to_owned()
    }

    /// The machine of a user who was invited with `gangway invite user ARGS`.
    #[track_caller]
    pub fn log_in(&self, args: &[&str]) -> Workspace {
        let (token, machine) = (self.invite(&[&["user"], args].concat()), self.machine());
        machine.gangway(&["login", &token]).success();
        machine
    }

    pub fn network(&self) -> &Network {
        self.network.as_ref().unwrap()
    }

    #[track_caller]
    pub fn restart_controller(&mut self) {
        self.controller.restart();
        self.wait_for_controller();
    }

    #[track_caller]
    fn wait_for_controller(&self) {
        wait_for("the controller", || {
            (self.controller.machine.gangway(&["nodes"]).code == Some(0)).then_some(())
        });
    }

    #[track_caller]
    pub fn wait_for_node(&self, name: &str, up: bool) {
        wait_for(name, || {
            let nodes = self.gangway(&["nodes", "--json"]).json();
            let mut nodes = nodes.as_array().unwrap().iter();
            let node = nodes.find(|node| node["name"] == name)?;
            ((node["state"] != "DOWN") == up).then_some(())
        });
    }

    #[track_caller]
    pub fn wait_until_nothing_runs(&self) {
        wait_for("the runners to go", || {
            (self.nodes.iter().all(|node| node.children().is_empty())).then_some(())
        });
    }
}

/// One that no other test uses, in this run or in one beside it.
fn own_loopback_address() -> String {
    static SITES: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    format!("127.{high}.{low}.{}", SITES.fetch_add(1, Ordering::Relaxed))
}
