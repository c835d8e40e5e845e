//! All-to-all: Bruck's log₂ n steps for short blocks among many ranks, and otherwise straight.

use super::{Round, doublings, finish};
use crate::{Buffer, Comm, Result};

const MAX_RELAYED_BLOCK: usize = 256;
const MIN_RANKS_TO_RELAY: usize = 12;
/// How many peers a rank deals with at once.
const WINDOW: usize = 16;

impl Comm {
    /// Exchanges blocks of one length.
    pub async fn alltoall(&self, outgoing: Option<&Buffer>, incoming: &Buffer) -> Result<()> {
        let size = self.size();
        let block = incoming.len() / size;
        let incoming = incoming.blocks(size);
        let outgoing = outgoing.map(|outgoing| outgoing.blocks(size));
        if size >= MIN_RANKS_TO_RELAY && block <= MAX_RELAYED_BLOCK {
            self.next_round()
                .relay(outgoing.as_ref().unwrap_or(&incoming), &incoming, block)
                .await
        } else {
            self.alltoall_varied(outgoing.as_deref(), &incoming).await
        }
    }

    /// Exchanges one buffer of any length with each rank.
    pub async fn alltoall_varied(
        &self,
        outgoing: Option<&[Buffer]>,
        incoming: &[Buffer],
    ) -> Result<()> {
        let round = self.next_round();
        let Some(outgoing) = outgoing else {
            return round.swap_in_place(incoming).await;
        };
        let mut result = Ok(());
        for first in (0..round.size).step_by(WINDOW) {
            let distances = first.max(1)..round.size.min(first + WINDOW);
            let sources = distances.clone().map(|distance| round.behind(distance));
            let mut requests: Vec<_> = sources
                .map(|from| round.receive(from, &incoming[from]))
                .collect();
            requests.extend(
                distances
                    .map(|distance| round.ahead(distance))
                    .map(|to| round.send(to, &outgoing[to])),
            );
            if first == 0 {
                result = incoming[round.rank].copy_from(&outgoing[round.rank]);
            }
            result = result.and(finish(requests).await);
        }
        result
    }
}

impl Round<'_> {
    /// Meets each peer in turn, so that it needs room for one block only.
    async fn swap_in_place(&self, blocks: &[Buffer]) -> Result<()> {
        for step in 0..self.size {
            let peer = (step + self.size - self.rank) % self.size;
            if peer != self.rank {
                let outgoing = self.port.scratch(blocks[peer].len())?;
                outgoing.copy_from(&blocks[peer])?;
                self.exchange(peer, &outgoing, peer, &blocks[peer]).await?;
            }
        }
        Ok(())
    }

    /// A block that must go `distance` ranks ahead makes one hop for each bit of `distance`.
    async fn relay(&self, outgoing: &[Buffer], incoming: &[Buffer], block: usize) -> Result<()> {
        let room = || self.port.scratch(self.size * block);
        let (held, leaving, arriving) = (room()?.blocks(self.size), room()?, room()?);
        for (distance, slot) in held.iter().enumerate() {
            slot.copy_from(&outgoing[self.ahead(distance)])?;
        }
        for hop in doublings(self.size) {
            let moving = || {
                (0..self.size)
                    .filter(move |distance| distance & hop != 0)
                    .zip(0..)
            };
            let place = |index: usize| index * block..(index + 1) * block;
            for (distance, index) in moving() {
                leaving.slice(place(index)).copy_from(&held[distance])?;
            }
            let used = 0..moving().count() * block;
            self.exchange(
                self.ahead(hop),
                &leaving.slice(used.clone()),
                self.behind(hop),
                &arriving.slice(used),
            )
            .await?;
            for (distance, index) in moving() {
                held[distance].copy_from(&arriving.slice(place(index)))?;
            }
        }
        (0..self.size)
            .try_for_each(|distance| incoming[self.behind(distance)].copy_from(&held[distance]))
    }
}
