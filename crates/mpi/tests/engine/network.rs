//! Who may join a gang's network, and how it copes with loss.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use gangway_mpi::{Buffer, BuiltinOnly, Fabric, SendMode};
use gangway_wire::gang::PeerCard;

use crate::gang::{self, Node, PATIENCE, buffer, noise, room, wait};

const TWO_NODES: &[u32] = &[0, 1];

/// Stands between two nodes, dropping one packet in `drop_every`, or all once `cut` is set.
struct Relay {
    address: SocketAddr,
    cut: Arc<AtomicBool>,
    dropped: Arc<AtomicUsize>,
}

impl Relay {
    fn between(ends: [SocketAddr; 2], drop_every: usize) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let relay = Self {
            address: socket.local_addr().unwrap(),
            cut: Arc::default(),
            dropped: Arc::default(),
        };
        let (cut, dropped) = (relay.cut.clone(), relay.dropped.clone());
        std::thread::spawn(move || {
            let mut packet = vec![0; 1 << 16];
            for count in 1.. {
                let Ok((len, from)) = socket.recv_from(&mut packet) else {
                    return;
                };
                if cut.load(SeqCst) || count % drop_every == 0 {
                    dropped.fetch_add(1, SeqCst);
                } else {
                    socket
                        .send_to(&packet[..len], ends[usize::from(from == ends[0])])
                        .unwrap();
                }
            }
        });
        relay
    }
}

fn relayed_pair(drop_every: usize) -> (Relay, [(Fabric, std::sync::mpsc::Receiver<u32>); 2]) {
    let (first, second) = (Node::new(), Node::new());
    let relay = Relay::between([first.card().address, second.card().address], drop_every);
    let cards = [first.card(), second.card()].map(|card| PeerCard {
        address: relay.address,
        ..card
    });
    (
        relay,
        [
            first.join(0, TWO_NODES, &cards),
            second.join(1, TWO_NODES, &cards),
        ],
    )
}

/// Passes one message from the first node to the second, which shows that they are connected.
fn greet(first: &Fabric, second: &Fabric) {
    first
        .port(0)
        .world()
        .send(1, 0, &Buffer::EMPTY, SendMode::Standard);
    let world = second.port(1).world();
    wait(&world, world.receive(None, None, Buffer::EMPTY));
}

#[test]
fn messages_cross_a_lossy_link_whole() {
    let (relay, [(first, _), (second, _)]) = relayed_pair(19);
    gang::run_on(&[first, second], TWO_NODES, |world| {
        let peer = 1 - world.rank();
        for len in [1, 1000, 8000, 300_000].repeat(5) {
            let into = room(len);
            let receive = world.receive(Some(peer), None, into.clone());
            wait(
                &world,
                world.send(
                    peer,
                    0,
                    &buffer(&noise(world.rank(), len)),
                    SendMode::Standard,
                ),
            );
            wait(&world, receive);
            assert!(into.to_vec::<u64>() == noise(peer, len));
        }
    });
    assert!(relay.dropped.load(SeqCst) > 10);
}

#[test]
fn both_ends_notice_a_cut_link() {
    let (relay, [(first, first_lost), (second, second_lost)]) = relayed_pair(usize::MAX);
    greet(&first, &second);
    relay.cut.store(true, SeqCst);
    assert_eq!(
        (
            first_lost.recv_timeout(PATIENCE),
            second_lost.recv_timeout(PATIENCE)
        ),
        (Ok(1), Ok(0))
    );
}

#[test]
fn an_abort_reaches_the_other_node() {
    let (_relay, [(first, first_lost), (second, second_lost)]) = relayed_pair(usize::MAX);
    greet(&first, &second);
    first.abort();
    assert_eq!(second_lost.recv_timeout(PATIENCE), Ok(0));
    assert!(first_lost.try_recv().is_err());
}

#[test]
fn a_node_with_another_key_than_its_card_is_refused_at_either_end() {
    for impostor in [0, 1] {
        let mut nodes = [Node::new(), Node::new()];
        let cards = [nodes[0].card(), nodes[1].card()];
        nodes[impostor].identity = Node::new().identity;
        let [dialler, listener] = nodes;
        let ((dialler, lost), (listener, _)) = (
            dialler.join(0, TWO_NODES, &cards),
            listener.join(1, TWO_NODES, &cards),
        );
        dialler
            .port(0)
            .world()
            .send(1, 0, &Buffer::EMPTY, SendMode::Standard);
        assert_eq!(lost.recv_timeout(PATIENCE), Ok(1));
        let world = listener.port(1).world();
        world.port().progress(&mut BuiltinOnly).unwrap();
        assert_eq!(world.probe(None, None), None);
        listener.abort();
    }
}
