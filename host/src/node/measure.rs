//! Measures the link to another node, with the socket and the transport that ranks would have.

use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gangway_mpi::{
    Buffer, BuiltinOnly, Comm, Fabric, FabricConfig, NetworkConfig, Request, SendMode, Status,
};
use gangway_wire::frame;
use gangway_wire::gang::PeerCard;
use gangway_wire::identity::Identity;
use gangway_wire::protocol::LinkSpeed;
use quinn::{RecvStream, SendStream};

use super::{Site, off_thread};

/// Each node leads in turn, so the whole takes twice the sum of these.
const SHORT_MESSAGES_FOR: Duration = Duration::from_millis(25);
const LONG_MESSAGES_FOR: Duration = Duration::from_millis(125);
/// Long messages start small and double, so that a slow link is done as soon as a fast one.
const FIRST_BYTES: usize = 64 << 10;
const MOST_BYTES: usize = 4 << 20;
const SILENCE: Duration = Duration::from_secs(6);

/// A probe is answered by an empty one. The leader's rate ends its turn.
const PROBE: i32 = 0;
const RATE: i32 = 1;

pub(super) async fn take_part(
    site: &Site,
    send: &mut SendStream,
    mut recv: RecvStream,
) -> io::Result<()> {
    let end = (site.bind_for_ranks().map_err(io::Error::other)).and_then(End::new);
    let card = end
        .as_ref()
        .map(|end| end.card)
        .map_err(io::Error::to_string);
    frame::write(send, &card).await?;
    let (end, cards) = (end?, frame::read(&mut recv).await?);
    let speed = off_thread(move || end.measure(cards)).await;
    frame::write(send, &speed.map_err(|error| error.to_string())).await
}

struct End {
    socket: UdpSocket,
    identity: Identity,
    card: PeerCard,
}

impl End {
    fn new(socket: UdpSocket) -> io::Result<Self> {
        let identity = Identity::generate().map_err(io::Error::other)?;
        let card = PeerCard {
            address: socket.local_addr()?,
            fingerprint: identity.fingerprint(),
        };
        Ok(Self {
            socket,
            identity,
            card,
        })
    }

    fn measure(self, cards: [PeerCard; 2]) -> io::Result<LinkSpeed> {
        let node = cards.iter().position(|card| *card == self.card);
        let node = node.ok_or_else(|| io::Error::other("the pair does not include this node"))?;
        let lost = Arc::new(AtomicBool::new(false));
        let losing = Arc::clone(&lost);
        let fabric = Fabric::new(FabricConfig {
            placement: vec![0, 1],
            node: node as u32,
            crowded: false,
            reproducible: false,
            network: Some(NetworkConfig {
                socket: gangway_mpi::Socket::new(self.socket)?,
                identity: self.identity,
                peers: cards.into(),
                on_peer_lost: Box::new(move |_| losing.store(true, Ordering::Relaxed)),
            }),
        });
        let fabric = fabric.map_err(io::Error::other)?;
        let talk = Talk {
            comm: fabric.port(node as u32).world(),
            peer: 1 - node,
            lost,
        };
        let [first, second] = cards.map(|card| card.address);
        let speed = match talk.greet() {
            Ok(()) => talk.measure().map_err(|cause| {
                format!("the link between {first} and {second} broke while in use: {cause}")
            }),
            Err(_) => Err(format!(
                "no UDP got through between {first} and {second}; open the nodes' rank ports in \
                 their firewalls, and check their rank addresses"
            )),
        };
        // Either ends the network's thread.
        match speed {
            Ok(_) => fabric.finish(),
            Err(_) => fabric.abort(),
        }
        speed.map_err(io::Error::other)
    }
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Talk {
    comm: Comm,
    peer: usize,
    lost: Arc<AtomicBool>,
}

impl Talk {
    fn greet(&self) -> Result<()> {
        self.comm
            .send(self.peer, PROBE, &Buffer::EMPTY, SendMode::Standard);
        let answer = self.comm.receive(None, None, Buffer::EMPTY);
        let doze = || std::thread::sleep(Duration::from_millis(1));
        self.wait(answer, doze).map(drop)
    }

