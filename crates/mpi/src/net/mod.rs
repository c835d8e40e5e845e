//! QUIC between the runners of a gang.
//!
//! A thread serves the connections, so messages move while every rank computes. A waiting rank does
//! that work itself, which spares each message a wake-up; the thread then keeps out of its way.
//!
//! `mesh` holds a `session` (QUIC) and a `link` (our protocol, of `frame`s) for each peer.
//! `census` is how they find a deadlock.

mod census;
pub(crate) mod frame;
mod link;
mod mesh;
mod pieces;
mod session;
mod socket;
mod tuning;

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gangway_wire::gang::PeerCard;
use gangway_wire::identity::Identity;
use parking_lot::{Condvar, Mutex};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd};

use link::{Link, REFUND_AT};
use mesh::Mesh;
pub use socket::Socket;
pub use tuning::network_memory;

use crate::local::Neighbours;

/// How long after a rank last served the network the thread takes over again.
const NAP: Duration = Duration::from_millis(1);

pub struct NetworkConfig {
    /// Bound to the address on this node's card.
    pub socket: Socket,
    pub identity: Identity,
    /// Every node's card, by node index, this one's included.
    pub peers: Vec<PeerCard>,
    /// Called with a node that aborted, fell silent or never appeared. It must not use the fabric.
    pub on_peer_lost: Box<dyn Fn(u32) + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error("a rank is placed on node {0}, which has no address")]
    UnknownNode(u32),
    #[error("cannot set up the socket for the gang: {0}")]
    Socket(#[from] std::io::Error),
    #[error("cannot set up TLS for the gang: {0}")]
    Tls(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot dial another node of the gang: {0}")]
    Dial(#[from] quinn_proto::ConnectError),
}

pub(crate) struct Network {
    shared: Mutex<Shared>,
    closed: Condvar,
    /// A rank has served the network since the thread last looked.
    assisted: AtomicBool,
    /// The thread is not watching the socket.
    napping: AtomicBool,
    alarm: OwnedFd,
    /// For each node, credit that ranks have freed without taking the lock.
    refunds: Box<[AtomicUsize]>,
}

struct Shared {
    mesh: Mesh,
    /// When the thread will next wake by itself, if ever.
    thread_wakes: Option<Instant>,
}

impl Network {
    pub fn start(
        config: NetworkConfig,
        node: u32,
        neighbours: Arc<Neighbours>,
    ) -> Result<Arc<Self>, NetworkError> {
        let refunds = config.peers.iter().map(|_| AtomicUsize::new(0)).collect();
        let mesh = Mesh::new(config, node, &neighbours)?;
        let socket = mesh.socket();
        let network = Arc::new(Self {
            shared: Mutex::new(Shared {
                mesh,
                thread_wakes: None,
            }),
            closed: Condvar::new(),
            assisted: AtomicBool::new(false),
            napping: AtomicBool::new(false),
            alarm: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)
                .map_err(std::io::Error::from)?,
            refunds,
        });
        let served = network.clone();
        std::thread::Builder::new()
            .name("network".into())
            .spawn(move || served.serve(&socket))?;
        Ok(network)
    }

    fn serve(&self, socket: &Socket) {
        loop {
            self.napping.store(true, Ordering::SeqCst);
            while self.assisted.swap(false, Ordering::SeqCst) {
                self.wait(None, Some(NAP));
                // A rank that only looks in now and then leaves work over.
                if let Some(mut shared) = self.shared.try_lock() {
                    shared.mesh.drive();
                }
            }
            self.napping.store(false, Ordering::SeqCst);
            let mut shared = self.shared.lock();
            let busy = shared.mesh.drive();
            if shared.mesh.is_closed() {
                self.closed.notify_all();
                return;
            }
            let wakes = if busy {
                Some(Instant::now())
            } else {
                shared.mesh.next_timer()
            };
            shared.thread_wakes = wakes;
            drop(shared);
            if !busy {
                self.wait(
                    Some(socket),
                    wakes.map(|at| at.saturating_duration_since(Instant::now())),
                );
            }
        }
    }

    /// Sleeps until the alarm sounds, a packet comes or the time is up. Waking early does no harm.
    fn wait(&self, socket: Option<&Socket>, timeout: Option<Duration>) {
        let mut watched = vec![PollFd::new(&self.alarm, PollFlags::IN)];
        watched.extend(socket.map(|socket| PollFd::new(socket, PollFlags::IN)));
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let _ = rustix::event::poll(&mut watched, timeout.as_ref());
        if !watched[0].revents().is_empty() {
            let _ = rustix::io::read(&self.alarm, &mut [0; 8]);
        }
    }

    fn sound_alarm(&self) {
        // It fails only if the counter is full, and then it is sounding already.
        let _ = rustix::io::write(&self.alarm, &1u64.to_ne_bytes());
    }

    /// After a rank has used the mesh: the thread must not sleep through a timer that it set.
    fn mind_timers(&self, shared: &mut Shared) {
        let Some(due) = shared.mesh.next_timer() else {
            return;
        };
        if !self.napping.load(Ordering::SeqCst)
            && shared.thread_wakes.is_none_or(|wakes| due < wakes)
        {
            shared.thread_wakes = Some(due);
            self.sound_alarm();
        }
    }

    pub fn with_link<T>(&self, node: u32, act: impl FnOnce(&mut Link) -> T) -> T {
        let mut shared = self.shared.lock();
        let result = shared.mesh.with_link(node, act);
        self.mind_timers(&mut shared);
        result
    }

    /// Does nothing if the mesh is in use. Its holder may be waiting for the caller, to end the process.
    pub fn try_with_mesh(&self, act: impl FnOnce(&mut Mesh)) {
        if let Some(mut shared) = self.shared.try_lock() {
            act(&mut shared.mesh);
            self.mind_timers(&mut shared);
        }
    }

    /// Gives back the credit of a buffered message that has now been received.
    pub fn refund(&self, node: u32, cost: usize) {
        let freed = &self.refunds[node as usize];
        if freed.fetch_add(cost, Ordering::Relaxed) + cost >= REFUND_AT {
            self.with_link(node, |link| link.refund(freed.swap(0, Ordering::Relaxed)));
        }
    }

    /// Lets a waiting rank serve the network. Returns whether there was anything to do.
    pub fn assist(&self) -> bool {
        let Some(mut shared) = self.shared.try_lock() else {
            return false;
        };
        self.assisted.store(true, Ordering::Relaxed);
        let busy = shared.mesh.drive();
        self.mind_timers(&mut shared);
        busy
    }

    /// A rank is about to sleep, so the thread must watch the socket again.
    pub fn hand_back(&self) {
        self.assisted.store(false, Ordering::SeqCst);
        if self.napping.load(Ordering::SeqCst) {
            self.sound_alarm();
        }
    }

    pub fn finish(&self) {
        let mut shared = self.shared.lock();
        shared.mesh.say_goodbye();
        self.assisted.store(false, Ordering::SeqCst);
        self.sound_alarm();
        self.closed
            .wait_while(&mut shared, |shared| !shared.mesh.is_closed());
    }

    pub fn abort(&self) {
        self.shared.lock().mesh.abort();
        self.sound_alarm();
    }
}
