//! A controller and any nodes in this process, talking QUIC as they would across machines.

use std::net::SocketAddr;

use gangway_host::node::Node;
use gangway_scheduler::controller::{self, Controller, Scope, Settings};
use gangway_scheduler::policy;
use gangway_wire::cluster::Credentials;
use gangway_wire::gpu::DeviceInfo;
use gangway_wire::identity::Identity;
use gangway_wire::link;
use gangway_wire::member::{Member, Role};

use crate::node_plan::NodePlan;

/// Every pair of a gang's nodes shakes hands, and on one small machine more would time out.
pub const MAX_NODES: u32 = 64;
const ADMIN: &str = "admin";

pub struct ControllerPlan {
    pub listen: SocketAddr,
    pub advertise: Option<String>,
    pub identity: Identity,
    pub admin: Identity,
    pub scope: Scope,
    pub settings: Settings,
    pub scheduling: policy::Settings,
}

pub struct LocalCluster {
    pub controller: Controller,
    pub admin: Credentials,
}

impl LocalCluster {
    /// Returns once every node has joined.
    pub async fn start(plan: ControllerPlan, nodes: Vec<NodePlan>) -> anyhow::Result<Self> {
        let founder = |name: &str, role, identity: &Identity| Member {
            name: name.into(),
            role,
            key: identity.fingerprint(),
        };
        let mut founders = vec![founder(ADMIN, Role::Admin, &plan.admin)];
        let mut identities = Vec::new();
        for node in &nodes {
            let identity = Identity::generate()?;
            founders.push(founder(&node.offer.name, Role::Node, &identity));
            identities.push(identity);
        }
        let key = plan.identity.fingerprint();
        let controller = Controller::start(controller::Config {
            listen: plan.listen,
            advertise: plan.advertise,
            identity: plan.identity,
            founders,
            scope: plan.scope,
            settings: plan.settings,
            scheduling: plan.scheduling,
        })
        .await?;
        let address = link::dialable(controller.address());
        let credentials = |identity| Credentials {
            address: address.to_string(),
            controller: key,
            identity,
        };

        // One at a time, so that the controller lists them, and fills them, in order.
        for (plan, identity) in nodes.into_iter().zip(identities) {
            let node = Node::join(plan.config(credentials(identity))).await?;
            tokio::spawn(async move {
                let cause = node.serve().await;
                tracing::error!("{} has stopped: {cause}", plan.offer.name);
            });
        }
        Ok(Self {
            controller,
            admin: credentials(plan.admin),
        })
    }
}

/// The name of the node at `index`, which counts from 0.
pub fn node_name(index: usize) -> String {
    format!("node{}", index + 1)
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