    fn measure(&self) -> Result<LinkSpeed> {
        let room = Buffer::zeroed(MOST_BYTES)?;
        let earlier = (self.peer == 0).then(|| self.follow(&room)).transpose()?;
        let mut speed = self.lead(&room)?;
        let theirs = earlier.map_or_else(|| self.follow(&room), Ok)?;
        speed.bytes_per_second = speed.bytes_per_second.min(theirs);
        Ok(speed)
    }

    fn lead(&self, room: &Buffer) -> Result<LinkSpeed> {
        let (began, mut trips) = (Instant::now(), Vec::new());
        while trips.len() < 3 || began.elapsed() < SHORT_MESSAGES_FOR {
            trips.push(self.round_trip(&room.slice(0..8))?);
        }
        trips.sort_unstable();
        let latency = trips[trips.len() / 2] / 2;

        let (mut bytes, mut sent, mut taken) = (FIRST_BYTES, 0, Duration::ZERO);
        while taken < LONG_MESSAGES_FOR {
            taken += self.round_trip(&room.slice(0..bytes))?;
            sent += bytes as u64;
            bytes = MOST_BYTES.min(2 * bytes);
        }
        let bytes_per_second = sent as f64 / taken.as_secs_f64();
        self.send(RATE, &Buffer::copy_of(&bytes_per_second.to_le_bytes())?)?;
        Ok(LinkSpeed {
            latency,
            bytes_per_second,
        })
    }

    /// Gives the leader's rate.
    fn follow(&self, room: &Buffer) -> Result<f64> {
        while let Some((_, PROBE)) = self.receive(room)?.origin {
            self.send(PROBE, &Buffer::EMPTY)?;
        }
        let rate: Vec<u8> = room.slice(0..size_of::<f64>()).to_vec();
        Ok(f64::from_le_bytes(rate[..].try_into()?))
    }

    fn round_trip(&self, payload: &Buffer) -> Result<Duration> {
        let began = Instant::now();
        self.send(PROBE, payload)?;
        self.receive(&Buffer::EMPTY)?;
        Ok(began.elapsed())
    }

    fn send(&self, tag: i32, payload: &Buffer) -> Result<Status> {
        let request = self.comm.send(self.peer, tag, payload, SendMode::Standard);
        self.wait(request, std::thread::yield_now)
    }

    fn receive(&self, room: &Buffer) -> Result<Status> {
        let request = self.comm.receive(None, None, room.clone());
        self.wait(request, std::thread::yield_now)
    }

    /// Polls, since a rank that sleeps is not woken by the loss of its peer.
    fn wait(&self, request: Request, pause: impl Fn()) -> Result<Status> {
        let began = Instant::now();
        loop {
            self.comm.port().progress(&mut BuiltinOnly)?;
            if let Some(status) = request.status() {
                return Ok(status.check()?);
            }
            if self.lost.load(Ordering::Relaxed) || began.elapsed() > SILENCE {
                return Err("the other node fell silent".into());
            }
            pause();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> ([End; 2], [PeerCard; 2]) {
        let ends = [(); 2].map(|()| End::new(UdpSocket::bind("127.0.0.1:0").unwrap()).unwrap());
        let cards = ends.each_ref().map(|end| end.card);
        (ends, cards)
    }

    #[test]
    fn both_ends_agree_on_the_slower_direction() {
        let (ends, cards) = pair();
        let threads = ends.map(|end| std::thread::spawn(move || end.measure(cards).unwrap()));
        let [first, second] = threads.map(|thread| thread.join().unwrap());
        assert_eq!(first.bytes_per_second, second.bytes_per_second);
        assert!(first.bytes_per_second > 0.0 && first.latency > Duration::ZERO);
    }

    #[test]
    fn silence_is_named_and_the_port_is_given_up() {
        let ([_deaf, end], cards) = pair();
        let error = end.measure(cards).unwrap_err().to_string();
        assert!(error.starts_with("no UDP got through"), "{error}");
        let mut tries = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(tries.any(|_| UdpSocket::bind(cards[1].address).is_ok()));
    }
}
