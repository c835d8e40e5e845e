//! QUIC connections between a controller and its clients and nodes.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

pub use quinn::Connection;
use quinn::crypto::{CryptoError, HmacKey};
use quinn::udp::UdpSocketState;
use quinn::{
    ConnectionError, Endpoint, EndpointConfig, RecvStream, SendStream, TokioRuntime, VarInt,
};
use quinn_proto::HashedConnectionIdGenerator;
use serde::Serialize;

use crate::cluster::Credentials;
use crate::frame;
use crate::identity::Identity;
use crate::protocol::VERSION;
use crate::tls::{self, TlsError};

const ALPN: &[u8] = b"gangway-control";
const KEEP_ALIVE: Duration = Duration::from_secs(1);
const IDLE_TIMEOUT_MS: u32 = 5000;
/// How long a connection outlasts silence.
pub const IDLE_TIMEOUT: Duration = Duration::from_millis(IDLE_TIMEOUT_MS as u64);
/// Bounds the memory that one connection's unread data takes.
pub const WIDE_WINDOW: u32 = 16 << 20;
/// The same, until the listener knows who has connected.
const FIRST_WINDOW: u32 = 16 << 10;
/// Connections that the listener has not looked at yet, and the bytes that each may have sent.
const BACKLOG: usize = 4096;
const BACKLOG_BYTES_EACH: u64 = 8 << 10;
/// Holds the first packets of many nodes that dial at once, which would otherwise be dropped until
/// their handshakes time out. The kernel grants as much of it as `net.core.rmem_max` allows.
const SOCKET_BUFFER: usize = 16 << 20;
/// Closes a connection with a reason for its user, who may dial again.
const TRY_AGAIN: VarInt = VarInt::from_u32(1);
/// The largest that quinn takes by default.
const LOOPBACK_PACKET: u16 = 1452;
/// Enough for a stranger to enrol. The controller gives members more.
const FIRST_STREAMS: u32 = 8;

/// When a silent peer counts as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    /// After five seconds.
    Network,
    /// Never: both ends are in one process, so silence only means that it was suspended.
    SameProcess,
}

/// Why a connection could not be made.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error("{0}")]
    Io(io::Error),
    #[error(transparent)]
    Address(#[from] quinn::ConnectError),
    #[error(
        "nothing answers there; check that the controller is running, and that its UDP port is open"
    )]
    Silent,
    #[error(
        "it does not hold the key that the cluster file or token pins, so it is another cluster"
    )]
    WrongKey,
    #[error(
        "it speaks protocol version {theirs} and this gangway speaks {VERSION}; upgrade {}",
        if *.theirs < VERSION { "that end" } else { "this end" }
    )]
    Version { theirs: u32 },
    /// The controller [hung up](hang_up), for this reason.
    #[error("{0}")]
    Busy(String),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<ConnectionError> for LinkError {
    fn from(error: ConnectionError) -> Self {
        // QUIC carries TLS alerts in this range of error codes.
        let is_alert = |code| (0x100..0x200).contains(&u64::from(code));
        match error {
            ConnectionError::ApplicationClosed(close) if close.error_code == TRY_AGAIN => {
                Self::Busy(String::from_utf8_lossy(&close.reason).into())
            }
            ConnectionError::TimedOut => Self::Silent,
            ConnectionError::TransportError(ours) if is_alert(ours.code) => Self::WrongKey,
            ConnectionError::ConnectionClosed(theirs) if is_alert(theirs.error_code) => {
                Self::WrongKey
            }
            other => Self::Io(other.into()),
        }
    }
}

/// Listens as a controller. Any key may connect, so the caller must look at which it is,
/// [set the window](set_window) that it deserves, and [`greet`] it.
pub fn listen(
    address: SocketAddr,
    identity: &Identity,
    patience: Patience,
) -> Result<Endpoint, LinkError> {
    let mut config = tls::server_config(identity, |_| true, ALPN)?;
    config.transport_config(transport(patience, FIRST_WINDOW));
    config.max_incoming(BACKLOG);
    config.incoming_buffer_size(BACKLOG_BYTES_EACH);
    // With the same secrets after a restart, it can tell old connections at once that they are over.
    let mut endpoint = EndpointConfig::new(Arc::new(ResetKey(identity.derive("gangway resets"))));
    let ids = identity.derive("gangway connection ids");
    let ids = u64::from_le_bytes(std::array::from_fn(|index| ids[index]));
    endpoint.cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(ids)));
    let socket = std::net::UdpSocket::bind(address)?;
    UdpSocketState::new((&socket).into())?.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER)?;
    Ok(Endpoint::new(
        endpoint,
        Some(config),
        socket,
        Arc::new(TokioRuntime),
    )?)
}

struct ResetKey([u8; blake3::KEY_LEN]);

impl HmacKey for ResetKey {
    fn sign(&self, data: &[u8], signature: &mut [u8]) {
        signature.copy_from_slice(blake3::keyed_hash(&self.0, data).as_bytes());
    }

    fn signature_len(&self) -> usize {
        blake3::OUT_LEN
    }

    fn verify(&self, data: &[u8], signature: &[u8]) -> Result<(), CryptoError> {
        (blake3::keyed_hash(&self.0, data) == *signature)
            .then_some(())
            .ok_or(CryptoError)
    }
}

/// "Every interface" is an address to listen on, but not one to dial.
pub fn dialable(mut address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    address
}

/// Bounds the bytes that a connection holds unread, and those that it holds unacknowledged.
pub fn set_window(connection: &Connection, bytes: u32) {
    connection.set_receive_window(bytes.into());
    connection.set_send_window(bytes.into());
}

