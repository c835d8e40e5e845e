//! QUIC's settings for the traffic of a gang.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn_proto::congestion::CubicConfig;
use quinn_proto::{EndpointConfig, MtuDiscoveryConfig, TransportConfig, VarInt};

use super::pieces::{MOST_KEPT, PIECE};

pub(super) const ALPN: &[u8] = b"gangway-ranks/1";
/// A peer that is silent for this long is lost.
const IDLE_TIMEOUT_MS: u32 = 5000;
const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// How long a peer may take to appear, since the nodes of a gang do not start at one instant.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// quinn-proto cannot frame a handshake packet of 2¹⁴ bytes or more. Four of these fill a batch.
const LOOPBACK_PACKET: u16 = 16_200;
/// What a jumbo frame carries over IPv6.
const JUMBO_PACKET: u16 = 8952;
const WINDOW: u32 = 8 << 20;

/// The bytes that one link may have in flight. Many links get less each, so that a node's memory
/// hardly grows with its gang.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// Of unmatched messages.
    pub credit: usize,
    /// Of data that is not acknowledged.
    pub window: usize,
}

impl Allowance {
    pub fn among(nodes: usize) -> Self {
        let share = |all: usize| all / nodes.saturating_sub(1).max(1);
        Self {
            credit: share(16 << 20).clamp(256 << 10, 4 << 20),
            window: share(32 << 20).clamp(512 << 10, 2 * WINDOW as usize),
        }
    }
}

/// The most memory that a node's links take, in a gang of this many nodes.
pub fn network_memory(nodes: usize) -> usize {
    let Allowance { credit, window } = Allowance::among(nodes);
    let kept = if nodes > 1 { MOST_KEPT * PIECE } else { 0 };
    kept + nodes.saturating_sub(1) * (2 * credit + 2 * window)
}

pub(super) fn endpoint() -> Arc<EndpointConfig> {
    let mut config = EndpointConfig::default();
    config
        .max_udp_payload_size(LOOPBACK_PACKET)
        .expect("it is within QUIC's range");
    Arc::new(config)
}

pub(super) fn transport(peer: IpAddr, allowance: Allowance) -> Arc<TransportConfig> {
    let mut congestion = CubicConfig::default();
    let mut config = TransportConfig::default();
    if peer.is_loopback() {
        congestion.initial_window(2 << 20);
        config
            .initial_mtu(LOOPBACK_PACKET)
            .mtu_discovery_config(None);
    } else {
        congestion.initial_window(128 << 10);
        let mut discovery = MtuDiscoveryConfig::default();
        discovery.upper_bound(JUMBO_PACKET);
        config.mtu_discovery_config(Some(discovery));
    }
    config
        .congestion_controller_factory(Arc::new(congestion))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into()))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .initial_rtt(Duration::from_millis(10))
        .max_concurrent_bidi_streams(0u32.into())
        .max_concurrent_uni_streams(2u32.into())
        .stream_receive_window(WINDOW.into())
        .send_window(allowance.window as u64)
        .datagram_receive_buffer_size(None);
    Arc::new(config)
}
