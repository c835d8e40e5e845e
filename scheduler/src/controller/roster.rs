//! The cluster's nodes, and how to reach each one.

use std::collections::{BTreeMap, HashMap};

use gangway_wire::node::NodeOffer;
use quinn::Connection;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::policy::NodeId;

#[derive(Clone)]
enum Presence {
    Up(Connection),
    /// Its shares count as lost unless it is back by then.
    Away {
        lost_at: Instant,
    },
}

/// A way to reach a node, which follows it from one connection to the next.
#[derive(Clone)]
pub(super) struct Line {
    pub name: String,
    presence: watch::Receiver<Presence>,
}

impl Line {
    pub fn now(&self) -> Option<Connection> {
        match &*self.presence.borrow() {
            Presence::Up(connection) if connection.close_reason().is_none() => {
                Some(connection.clone())
            }
            _ => None,
        }
    }

    /// Waits for the node while it is away. Gives nothing once it is lost.
    pub async fn connection(&mut self) -> Option<Connection> {
        loop {
            let presence = self.presence.borrow_and_update().clone();
            match presence {
                Presence::Up(connection) if connection.close_reason().is_none() => {
                    return Some(connection);
                }
                Presence::Up(_) => self.presence.changed().await.ok()?,
                Presence::Away { lost_at } => timeout_at(lost_at, self.presence.changed())
                    .await
                    .ok()?
                    .ok()?,
            }
        }
    }
}

pub(super) struct Node {
    pub offer: NodeOffer,
    pub drained: Option<String>,
    presence: watch::Sender<Presence>,
}

impl Node {
    pub fn line(&self) -> Line {
        Line {
            name: self.offer.name.clone(),
            presence: self.presence.subscribe(),
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(*self.presence.borrow(), Presence::Up(_))
    }

    pub fn arrive(&mut self, connection: Connection) {
        if let Presence::Up(former) = self.presence.send_replace(Presence::Up(connection)) {
            former.close(0u32.into(), b"the node joined again");
        }
    }

    /// With a `connection`, only if that is the one in use.
    pub fn leave(&mut self, connection: Option<&Connection>, lost_at: Instant) {
        let is_current = |ended: &Connection| matches!(&*self.presence.borrow(), Presence::Up(it) if it.stable_id() == ended.stable_id());
        if connection.is_none_or(is_current) {
            self.presence.send_replace(Presence::Away { lost_at });
        }
    }
}

#[derive(Default)]
pub(super) struct Roster {
    nodes: BTreeMap<NodeId, Node>,
    ids: HashMap<String, NodeId>,
    enrolled: usize,
}

impl Roster {
    /// Adds the node, as away until `lost_at`, or else replaces its offer.
    pub fn note(&mut self, offer: NodeOffer, lost_at: Instant) {
        if let Some((_, node)) = self.find(&offer.name) {
            node.offer = offer;
            return;
        }
        let id = NodeId(self.enrolled);
        self.enrolled += 1;
        self.ids.insert(offer.name.clone(), id);
        let presence = watch::Sender::new(Presence::Away { lost_at });
        self.nodes.insert(
            id,
            Node {
                offer,
                drained: None,
                presence,
            },
        );
    }

    pub fn find(&mut self, name: &str) -> Option<(NodeId, &mut Node)> {
        let id = *self.ids.get(name)?;
        Some((id, self.nodes.get_mut(&id)?))
    }

    pub fn remove(&mut self, name: &str) -> Option<NodeId> {
        let id = self.ids.remove(name)?;
        self.nodes.remove(&id).map(|_| id)
    }

    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(&id)
    }

    /// A node that was removed is lost for good.
    pub fn line(&self, name: &str) -> Line {
        let node = self.ids.get(name).and_then(|&id| self.get(id));
        node.map_or_else(
            || Line {
                name: name.into(),
                presence: watch::channel(Presence::Away {
                    lost_at: Instant::now(),
                })
                .1,
            },
            Node::line,
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().map(|(&id, node)| (id, node))
    }
}
