//! One node's share of a gang.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::agent::{self, Shared};
use crate::local::Neighbours;
use crate::net::Network;
use crate::{FileSystem, Group, NetworkConfig, NetworkError, Port};

pub struct FabricConfig {
    /// The node of each rank, as an index into the gang's nodes.
    pub placement: Vec<u32>,
    /// This node's index.
    pub node: u32,
    /// Ranks outnumber the machine's cores, so a waiting rank gives its core up at once.
    pub crowded: bool,
    /// Reductions are grouped by rank alone, never by node, so placement cannot change their bits.
    pub reproducible: bool,
    /// Needed if any rank is on another node.
    pub network: Option<NetworkConfig>,
}

#[derive(Clone)]
pub struct Fabric {
    /// The node of each address: first the ranks', and then those of the nodes' agents.
    pub(crate) placement: Arc<[u32]>,
    pub(crate) node: u32,
    pub(crate) reproducible: bool,
    pub(crate) shared: Arc<Shared>,
    pub(crate) world: Group,
    pub(crate) neighbours: Arc<Neighbours>,
    pub(crate) network: Option<Arc<Network>>,
}

impl Fabric {
    /// With a network, this starts the thread that serves it, and begins to connect.
    pub fn new(config: FabricConfig) -> Result<Self, NetworkError> {
        let FabricConfig {
            mut placement,
            node,
            crowded,
            reproducible,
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
        let world = Group::of(0..placement.len() as u32);
        placement.extend(0..network.as_ref().map_or(0, |it| it.peers.len() as u32));
        let neighbours = Arc::new(Neighbours::new(&placement, world.size(), node, crowded));
        let network = network
            .map(|network| Network::start(network, node, neighbours.clone()))
            .transpose()?;
        Ok(Self {
            placement: placement.into(),
            node,
            reproducible,
            shared: Arc::default(),
            world,
            neighbours,
            network,
        })
    }

    /// Needed once, on every node, before any rank makes a window or opens a file. With a network,
    /// it starts a thread that lasts as long as the process.
    pub fn start_agent(&self, files: Arc<dyn FileSystem>) -> std::io::Result<()> {
        self.shared.files.mount(files);
        if self.network.is_some() {
            self.neighbours.has_agent.store(true, Ordering::SeqCst);
            let fabric = self.clone();
            std::thread::Builder::new()
                .name("agent".into())
                .spawn(move || agent::serve(&fabric.port(fabric.agent_of(fabric.node))))?;
        }
        Ok(())
    }

    pub(crate) fn has_agent(&self, node: u32) -> bool {
        self.world.size() + (node as usize) < self.placement.len()
    }

    pub(crate) fn agent_of(&self, node: u32) -> u32 {
        self.world.size() as u32 + node
    }

    #[inline]
    pub(crate) fn node_of(&self, world_rank: u32) -> u32 {
        self.placement[world_rank as usize]
    }

    /// The nodes that have a rank, in order.
    pub fn nodes(&self) -> Vec<u32> {
        let mut nodes = self.placement[..self.world.size()].to_vec();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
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
