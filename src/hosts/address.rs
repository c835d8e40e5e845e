//! Chooses the address at which the nodes reach the head, which may be on several networks.
//!
//! Ranks use the address that leads there, so this also chooses their network.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, anyhow};

use super::briefing::Hello;
use super::variable;
use crate::machine;
use crate::values::RankAddress;

/// The variable that names an interface of every host, or an address of the head.
pub const INTERFACE: &str = "GANGWAY_INTERFACE";

pub(super) struct Network {
    pub head: IpAddr,
    pub interface: Option<String>,
}

impl Network {
    pub fn named() -> anyhow::Result<Option<Self>> {
        let Some(text) = variable(INTERFACE) else {
            return Ok(None);
        };
        let wanted = (text.parse()).map_err(|cause| anyhow!("{INTERFACE}: {cause}"))?;
        Ok(Some(Self {
            head: machine::address(&wanted).context(INTERFACE)?,
            interface: matches!(wanted, RankAddress::Interface(_)).then_some(text),
        }))
    }

    /// The one over which most of the nodes were started.
    pub fn of(hellos: &[Hello]) -> Self {
        // Behind a jump host, a node sees that machine's address.
        let is_ours = |&ip: &IpAddr| machine::address(&RankAddress::Ip(ip)).is_ok();
        let ours = |hello: &Hello| {
            (hello.reached_from.filter(is_ours))
                .or_else(|| machine::address_towards(&format!("{}:22", hello.name)))
        };
        Self {
            head: most_usual(hellos.iter().filter_map(ours)),
            interface: None,
        }
    }
}

/// Loopback serves only if no node is elsewhere.
fn most_usual(addresses: impl Iterator<Item = IpAddr>) -> IpAddr {
    let mut votes = BTreeMap::<_, usize>::new();
    for address in addresses.filter(|address| !address.is_loopback()) {
        *votes.entry(address).or_default() += 1;
    }
    let winner = votes.into_iter().max_by_key(|&(_, votes)| votes);
    winner.map_or(Ipv4Addr::LOCALHOST.into(), |(address, _)| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heads_own_node_does_not_decide_for_the_others() {
        for (seen, chosen) in [
            ("127.0.1.1 127.0.1.1 192.0.2.1", "192.0.2.1"),
            ("198.51.100.1 192.0.2.1 192.0.2.1", "192.0.2.1"),
            ("127.0.1.1 ::1", "127.0.0.1"),
        ] {
            let seen = seen.split(' ').map(|address| address.parse().unwrap());
            assert_eq!(most_usual(seen).to_string(), chosen);
        }
    }
}