/// Closes a connection that is over a limit. Its other end gets [`LinkError::Busy`].
pub fn hang_up(connection: &Connection, reason: impl ToString) {
    connection.close(TRY_AGAIN, reason.to_string().as_bytes());
}

/// Agrees on the protocol over a connection that [`listen`] received.
pub async fn greet(connection: &Connection) -> Result<(), LinkError> {
    let (mut send, mut recv) = connection.accept_bi().await?;
    let theirs = frame::read_up_to(&mut recv, 2 * size_of::<u32>()).await?;
    frame::write(&mut send, &VERSION).await?;
    if theirs != VERSION {
        // Let the peer read our version, so that it can say which side to upgrade.
        let _ = send.finish();
        let _ = tokio::time::timeout(KEEP_ALIVE, connection.closed()).await;
        return Err(LinkError::Version { theirs });
    }
    Ok(())
}

/// Connects to a controller, and agrees on the protocol.
pub async fn dial(to: &Credentials, patience: Patience) -> Result<Connection, LinkError> {
    let mut config = tls::client_config(&to.identity, to.controller, ALPN)?;
    config.transport_config(transport(patience, WIDE_WINDOW));
    // A name such as localhost often has an IPv6 address that nothing listens on.
    let addresses = tokio::net::lookup_host(&to.address).await?;
    let address = (addresses.min_by_key(SocketAddr::is_ipv6))
        .ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let local: IpAddr = match address.ip() {
        ip if ip.is_loopback() => ip,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let endpoint = Endpoint::client((local, 0).into())?;
    let connection = endpoint
        .connect_with(config, address, tls::SERVER_NAME)?
        .await?;
    let greeting = async { frame::read(&mut open(&connection, &VERSION).await?.1).await };
    match greeting.await {
        Ok(VERSION) => Ok(connection),
        Ok(theirs) => Err(LinkError::Version { theirs }),
        Err(error) => Err(connection
            .close_reason()
            .map_or(error.into(), LinkError::from)),
    }
}

/// Starts a conversation with `first`.
pub async fn open(
    connection: &Connection,
    first: &impl Serialize,
) -> io::Result<(SendStream, RecvStream)> {
    let (mut send, recv) = connection.open_bi().await?;
    frame::write(&mut send, first).await?;
    Ok((send, recv))
}

fn transport(patience: Patience, window: u32) -> Arc<quinn::TransportConfig> {
    let mut config = quinn::TransportConfig::default();
    // The default of 333 ms would pace the first packets as if they crossed an ocean.
    config.initial_rtt(Duration::from_millis(10));
    config.max_concurrent_uni_streams(VarInt::from_u32(0));
    config.max_concurrent_bidi_streams(FIRST_STREAMS.into());
    config.receive_window(window.into());
    config.datagram_receive_buffer_size(None);
    match patience {
        Patience::Network => config
            .keep_alive_interval(Some(KEEP_ALIVE))
            .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into())),
        // Loopback carries any packet, so there is nothing to probe for.
        Patience::SameProcess => config
            .max_idle_timeout(None)
            .initial_mtu(LOOPBACK_PACKET)
            .mtu_discovery_config(None),
    };
    Arc::new(config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::Fingerprint;

    /// A listener, and a client's credentials for it.
    fn listener() -> (Endpoint, Credentials) {
        let (server, identity) = (Identity::generate().unwrap(), Identity::generate().unwrap());
        let endpoint = listen((Ipv4Addr::LOCALHOST, 0).into(), &server, Patience::Network).unwrap();
        let (address, controller) = (
            endpoint.local_addr().unwrap().to_string(),
            server.fingerprint(),
        );
        (
            endpoint,
            Credentials {
                address,
                controller,
                identity,
            },
        )
    }

    async fn meet(
        endpoint: &Endpoint,
        credentials: &Credentials,
    ) -> [Result<Connection, LinkError>; 2] {
        let accepted = async {
            let connection = endpoint.accept().await.unwrap().await?;
            greet(&connection).await.map(|()| connection)
        };
        tokio::join!(accepted, dial(credentials, Patience::Network)).into()
    }

    #[tokio::test]
    async fn both_ends_learn_the_others_key() {
        let (endpoint, credentials) = listener();
        let keys = meet(&endpoint, &credentials)
            .await
            .map(|end| Fingerprint::of_peer(&end.unwrap()));
        let expected = [credentials.identity.fingerprint(), credentials.controller];
        assert_eq!(keys, expected.map(Some));
    }

    #[tokio::test]
    async fn a_controller_with_another_key_is_refused() {
        let (endpoint, mut credentials) = listener();
        credentials.controller = Identity::generate().unwrap().fingerprint();
        let ends = meet(&endpoint, &credentials).await;
        assert!(
            matches!(ends, [Err(_), Err(LinkError::WrongKey)]),
            "{ends:?}"
        );
    }

    #[tokio::test]
    async fn a_newer_controller_asks_for_an_upgrade() {
        let (endpoint, credentials) = listener();
        let newer = async {
            let connection = endpoint.accept().await.unwrap().await.unwrap();
            let (mut send, _recv) = connection.accept_bi().await.unwrap();
            frame::write(&mut send, &(VERSION + 1)).await.unwrap();
            connection
        };
        let (_connection, dialled) = tokio::join!(newer, dial(&credentials, Patience::Network));
        assert!(
            dialled
                .unwrap_err()
                .to_string()
                .ends_with("upgrade this end")
        );
    }
}
