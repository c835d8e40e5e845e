//! Broadcast: down a tree, or for a long message by scattering it and gathering the pieces.

use std::ops::Range;

use super::tree::Tree;
use super::{Round, finish};
use crate::{Buffer, Comm, Result};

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
