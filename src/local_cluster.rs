//! A controller and its nodes in this process, talking QUIC as they would across machines.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use gangway_host::compiler::ModuleCache;
use gangway_host::node::{self, FileAccess, Node};
use gangway_scheduler::controller::{self, Controller, Role, Scope};
use gangway_scheduler::policy::Fcfs;
use gangway_wire::cluster::Credentials;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::identity::Identity;
use gangway_wire::link::Patience;
use gangway_wire::native::Kernels;
use gangway_wire::protocol::NodeOffer;
use gangway_wire::units::Size;

use crate::machine;

/// Every pair of a gang's nodes shakes hands, and on one small machine more would time out.
pub const MAX_NODES: u32 = 32;

pub struct Blueprint {
    pub listen: SocketAddr,
    pub controller: Identity,
    pub admin: Identity,
    pub scope: Scope,
    /// Where the nodes keep their files.
    pub dir: PathBuf,
    /// An entry for each node, which holds its devices.
    pub nodes: Vec<Vec<DeviceInfo>>,
    /// What each node offers.
    pub cpus: u32,
    pub memory: Size,
    pub kernels: Kernels,
    /// How many threads may run at once on all the nodes together.
    pub most_threads: u64,
}

pub struct LocalCluster {
    pub controller: Controller,
    pub admin: Credentials,
}

impl LocalCluster {
    /// Returns once every node has joined.
    pub async fn start(plan: Blueprint) -> anyhow::Result<Self> {
        let compiled = plan.dir.join("compiled");
        let cache = ModuleCache::open(&compiled)
            .with_context(|| format!("cannot use {}", compiled.display()))?;
        let cache = Arc::new(cache);

        let mut members = HashMap::from([(plan.admin.fingerprint(), Role::Admin)]);
        let mut nodes = Vec::new();
        for (number, devices) in (1..).zip(plan.nodes) {
            let (name, identity) = (format!("node{number}"), Identity::generate()?);
            members.insert(identity.fingerprint(), Role::Node(name.clone()));
            nodes.push((name, identity, devices));
        }
        let key = plan.controller.fingerprint();
        let controller = Controller::start(controller::Config {
            listen: plan.listen,
            identity: plan.controller,
            members,
            scope: plan.scope.clone(),
            policy: Box::new(Fcfs::default()),
        })
        .await?;
        let address = dialable(controller.address());
        let credentials = |identity| Credentials {
            address,
            controller: key,
            identity,
        };

        let crowded = plan.most_threads > machine::cores().into();
        // One at a time, so that the controller lists them, and fills them, in order.
        for (name, identity, devices) in nodes {
            let (files, patience) = match plan.scope {
                Scope::Embedded { .. } => (FileAccess::Submitter, Patience::SameProcess),
                Scope::Cluster { .. } => (
                    FileAccess::Scratch(plan.dir.join("scratch").join(&name)),
                    Patience::Network,
                ),
            };
            let config = node::Config {
                offer: NodeOffer {
                    name,
                    cpus: plan.cpus,
                    memory: plan.memory,
                    kernels: plan.kernels,
                    devices,
                },
                credentials: credentials(identity),
                patience,
                cache: Arc::clone(&cache),
                downloads: compiled.clone(),
                files,
                bind: Ipv4Addr::LOCALHOST.into(),
                crowded,
            };
            tokio::spawn(Node::join(config).await?.serve());
        }
        controller.open_queue();
        Ok(Self {
            controller,
            admin: credentials(plan.admin),
        })
    }
}

/// "Every interface" is an address to listen on, but not one to dial.
fn dialable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}

/// The devices of each of `nodes` on one machine: a share of its GPUs, and all the others.
pub fn deal(devices: &[DeviceInfo], nodes: u32) -> Vec<Vec<DeviceInfo>> {
    let (gpus, others): (Vec<_>, Vec<_>) = devices.iter().partition(|device| device.is_gpu);
    let hand = |node| {
        let own = gpus.iter().skip(node).step_by(nodes as usize);
        own.chain(&others).map(|&device| device.clone()).collect()
    };
    (0..nodes as usize).map(hand).collect()
}
