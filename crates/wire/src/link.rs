//! QUIC connections between a controller and its clients and nodes.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use quinn::{Connection, ConnectionError, Endpoint, RecvStream, SendStream, VarInt};
use serde::Serialize;

use crate::cluster::Credentials;
use crate::frame;
use crate::identity::{Fingerprint, Identity};
use crate::protocol::VERSION;
use crate::tls::{self, TlsError};

const ALPN: &[u8] = b"gangway-control";
const KEEP_ALIVE: Duration = Duration::from_secs(1);
const IDLE_TIMEOUT_MS: u32 = 5000;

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
    #[error("nothing answers there; check that `gangway up` is running")]
    Silent,
    #[error("a key was not accepted; use the admin.toml that this cluster wrote")]
    WrongKey,
    #[error(
        "it speaks protocol version {theirs} and this gangway speaks {VERSION}; upgrade {}",
        if *.theirs < VERSION { "that end" } else { "this end" }
    )]
    Version { theirs: u32 },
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
            ConnectionError::TimedOut => Self::Silent,
            ConnectionError::TransportError(ours) if is_alert(ours.code) => Self::WrongKey,
            ConnectionError::ConnectionClosed(theirs) if is_alert(theirs.error_code) => {
                Self::WrongKey
            }
            other => Self::Io(other.into()),
        }
    }
}

/// Listens as a controller for peers whose key passes `accept`.
pub fn listen(
    address: SocketAddr,
    identity: &Identity,
    accept: impl Fn(Fingerprint) -> bool + Send + Sync + 'static,
    patience: Patience,
) -> Result<Endpoint, LinkError> {
    let mut config = tls::server_config(identity, accept, ALPN)?;
    config.transport_config(transport(patience));
    Ok(Endpoint::server(config, address)?)
}

/// Completes a connection that [`listen`] received, and agrees on the protocol.
pub async fn accept(incoming: quinn::Incoming) -> Result<Connection, LinkError> {
    let connection = incoming.await?;
    let (mut send, mut recv) = connection.accept_bi().await?;
    let theirs = frame::read(&mut recv).await?;
    frame::write(&mut send, &VERSION).await?;
    if theirs != VERSION {
        // Let the peer read our version, so that it can say which side to upgrade.
        let _ = send.finish();
        let _ = tokio::time::timeout(KEEP_ALIVE, connection.closed()).await;
        return Err(LinkError::Version { theirs });
    }
    Ok(connection)
}

/// Connects to a controller, and agrees on the protocol.
pub async fn dial(to: &Credentials, patience: Patience) -> Result<Connection, LinkError> {
    let mut config = tls::client_config(&to.identity, to.controller, ALPN)?;
    config.transport_config(transport(patience));
    let local: IpAddr = match to.address.ip() {
        ip if ip.is_loopback() => ip,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let endpoint = Endpoint::client((local, 0).into())?;
    let connection = endpoint
        .connect_with(config, to.address, tls::SERVER_NAME)?
        .await?;
    let greeting = async { frame::read(&mut open(&connection, &VERSION).await?.1).await };
    match greeting.await {
        Ok(VERSION) => Ok(connection),
        Ok(theirs) => Err(LinkError::Version { theirs }),
        // In TLS 1.3 a client learns only now that its key was turned down.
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

fn transport(patience: Patience) -> Arc<quinn::TransportConfig> {
    let mut config = quinn::TransportConfig::default();
    // The default of 333 ms would pace the first packets as if they crossed an ocean.
    config.initial_rtt(Duration::from_millis(10));
    config.max_concurrent_uni_streams(VarInt::from_u32(0));
    config.datagram_receive_buffer_size(None);
    match patience {
        Patience::Network => config
            .keep_alive_interval(Some(KEEP_ALIVE))
            .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into())),
        Patience::SameProcess => config.max_idle_timeout(None),
    };
    Arc::new(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A listener that knows one client, and that client's credentials.
    fn listener() -> (Endpoint, Credentials) {
        let (server, identity) = (Identity::generate().unwrap(), Identity::generate().unwrap());
        let known = identity.fingerprint();
        let loopback = (Ipv4Addr::LOCALHOST, 0).into();
        let endpoint = listen(
            loopback,
            &server,
            move |key| key == known,
            Patience::Network,
        )
        .unwrap();
        let (address, controller) = (endpoint.local_addr().unwrap(), server.fingerprint());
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
        let accepted = async { accept(endpoint.accept().await.unwrap()).await };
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
    async fn an_unknown_client_key_is_refused() {
        let (endpoint, mut credentials) = listener();
        credentials.identity = Identity::generate().unwrap();
        let ends = meet(&endpoint, &credentials).await;
        assert!(
            matches!(ends, [Err(_), Err(LinkError::WrongKey)]),
            "{ends:?}"
        );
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
