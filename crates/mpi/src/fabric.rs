//! One node's share of a gang.

use std::sync::Arc;

use crate::local::Neighbours;
use crate::net::Network;
use crate::{Group, NetworkConfig, NetworkError, Port};

pub struct FabricConfig {
    /// The node of each rank, as an index into the gang's nodes.
    pub placement: Vec<u32>,
    /// This node's index.
    pub node: u32,
    /// Ranks outnumber the machine's cores, so a waiting rank gives its core up at once.
    pub crowded: bool,
    /// Needed if any rank is on another node.
    pub network: Option<NetworkConfig>,
}

#[derive(Clone)]
pub struct Fabric {
    pub(crate) placement: Arc<[u32]>,
    pub(crate) world: Group,
    pub(crate) neighbours: Arc<Neighbours>,
    pub(crate) network: Option<Arc<Network>>,
}

impl Fabric {
    /// With a network, this starts the thread that serves it, and begins to connect.
    pub fn new(config: FabricConfig) -> Result<Self, NetworkError> {
        let FabricConfig {
            placement,
            node,
            crowded,
            network,
        } = config;
        let reachable = |home: u32| {
            network
                .as_ref()
                .is_some_and(|network| (home as usize) < network.peers.len())
        };
        if let Some(&home) = placement
            .iter()
            .find(|&&home| home != node && !reachable(home))
        {
            return Err(NetworkError::UnknownNode(home));
        }
        let neighbours = Arc::new(Neighbours::new(&placement, node, crowded));
        let network = network
            .map(|network| Network::start(network, node, neighbours.clone()))
            .transpose()?;
        let world = Group::of(0..placement.len() as u32);
        Ok(Self {
            placement: placement.into(),
            world,
            neighbours,
            network,
        })
    }

    /// The port of a rank, to be taken once, on that rank's thread.
    ///
    /// # Panics
    /// If the rank is not on this node.
    pub fn port(&self, world_rank: u32) -> Port {
        let mailbox = self
            .neighbours
            .find(world_rank)
            .expect("the rank is on this node");
        Port::new(self.clone(), world_rank, mailbox)
    }

    /// For when every rank here has ended. Blocks until no other node can need anything from this one.
    pub fn finish(&self) {
        if let Some(network) = &self.network {
            network.finish();
        }
    }

    /// Tells the other nodes that the gang is broken, without waiting for them.
    pub fn abort(&self) {
        if let Some(network) = &self.network {
            network.abort();
        }
    }
}
