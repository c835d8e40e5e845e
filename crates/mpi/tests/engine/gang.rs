//! Runs a closure as each rank of a gang, and supplies the tests' random cases.

use std::net::UdpSocket;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use gangway_mpi::{Buffer, BuiltinOnly, Comm, Fabric, FabricConfig, NetworkConfig, Socket};
use gangway_wire::gang::PeerCard;
use gangway_wire::identity::Identity;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x6761_6e67),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

/// The nodes of `ranks` ranks: all on one, in blocks, or dealt at random over up to four.
pub fn placements(ranks: usize) -> impl Strategy<Value = Vec<u32>> {
    prop_oneof![
        Just(vec![0; ranks]),
        (2..=4usize).prop_map(move |nodes| (0..ranks)
            .map(|rank| (rank * nodes / ranks) as u32)
            .collect()),
        prop::collection::vec(0..3u32, ranks),
    ]
}

pub struct Node {
    pub socket: UdpSocket,
    pub identity: Identity,
}

impl Node {
    pub fn new() -> Self {
        Self {
            socket: UdpSocket::bind("127.0.0.1:0").unwrap(),
            identity: Identity::generate().unwrap(),
        }
    }

    pub fn card(&self) -> PeerCard {
        PeerCard {
            address: self.socket.local_addr().unwrap(),
            fingerprint: self.identity.fingerprint(),
        }
    }

    /// Its fabric, and the peers that it loses.
    pub fn join(
        self,
        node: u32,
        placement: &[u32],
        peers: &[PeerCard],
    ) -> (Fabric, mpsc::Receiver<u32>) {
        let (tell, lost) = mpsc::channel();
        let on_peer_lost = Box::new(move |peer| tell.send(peer).unwrap_or_default());
        let Self { socket, identity } = self;
        let network = (peers.len() > 1).then(|| NetworkConfig {
            socket: Socket::new(socket).unwrap(),
            identity,
            peers: peers.to_vec(),
            on_peer_lost,
        });
        // Small gangs take the paths of ranks with cores to themselves.
        let config = FabricConfig {
            placement: placement.to_vec(),
            node,
            crowded: placement.len() > 3,
            reproducible: false,
            network,
        };
        (Fabric::new(config).unwrap(), lost)
    }
}

pub fn run<T: Send + 'static>(
    placement: &[u32],
    body: impl Fn(Comm) -> T + Send + Sync + 'static,
) -> Vec<T> {
    let nodes: Vec<_> = (0..=*placement.iter().max().unwrap())
        .map(|_| Node::new())
        .collect();
    let cards: Vec<_> = nodes.iter().map(Node::card).collect();
    let joined = nodes
        .into_iter()
        .zip(0..)
        .map(|(node, index)| node.join(index, placement, &cards));
    let (fabrics, losses): (Vec<_>, Vec<_>) = joined.unzip();
    let results = run_on(&fabrics, placement, body);
    assert!(
        losses.iter().all(|lost| lost.try_recv().is_err()),
        "a peer was lost"
    );
    results
}

/// Each rank's result. A rank's panic fails the test at once, although the others then wait for ever.
pub fn run_on<T: Send + 'static>(
    fabrics: &[Fabric],
    placement: &[u32],
    body: impl Fn(Comm) -> T + Send + Sync + 'static,
) -> Vec<T> {
    let (body, (report, reports)) = (Arc::new(body), mpsc::channel());
    for (rank, &node) in (0..).zip(placement) {
        let (fabric, body, report) = (fabrics[node as usize].clone(), body.clone(), report.clone());
        std::thread::spawn(move || {
            report
                .send((
                    rank,
                    catch_unwind(AssertUnwindSafe(|| body(fabric.port(rank).world()))),
                ))
                .is_ok()
        });
    }
    let next = |_| {
        let (rank, result) = reports.recv_timeout(PATIENCE).expect("the gang hangs");
        (rank, result.unwrap_or_else(|panic| resume_unwind(panic)))
    };
    let mut results: Vec<_> = placement.iter().map(next).collect();
    std::thread::scope(|scope| {
        for fabric in fabrics {
            scope.spawn(|| fabric.finish());
        }
    });
    results.sort_by_key(|(rank, _)| *rank);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn wait<T>(comm: &Comm, operation: impl Future<Output = gangway_mpi::Result<T>>) -> T {
    comm.port()
        .block_on(&mut BuiltinOnly, operation)
        .unwrap()
        .unwrap()
}

/// Values that differ for every `stream` and position.
pub fn noise(stream: usize, len: usize) -> Vec<u64> {
    let mix = |at: usize| {
        let value = ((stream as u64) << 32 | at as u64)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        value ^ value >> 29
    };
    (0..len).map(mix).collect()
}

pub fn buffer<T: bytemuck::Pod>(values: &[T]) -> Buffer {
    Buffer::copy_of(values).unwrap()
}

/// Room for `len` values of [`noise`].
pub fn room(len: usize) -> Buffer {
    Buffer::zeroed(8 * len).unwrap()
}
