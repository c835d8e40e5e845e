//! Works out what a node offers and how it runs, from its settings and from this machine.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use gangway_host::compiler::ModuleCache;
use gangway_host::discovery;
use gangway_host::node::{self, NodeDir};
use gangway_scheduler::controller::Settings;
use gangway_wire::cluster::Credentials;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::limits::Limit;
use gangway_wire::link::Patience;
use gangway_wire::native::{Kernel, Kernels};
use gangway_wire::node::NodeOffer;
use rustix::process::{Resource, getrlimit};

use crate::config::NodeSection;
use crate::{local_cluster, machine, terminal};

/// The folder of compiled modules, in a daemon's directory or in the cache.
const COMPILED: &str = "compiled";

/// All that a node needs but its key.
#[derive(Clone)]
pub struct NodePlan {
    pub offer: NodeOffer,
    pub dir: PathBuf,
    is_embedded: bool,
    cache: Arc<ModuleCache>,
    rank_address: Option<IpAddr>,
    rank_ports: Option<RangeInclusive<u16>>,
    cores: Vec<usize>,
    crowded: bool,
    keep_for: Duration,
    confines_drivers: bool,
    expects_module: bool,
}

impl NodePlan {
    /// The nodes of one command, which offer all that a job may ask for. `devices` has an entry for each.
    pub fn embedded(
        cache_root: &Path,
        devices: Vec<Vec<DeviceInfo>>,
        cpus: u32,
        crowded: bool,
        expects_module: bool,
    ) -> anyhow::Result<Vec<Self>> {
        let cache = open_cache(cache_root)?;
        let plan = |(index, devices)| Self {
            offer: NodeOffer {
                name: local_cluster::node_name(index),
                cpus,
                memory: machine::installed_memory(),
                architecture: std::env::consts::ARCH.into(),
                features: node::processor_features(),
                kernels: Kernels::ALL,
                devices,
                shared_root: None,
            },
            dir: cache_root.join(COMPILED),
            is_embedded: true,
            cache: Arc::clone(&cache),
            rank_address: Some(Ipv4Addr::LOCALHOST.into()),
            rank_ports: None,
            cores: Vec::new(),
            crowded,
            keep_for: Settings::default().keep_for,
            confines_drivers: false,
            expects_module,
        };
        Ok(devices.into_iter().enumerate().map(plan).collect())
    }

    /// `count` nodes that share out this machine, each with a folder in `dir`.
    pub async fn lasting(
        dir: &Path,
        settings: &NodeSection,
        count: u32,
    ) -> anyhow::Result<Vec<Self>> {
        check_confinement(settings.require_confinement)?;
        let cpus = settings.cpus.unwrap_or_else(machine::cores);
        warn_if_short_of_descriptors(cpus);
        let memory = match settings.mem {
            Some(memory) => memory,
            None => machine::share(machine::memory()?.limit, count.into()),
        };
        let mut features = node::processor_features();
        features.extend(settings.features.iter().map(|feature| feature.0.clone()));
        features.sort();
        features.dedup();
        let rank_address = settings
            .rank_address
            .as_ref()
            .map(machine::address)
            .transpose()?;
        let kernels = settings.allow_native.unwrap_or(Kernels::NONE);
        let devices = local_cluster::deal(&devices(kernels).await, count);
        let usable = node::usable_cores();
        let is_pinned = settings.pin.unwrap_or(true) && (count * cpus) as usize <= usable.len();
        let mut hands = usable.chunks(cpus as usize).filter(|_| is_pinned);
        let cache = open_cache(dir)?;
        let plan = |(index, devices)| Self {
            offer: NodeOffer {
                name: local_cluster::node_name(index),
                cpus,
                memory,
                architecture: std::env::consts::ARCH.into(),
                features: features.clone(),
                kernels,
                devices,
                shared_root: settings.shared_root.clone().map(|root| root.0),
            },
            dir: dir.join("nodes").join(local_cluster::node_name(index)),
            is_embedded: false,
            cache: Arc::clone(&cache),
            rank_address,
            rank_ports: settings.rank_ports.clone().map(|ports| ports.0),
            cores: hands.next().unwrap_or_default().into(),
            // A control group's quota may allow fewer threads than there are cores.
            crowded: count * cpus > machine::cores(),
            keep_for: settings
                .keep_for
                .map_or(Settings::default().keep_for, |span| span.0),
            confines_drivers: settings.confine_drivers.unwrap_or(true),
            expects_module: false,
        };
        Ok(devices.into_iter().enumerate().map(plan).collect())
    }

    pub fn config(&self, credentials: Credentials) -> node::Config {
        let plan = self.clone();
        let (dir, patience) = if plan.is_embedded {
            (
                NodeDir::Embedded {
                    downloads: plan.dir,
                },
                Patience::SameProcess,
            )
        } else {
            (NodeDir::Cluster(plan.dir), Patience::Network)
        };
        node::Config {
            offer: plan.offer,
            credentials,
            patience,
            dir,
            cache: plan.cache,
            rank_address: plan.rank_address,
            rank_ports: plan.rank_ports,
            cores: plan.cores,
            crowded: plan.crowded,
            keep_for: plan.keep_for,
            confines_drivers: plan.confines_drivers,
            expects_module: plan.expects_module,
        }
    }
}

fn check_confinement(is_required: bool) -> anyhow::Result<()> {
    for gap in gangway_host::confinement_gaps() {
        ensure!(
            !is_required,
            "{gap}; require_confinement is set, so this node takes no work"
        );
        tracing::warn!("{gap}; --require-confinement refuses work on such a machine");
    }
    Ok(())
}

fn warn_if_short_of_descriptors(cpus: u32) {
    let wanted = u64::from(cpus) * Limit::OpenFiles.default();
    if let Some(most) = getrlimit(Resource::Nofile)
        .maximum
        .filter(|&most| most < wanted)
    {
        tracing::warn!(
            "a job's ranks may open only {most} files between them; raise `ulimit -Hn` to {wanted}"
        );
    }
}

fn open_cache(dir: &Path) -> anyhow::Result<Arc<ModuleCache>> {
    let compiled = dir.join(COMPILED);
    let cache = ModuleCache::open(&compiled)
        .with_context(|| format!("cannot use {}", compiled.display()))?;
    Ok(Arc::new(cache))
}

/// Only HPL uses devices, and a broken driver must not keep a node down.
async fn devices(kernels: Kernels) -> Vec<DeviceInfo> {
    if !kernels.contains(Kernel::Hpl) {
        return Vec::new();
    }
    discovery::discover().await.unwrap_or_else(|error| {
        terminal::say(format_args!("offering no GPUs: {error}"));
        Vec::new()
    })
}
