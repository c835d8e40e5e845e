//! What the ranks of a gang have and how fast they are, known to all of them.

use gangway_wire::gpu::DeviceId;
use gangway_wire::units::Size;
use serde::{Deserialize, Serialize};

use crate::sizing::Means;

/// A node is named when its ranks reach less than this share of the usual speed.
const SLOW: f64 = 0.85;

/// What one rank says about itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub node: String,
    pub threads: u32,
    /// Whether it shares its cores, so that its speed says little about its node.
    pub crowded: bool,
    pub memory: Size,
    pub blas: String,
    pub advice: Vec<String>,
    pub device: Option<DeviceCard>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DeviceCard {
    pub id: DeviceId,
    pub description: String,
    pub capacity: Size,
}

pub(crate) fn means(cards: &[Card]) -> Means {
    let device_share = |card: &Card| {
        let device = card.device.as_ref()?;
        let shares = |other: &&Card| {
            other.node == card.node && other.device.as_ref().is_some_and(|it| it.id == device.id)
        };
        Some(Size(
            device.capacity.0 / cards.iter().filter(shares).count() as u64,
        ))
    };
    Means {
        ranks: cards.len() as u32,
        threads: cards.iter().map(|card| card.threads).max().unwrap_or(1),
        host: cards
            .iter()
            .map(|card| card.memory)
            .min()
            .unwrap_or_default(),
        device: cards.iter().filter_map(device_share).min(),
    }
}

/// One node's ranks, together.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Node {
    pub name: String,
    pub ranks: usize,
    pub blas: String,
    pub devices: Vec<String>,
    pub dgemm_gflops: f64,
    /// The speed of its slowest rank over the median of the other nodes' slowest, if that is poor.
    pub slow: Option<f64>,
}

/// `flops` is each rank's measured DGEMM. A node's ranks are neighbours in both lists.
pub(crate) fn nodes(cards: &[Card], flops: &[f64]) -> Vec<Node> {
    let by_node = || cards.chunk_by(|a, b| a.node == b.node);
    let mut rest = flops;
    let speeds: Vec<_> = by_node()
        .filter_map(|cards| rest.split_off(..cards.len()))
        .collect();
    let slowest = |own: &[f64]| own.iter().copied().fold(f64::INFINITY, f64::min);
    let mut ranking: Vec<_> = speeds.iter().map(|own| slowest(own)).collect();
    ranking.sort_by(f64::total_cmp);
    // For a node in the slower half, this is the median of the others.
    let usual = ranking[ranking.len() / 2];
    let is_telling = !cards.iter().any(|card| card.crowded);
    let node = |(cards, own): (&[Card], &[f64])| {
        let mut devices: Vec<_> = (cards.iter().filter_map(|card| card.device.as_ref()))
            .map(|device| format!("{} {}", device.id, device.description))
            .collect();
        devices.sort();
        devices.dedup();
        Node {
            name: cards[0].node.clone(),
            ranks: cards.len(),
            blas: cards[0].blas.clone(),
            devices,
            dgemm_gflops: own.iter().sum::<f64>() / 1e9,
            slow: Some(slowest(own) / usual).filter(|&share| is_telling && share < SLOW),
        }
    };
    by_node().zip(speeds).map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(node: &str) -> Card {
        Card {
            node: node.into(),
            threads: 1,
            crowded: false,
            memory: Size(1 << 30),
            blas: "faer".into(),
            advice: Vec::new(),
            device: Some(DeviceCard {
                id: "cuda:0".parse().unwrap(),
                description: "card".into(),
                capacity: Size(600),
            }),
        }
    }

    #[test]
    fn only_a_node_that_lags_the_others_is_named() {
        let cards = ["a", "a", "b", "b", "c"].map(card);
        let slow = |flops: [f64; 5]| {
            nodes(&cards, &flops)
                .iter()
                .map(|node| node.slow)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            slow([50.0, 51.0, 50.0, 25.0, 50.0]),
            [None, Some(0.5), None]
        );
        assert_eq!(slow([50.0, 30.0, 30.0, 50.0, 30.0]), [None; 3]);
        assert_eq!(slow([50.0, 48.0, 47.0, 51.0, 50.0]), [None; 3]);
        assert_eq!(nodes(&cards[..2], &[50.0, 1.0])[0].slow, None);
    }

    #[test]
    fn ranks_on_one_device_share_its_memory() {
        assert_eq!(means(&["a", "a", "b"].map(card)).device, Some(Size(300)));
    }
}
