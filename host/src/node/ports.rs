//! Binds the UDP sockets over which ranks reach other nodes.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::ops::RangeInclusive;

#[derive(Debug, thiserror::Error)]
pub(super) enum BindError {
    #[error("cannot tell which address leads to the controller: {0}; give the node a rank address")]
    Route(io::Error),
    #[error(
        "cannot bind a UDP socket for ranks on {address}: {cause}; check the node's rank address and ports"
    )]
    Address { address: IpAddr, cause: io::Error },
    #[error(
        "all of the UDP ports {}-{} on {address} are taken; give the node more rank ports, \
         one for each job that spans nodes",
        .ports.start(), .ports.end()
    )]
    Exhausted {
        address: IpAddr,
        ports: RangeInclusive<u16>,
    },
}

/// The address from which this machine sends to `peer`. Finding it sends nothing.
pub(super) fn address_towards(peer: SocketAddr) -> Result<IpAddr, BindError> {
    let any: IpAddr = match peer.ip() {
        ip if ip.is_loopback() => return Ok(ip),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let route = || {
        let probe = UdpSocket::bind((any, 0))?;
        probe.connect(peer)?;
        Ok(probe.local_addr()?.ip())
    };
    route().map_err(BindError::Route)
}

pub(super) fn bind(
    address: IpAddr,
    ports: Option<RangeInclusive<u16>>,
) -> Result<UdpSocket, BindError> {
    let unusable = |cause| BindError::Address { address, cause };
    let Some(ports) = ports else {
        return UdpSocket::bind((address, 0)).map_err(unusable);
    };
    for port in ports.clone() {
        match UdpSocket::bind((address, port)) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
            bound => return bound.map_err(unusable),
        }
    }
    Err(BindError::Exhausted { address, ports })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_is_taken_is_named() {
        let address = Ipv4Addr::LOCALHOST.into();
        let taken = bind(address, None).unwrap();
        let port = taken.local_addr().unwrap().port();
        let error = bind(address, Some(port..=port)).unwrap_err().to_string();
        assert!(error.contains(&format!("ports {port}-{port} ")), "{error}");
    }
}
