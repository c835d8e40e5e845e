//! This node's connections to all the others in its gang. Whoever holds it drives it.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use gangway_wire::tls;
use quinn_proto::{
    ConnectionHandle, DatagramEvent, EcnCodepoint, Endpoint, Incoming, ServerConfig,
};

use super::census::Census;
use super::frame::Frame;
use super::link::Link;
use super::pieces::Pieces;
use super::session::{BROKEN, Ending, FINISHED, Session};
use super::socket::{Inbound, Socket};
use super::{NetworkConfig, NetworkError, tuning};
use crate::local::Neighbours;

/// Bounds one turn's reading, so that acknowledgements go out and the lock is let go.
const BATCHES_PER_TURN: usize = 8;

struct Peer {
    address: SocketAddr,
    /// Set if it is the peer that dials, and accepts the peer's key alone.
    server_config: Option<Arc<ServerConfig>>,
    link: Link,
    session: Option<Session>,
    /// The connection has ended, well or badly; or the peer is this node.
    closed: bool,
    /// It has something to read or write now.
    stirred: bool,
}

pub(crate) struct Mesh {
    socket: Arc<Socket>,
    endpoint: Endpoint,
    peers: Vec<Peer>,
    node_of: HashMap<ConnectionHandle, usize>,
    connect_by: Instant,
    /// No timer is due before this.
    next_timer: Option<Instant>,
    /// Every rank here has ended.
    done: bool,
    on_peer_lost: Box<dyn Fn(u32) + Send + Sync>,
    pieces: Pieces,
    inbound: Inbound,
    outbound: Vec<u8>,
}

impl Mesh {
    /// Each node dials those after it.
    pub fn new(
        config: NetworkConfig,
        node: u32,
        neighbours: &Arc<Neighbours>,
    ) -> Result<Self, NetworkError> {
        let now = Instant::now();
        let tls_error = |error| NetworkError::Tls(Box::new(error));
        // An endpoint listens only if it has a configuration; each caller is then given its own.
        let nobody =
            tls::server_config(&config.identity, |_| false, tuning::ALPN).map_err(tls_error)?;
        let mut endpoint = Endpoint::new(tuning::endpoint(), Some(Arc::new(nobody)), true, None);
        let (mut peers, mut node_of) = (Vec::new(), HashMap::new());
        let allowance = tuning::Allowance::among(config.peers.len());
        for (index, card) in (0..).zip(&config.peers) {
            let (address, key) = (card.address, card.fingerprint);
            let link = Link::new(index, neighbours.clone(), allowance.credit);
            let mut peer = Peer {
                address,
                server_config: None,
                link,
                session: None,
                closed: index == node,
                stirred: true,
            };
            if index < node {
                let is_peer = move |caller| caller == key;
                let mut server = tls::server_config(&config.identity, is_peer, tuning::ALPN)
                    .map_err(tls_error)?;
                server.transport_config(tuning::transport(address.ip(), allowance));
                peer.server_config = Some(Arc::new(server));
            } else if index > node {
                let mut client =
                    tls::client_config(&config.identity, key, tuning::ALPN).map_err(tls_error)?;
                client.transport_config(tuning::transport(address.ip(), allowance));
                let session =
                    Session::new(endpoint.connect(now, client, address, tls::SERVER_NAME)?);
                node_of.insert(session.handle, peers.len());
                peer.session = Some(session);
            }
            peers.push(peer);
        }
        Ok(Self {
            socket: Arc::new(config.socket),
            endpoint,
            peers,
            node_of,
            connect_by: now + tuning::CONNECT_TIMEOUT,
            next_timer: Some(now),
            done: false,
            on_peer_lost: config.on_peer_lost,
            pieces: Pieces::default(),
            inbound: Inbound::default(),
            outbound: Vec::new(),
        })
    }

    pub fn socket(&self) -> Arc<Socket> {
        self.socket.clone()
    }

    /// When to drive it next, unless a packet comes first.
    pub fn next_timer(&self) -> Option<Instant> {
        self.next_timer
    }

    /// In order of node.
    pub(super) fn censuses(&mut self) -> impl Iterator<Item = &mut Census> {
        self.peers.iter_mut().map(|peer| &mut peer.link.census)
    }

    /// Acts on a link, and sends the result at once.
    pub fn with_link<T>(&mut self, node: u32, act: impl FnOnce(&mut Link) -> T) -> T {
        let result = act(&mut self.peers[node as usize].link);
        self.serve(node as usize, Instant::now());
        result
    }

    /// Does all that can be done without waiting, up to a bound. Returns whether there was anything.
    pub fn drive(&mut self) -> bool {
        let now = Instant::now();
        let mut busy = false;
        for _ in 0..BATCHES_PER_TURN {
            let Some(len) = self.receive_batch(now) else {
                break;
            };
            busy = true;
            // A short packet is likely a whole message that a rank waits for.
            if len < 1200 {
                break;
            }
        }
        if self.next_timer.is_some_and(|due| due <= now) {
            self.fire_timers(now);
        } else if !busy {
            return false;
        }
        for node in 0..self.peers.len() {
            if self.peers[node].stirred {
                self.serve(node, Instant::now());
                busy = true;
            }
        }
        busy
    }

