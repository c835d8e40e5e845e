//! Gather and scatter: short blocks travel by a tree, and long or unequal ones go straight.

use super::tree::Tree;
use super::{Round, finish};
use crate::{Buffer, Comm, Result};

/// Above this, the root's bandwidth is the limit, and relaying would only add copies.
const MAX_RELAYED_BLOCK: usize = 2 << 10;
/// Up to this many ranks, going straight is as quick as a tree.
const FEW_RANKS: usize = 4;

impl Comm {
    /// Gathers blocks of one length into `all`, at the root.
    pub async fn gather(&self, mine: Option<&Buffer>, all: &Buffer, root: usize) -> Result<()> {
        let Some(block) = self.relayed_block(mine, all, root) else {
            return self
                .gather_varied(mine, &self.blocks_at_root(all, root), root)
                .await;
        };
        let round = self.next_round();
        let tree = Tree::new(round.rank, round.size, root);
        let subtree = round.subtree_buffer(&tree, all, block)?;
        let part_of = |ranks| subtree.slice(tree.bytes_of(ranks, block));
        let own = round.rank..round.rank + 1;
        if let Some(mine) = mine {
            part_of(&own).copy_from(mine)?;
        }
        let receives: Vec<_> = tree
            .children
            .iter()
            .map(|(child, ranks)| round.receive(*child, &part_of(ranks)))
            .collect();
        finish(receives).await?;
        finish(tree.parent.map(|parent| round.send(parent, &subtree))).await
    }

    /// Scatters blocks of one length from `all`, at the root.
    pub async fn scatter(&self, all: &Buffer, mine: Option<&Buffer>, root: usize) -> Result<()> {
        let Some(block) = self.relayed_block(mine, all, root) else {
            return self
                .scatter_varied(&self.blocks_at_root(all, root), mine, root)
                .await;
        };
        let round = self.next_round();
        let tree = Tree::new(round.rank, round.size, root);
        let subtree = round.subtree_buffer(&tree, all, block)?;
        round
            .pass_down(&tree, |ranks| subtree.slice(tree.bytes_of(ranks, block)))
            .await?;
        let own = subtree.slice(tree.bytes_of(&(round.rank..round.rank + 1), block));
        mine.map_or(Ok(()), |mine| mine.copy_from(&own))
    }

    /// Gathers into one buffer for each rank. Only the root knows their lengths, so none is relayed.
    pub async fn gather_varied(
        &self,
        mine: Option<&Buffer>,
        blocks: &[Buffer],
        root: usize,
    ) -> Result<()> {
        let round = self.next_round();
        if round.rank != root {
            return finish(mine.map(|mine| round.send(root, mine))).await;
        }
        let receives: Vec<_> = round
            .others()
            .map(|rank| round.receive(rank, &blocks[rank]))
            .collect();
        let copied = mine.map_or(Ok(()), |mine| blocks[root].copy_from(mine));
        finish(receives).await.and(copied)
    }

    pub async fn scatter_varied(
        &self,
        blocks: &[Buffer],
        mine: Option<&Buffer>,
        root: usize,
    ) -> Result<()> {
        let round = self.next_round();
        if round.rank != root {
            return finish(mine.map(|mine| round.receive(root, mine))).await;
        }
        let sends: Vec<_> = round
            .others()
            .map(|rank| round.send(rank, &blocks[rank]))
            .collect();
        let copied = mine.map_or(Ok(()), |mine| mine.copy_from(&blocks[root]));
        finish(sends).await.and(copied)
    }

    /// The length of a block, if blocks are to go by the tree.
    fn relayed_block(&self, mine: Option<&Buffer>, all: &Buffer, root: usize) -> Option<usize> {
        let block = if self.rank() == root {
            all.len() / self.size()
        } else {
            mine.map_or(0, Buffer::len)
        };
        (self.size() > FEW_RANKS && block <= MAX_RELAYED_BLOCK).then_some(block)
    }

    fn blocks_at_root(&self, all: &Buffer, root: usize) -> Vec<Buffer> {
        if self.rank() == root {
            all.blocks(self.size())
        } else {
            Vec::new()
        }
    }
}

impl Round<'_> {
    fn others(&self) -> impl Iterator<Item = usize> {
        (1..self.size).map(|distance| self.ahead(distance))
    }

    fn subtree_buffer(&self, tree: &Tree, all: &Buffer, block: usize) -> Result<Buffer> {
        match tree.parent {
            None => Ok(all.clone()),
            Some(_) => self.port.scratch(tree.ranks.len() * block),
        }
    }
}
