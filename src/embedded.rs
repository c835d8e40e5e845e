//! The private cluster that `gangway run`, `hpl` and `scale` start when none is configured.

use std::net::Ipv4Addr;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gangway_client::Client;
use gangway_scheduler::controller::{Scope, Settings};
use gangway_scheduler::policy::{self, Partition};
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::identity::Identity;
use gangway_wire::link::Patience;
use gangway_wire::native::Gpus;
use gangway_wire::spec::{MAX_RANKS_PER_NODE, Resources};
use gangway_wire::units::Walltime;
use rustix::fs::Access;
use tempfile::TempDir;

use crate::local_cluster::{self, ControllerPlan, LocalCluster, MAX_NODES};
use crate::node_plan::NodePlan;
use crate::{machine, terminal};

/// Keeps the cluster going.
pub struct Embedded {
    _cluster: LocalCluster,
    _stand_in_cache: Option<TempDir>,
}

/// Where modules and their compiled code are kept between runs.
pub fn cache_root() -> Option<PathBuf> {
    let chosen = std::env::var_os("GANGWAY_CACHE").filter(|dir| !dir.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("gangway")))
}

/// Whether the job has more threads than this machine has cores.
pub fn is_crowded(resources: &Resources) -> bool {
    // Only native code has more than one thread, whatever a rank reserves.
    let threads = resources
        .kernel
        .map_or(resources.ranks.into(), |_| resources.cpus());
    threads > machine::cores().into()
}

/// Starts just the nodes that `resources` needs, however few cores there are.
pub async fn start(
    resources: &Resources,
    devices: Vec<DeviceInfo>,
) -> anyhow::Result<(Client, Embedded)> {
    let nodes = resources.fewest_nodes();
    ensure!(
        nodes <= MAX_NODES,
        "the job can never fit: it needs {nodes} nodes, and without a cluster there are at most \
         {MAX_NODES}, with {MAX_RANKS_PER_NODE} ranks each; lower -N or -n"
    );
    let (dir, stand_in) = match cache_root().filter(|dir| is_usable(dir)) {
        Some(dir) => (dir, None),
        None => {
            terminal::say(
                "cannot write a cache, so every run compiles anew; set GANGWAY_CACHE to a directory",
            );
            let private = std::fs::Permissions::from_mode(0o700);
            let dir = tempfile::Builder::new().permissions(private).tempdir();
            let dir = dir.context("cannot make a temporary directory either")?;
            (dir.path().into(), Some(dir))
        }
    };
    let devices = match resources.gpus {
        // There is no other job to take a device from.
        Gpus::Named(_) => vec![devices; nodes as usize],
        Gpus::None | Gpus::PerRank | Gpus::PerNode(_) => local_cluster::deal(&devices, nodes),
    };
    let crowded = is_crowded(resources);
    let is_plain = resources.kernel.is_none();
    let nodes = NodePlan::embedded(&dir, devices, MAX_RANKS_PER_NODE, crowded, is_plain)?;
    let plan = ControllerPlan {
        listen: (Ipv4Addr::LOCALHOST, 0).into(),
        advertise: None,
        identity: Identity::generate()?,
        admin: Identity::generate()?,
        scope: Scope::Embedded {
            modules: dir.join("blobs"),
        },
        settings: Settings::default(),
        scheduling: without_time_limit(),
    };
    let cluster = LocalCluster::start(plan, nodes).await?;
    let client = Client::connect(&cluster.admin, Patience::SameProcess).await?;
    Ok((
        client,
        Embedded {
            _cluster: cluster,
            _stand_in_cache: stand_in,
        },
    ))
}

/// Nobody else waits for this cluster, so a job that gives no limit has none.
pub fn without_time_limit() -> policy::Settings {
    policy::Settings {
        partitions: vec![Partition {
            name: "all".into(),
            default_time: Some(Walltime::Unlimited),
            ..Partition::default()
        }],
        ..policy::Settings::default()
    }
}

fn is_usable(dir: &Path) -> bool {
    let made = std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir);
    made.is_ok() && rustix::fs::access(dir, Access::WRITE_OK).is_ok()
}
