//! Has every pair of nodes measure the link that their ranks would use.

use std::io;
use std::time::Duration;

use gangway_wire::gang::PeerCard;
use gangway_wire::protocol::{LinkReport, LinkSpeed, Order, Reply};
use gangway_wire::{frame, link};
use quinn::SendStream;
use tokio::task::JoinSet;

use super::Core;
use super::roster::Line;

/// Longer than a node waits for a peer that does not answer.
const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn measure_all(core: &Core, send: &mut SendStream) -> io::Result<()> {
    let up: Vec<_> = (core.queue.lock().roster.iter())
        .filter(|(_, node)| node.is_up())
        .map(|(_, node)| node.line())
        .collect();
    for round in 0..up.len() {
        let mut reports = JoinSet::new();
        for (first, second) in pairs(up.len(), round) {
            reports.spawn(report([up[first].clone(), up[second].clone()]));
        }
        for report in reports.join_all().await {
            frame::write(send, &Reply::Link(Box::new(report))).await?;
        }
    }
    Ok(())
}

/// No node is in two pairs of one round, so none shares its interface. `count` rounds hold all pairs.
fn pairs(count: usize, round: usize) -> impl Iterator<Item = (usize, usize)> {
    let with_partner = (0..count).map(move |first| (first, (round + count - first) % count));
    with_partner.filter(|(first, second)| first < second)
}

async fn report(lines: [Line; 2]) -> LinkReport {
    let mut cards = [None; 2];
    let speed = match tokio::time::timeout(TIMEOUT, measure(&lines, &mut cards)).await {
        Ok(Ok(speed)) => speed,
        Ok(Err(error)) => Err(format!("lost contact with one of the nodes: {error}")),
        Err(_) => Err("the measurement did not finish".into()),
    };
    LinkReport {
        nodes: lines.map(|line| line.name),
        addresses: cards.map(|card| Some(card?.address)),
        speed,
    }
}

async fn measure(
    lines: &[Line; 2],
    cards: &mut [Option<PeerCard>; 2],
) -> io::Result<Result<LinkSpeed, String>> {
    let mut streams = Vec::new();
    for (line, card) in lines.iter().zip(&mut *cards) {
        let connection = line.now().ok_or(io::ErrorKind::NotConnected)?;
        let (send, mut recv) = link::open(&connection, &Order::Measure).await?;
        match frame::read::<Result<PeerCard, String>>(&mut recv).await? {
            Ok(bound) => *card = Some(bound),
            Err(cause) => return Ok(Err(format!("{}: {cause}", line.name))),
        }
        streams.push((send, recv));
    }
    if let [Some(first), Some(second)] = *cards {
        for (send, _) in &mut streams {
            frame::write(send, &[first, second]).await?;
        }
    }
    let first: Result<LinkSpeed, String> = frame::read(&mut streams[0].1).await?;
    let second: Result<LinkSpeed, String> = frame::read(&mut streams[1].1).await?;
    Ok(first.and_then(|speed| second.map(|_| speed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_meets_once_and_no_node_twice_in_a_round() {
        for count in 0..9 {
            let mut met = Vec::new();
            for round in 0..count {
                let mut busy: Vec<_> = pairs(count, round).flat_map(|(a, b)| [a, b]).collect();
                busy.sort();
                assert!(busy.windows(2).all(|two| two[0] != two[1]));
                met.extend(pairs(count, round));
            }
            met.sort();
            let all: Vec<_> = (0..count)
                .flat_map(|a| (a + 1..count).map(move |b| (a, b)))
                .collect();
            assert_eq!(met, all);
        }
    }
}