    fn receive_batch(&mut self, now: Instant) -> Option<usize> {
        let (mut batch, meta) = self.socket.receive(&mut self.inbound)?;
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        let mut sender = None;
        while !batch.is_empty() {
            let packet = batch.split_to(meta.stride.clamp(1, batch.len()));
            self.outbound.clear();
            match self
                .endpoint
                .handle(now, meta.addr, meta.dst_ip, ecn, packet, &mut self.outbound)
            {
                Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                    sender = self.node_of.get(&handle).copied();
                    let Some(peer) = sender.map(|node| &mut self.peers[node]) else {
                        continue;
                    };
                    if let Some(session) = &mut peer.session {
                        session.connection.handle_event(event);
                        peer.stirred = true;
                    }
                }
                Some(DatagramEvent::NewConnection(incoming)) => self.answer(incoming, now),
                Some(DatagramEvent::Response(transmit)) => {
                    self.socket.send(&transmit, &self.outbound)
                }
                None => {}
            }
        }
        // While it is in the cache. The acknowledgement waits for the end of the turn.
        if let Some(node) = sender {
            self.read(node);
        }
        Some(meta.len)
    }

    /// Strangers get no reply at all.
    fn answer(&mut self, incoming: Incoming, now: Instant) {
        let caller = incoming.remote_address();
        let is_awaited = |peer: &Peer| {
            peer.address == caller
                && peer.server_config.is_some()
                && peer.session.is_none()
                && !peer.closed
        };
        let Some(node) = self.peers.iter().position(is_awaited) else {
            return self.endpoint.ignore(incoming);
        };
        let peer = &mut self.peers[node];
        if let Ok(accepted) = self.endpoint.accept(
            incoming,
            now,
            &mut self.outbound,
            peer.server_config.clone(),
        ) {
            self.node_of.insert(accepted.0, node);
            peer.session = Some(Session::new(accepted));
            peer.stirred = true;
        }
    }

    fn fire_timers(&mut self, now: Instant) {
        self.next_timer = None;
        for node in 0..self.peers.len() {
            let peer = &mut self.peers[node];
            let due = match &mut peer.session {
                Some(session) => session.connection.poll_timeout(),
                None => (!peer.closed).then_some(self.connect_by),
            };
            match (due, &mut peer.session) {
                (Some(due), Some(session)) if due <= now => {
                    session.connection.handle_timeout(now);
                    peer.stirred = true;
                }
                (Some(due), None) if due <= now => self.end(node, Ending::Lost),
                _ => self.wake_by(due),
            }
        }
    }

    fn wake_by(&mut self, due: Option<Instant>) {
        self.next_timer = self.next_timer.into_iter().chain(due).min();
    }

    fn read(&mut self, node: usize) {
        let peer = &mut self.peers[node];
        let session = peer.session.as_mut();
        if let Some(Err(ending)) = session.map(|it| it.read(&mut self.endpoint, &mut peer.link)) {
            self.end(node, ending);
        }
    }

    fn serve(&mut self, node: usize, now: Instant) {
        self.peers[node].stirred = false;
        self.read(node);
        let peer = &mut self.peers[node];
        let Some(session) = &mut peer.session else {
            return;
        };
        if self.done && peer.link.peer_is_done {
            return self.end(node, Ending::Finished);
        }
        peer.stirred = session.write(
            &mut peer.link,
            &self.socket,
            &mut self.outbound,
            &mut self.pieces,
            now,
        );
        let due = if peer.stirred {
            Some(now)
        } else {
            session.connection.poll_timeout()
        };
        self.wake_by(due);
    }

    fn end(&mut self, node: usize, ending: Ending) {
        let peer = &mut self.peers[node];
        if let Some(mut session) = peer.session.take() {
            let code = if matches!(ending, Ending::Finished) {
                FINISHED
            } else {
                BROKEN
            };
            session.close(code, &self.socket, &mut self.outbound);
            self.node_of.remove(&session.handle);
        }
        if matches!(ending, Ending::NeverOpened) && peer.server_config.is_some() {
            return self.wake_by(Some(self.connect_by));
        }
        peer.closed = true;
        // A peer that has said goodbye may go as it likes, once our own ranks need nothing from it.
        let ended_well = matches!(ending, Ending::Finished) || self.done && peer.link.peer_is_done;
        if !ended_well {
            (self.on_peer_lost)(node as u32);
        }
    }

    /// Each connection closes when both ends have said this. Until then, data still flows.
    pub fn say_goodbye(&mut self) {
        for node in 0..self.peers.len() {
            // Sent before `done` is set, so that it goes out ahead of the close, in case that is lost.
            self.with_link(node as u32, |link| link.say(Frame::Goodbye));
        }
        self.done = true;
        for node in 0..self.peers.len() {
            self.serve(node, Instant::now());
        }
    }

    pub fn abort(&mut self) {
        for peer in &mut self.peers {
            if let Some(mut session) = peer.session.take() {
                session.close(BROKEN, &self.socket, &mut self.outbound);
            }
            peer.closed = true;
        }
    }

    pub fn is_closed(&self) -> bool {
        self.peers.iter().all(|peer| peer.closed)
    }
}
