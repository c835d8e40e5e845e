//! Broadcast: down a tree, or for a long message by scattering it and gathering the pieces.

use std::ops::Range;

use super::tree::{Edge, Tree, edges};
use super::{Round, finish};
use crate::{Buffer, Comm, Result, Upcalls};

/// A tree sends the whole message log₂ n times from the root; in pieces it goes about twice.
const MIN_RANKS_FOR_PIECES: usize = 8;
const MIN_PIECE: usize = 64 << 10;

impl Comm {
    pub async fn broadcast(&self, buffer: &Buffer, root: usize) -> Result<()> {
        let round = self.next_round();
        if round.size >= MIN_RANKS_FOR_PIECES && buffer.len() / round.size >= MIN_PIECE {
            round.broadcast_in_pieces(buffer, root).await
        } else {
            round.broadcast_down_tree(buffer, root).await
        }
    }

    /// The same messages, for a caller that waits. Short ones then need no requests.
    #[inline]
    pub fn broadcast_now<U: Upcalls>(
        &self,
        upcalls: &mut U,
        buffer: &Buffer,
        root: usize,
    ) -> Result<Result<()>, U::Error> {
        let port = self.port();
        if buffer.len() >= MIN_PIECE {
            return port.block_on(upcalls, Box::pin(self.broadcast(buffer, root)));
        }
        let (round, mut sends) = (self.next_round(), Vec::new());
        for edge in edges(round.rank, round.size, root) {
            match edge {
                Edge::Parent(parent, _) => {
                    let from = round.group.world_rank(parent);
                    let received = match port.receive_at_once(from, &round.pattern(parent), buffer)
                    {
                        Some(status) => status.check(),
                        None => port.block_on(upcalls, round.receive(parent, buffer))?,
                    };
                    if let Err(error) = received {
                        return Ok(Err(error));
                    }
                }
                Edge::Child(child, _) => {
                    let send = round.send(child, buffer);
                    sends.extend(send.status().is_none().then_some(send));
                }
            }
        }
        match sends.is_empty() {
            true => Ok(Ok(())),
            false => port.block_on(upcalls, finish(sends)),
        }
    }
}

impl Round<'_> {
    pub(super) async fn broadcast_down_tree(&self, buffer: &Buffer, root: usize) -> Result<()> {
        self.pass_down(&Tree::new(self.rank, self.size, root), |_| buffer.clone())
            .await
    }

    async fn broadcast_in_pieces(&self, buffer: &Buffer, root: usize) -> Result<()> {
        let piece = buffer.len().div_ceil(self.size);
        let start = |rank: usize| buffer.len().min(rank * piece);
        let pieces_of = |ranks: &Range<usize>| buffer.slice(start(ranks.start)..start(ranks.end));
        self.pass_down(&Tree::new(self.rank, self.size, root), pieces_of)
            .await?;
        let pieces: Vec<_> = (0..self.size)
            .map(|rank| pieces_of(&(rank..rank + 1)))
            .collect();
        // The root's buffer is only read: it has every piece already.
        self.circulate(&pieces, Some(root)).await
    }

    /// Receives this subtree's part from the parent, and sends each child its own.
    pub(super) async fn pass_down(
        &self,
        tree: &Tree,
        part_of: impl Fn(&Range<usize>) -> Buffer,
    ) -> Result<()> {
        if let Some(parent) = tree.parent {
            self.receive(parent, &part_of(&tree.ranks)).await?;
        }
        let sends: Vec<_> = tree
            .children
            .iter()
            .map(|(child, ranks)| self.send(*child, &part_of(ranks)))
            .collect();
        finish(sends).await
    }
}
