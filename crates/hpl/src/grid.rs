//! The P × Q grid of ranks, and the block-cyclic dealing of rows and columns over it.

use std::ops::Range;

use gangway_mpi::Comm;
use gangway_wire::hpl::{Mapping, Shape};

use crate::{Result, talk};

/// One rank's place in a grid.
pub struct Grid {
    pub(crate) all: Comm,
    /// The ranks of this rank's grid row, in order of their column.
    pub(crate) across: Comm,
    /// The ranks of this rank's grid column, in order of their row.
    pub(crate) down: Comm,
}

impl Grid {
    /// All of `world` must call this. Ranks that the grid has no place for get nothing.
    pub fn form(world: &Comm, shape: Shape, mapping: Mapping) -> Result<Option<Self>> {
        let rank = world.rank() as u32;
        let member = u64::from(rank) < shape.ranks();
        let Some(all) = talk::finish(world, world.split(member.then_some(0), 0))? else {
            return Ok(None);
        };
        let (row, column) = match mapping {
            Mapping::RowMajor => (rank / shape.q, rank % shape.q),
            Mapping::ColumnMajor => (rank % shape.p, rank / shape.p),
        };
        let across = talk::finish(&all, all.split(Some(row), column as i32))?;
        let down = talk::finish(&all, all.split(Some(column), row as i32))?;
        Ok((across.zip(down)).map(|(across, down)| Self { all, across, down }))
    }

    pub(crate) fn rows(&self, block: usize) -> Axis {
        Axis::new(block, self.down.size(), self.down.rank())
    }

    pub(crate) fn columns(&self, block: usize) -> Axis {
        Axis::new(block, self.across.size(), self.across.rank())
    }
}

/// Indices dealt out in blocks to `owners` in turn, as one of them sees it.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub block: usize,
    pub owners: usize,
    pub me: usize,
}

impl Axis {
    pub fn new(block: usize, owners: usize, me: usize) -> Self {
        Self { block, owners, me }
    }

    pub fn owner(self, global: usize) -> usize {
        global / self.block % self.owners
    }

    pub fn holds(self, global: usize) -> bool {
        self.owner(global) == self.me
    }

    /// How many of the indices below `global` are here: if that one is too, its local index.
    pub fn local(self, global: usize) -> usize {
        let round = self.block * self.owners;
        let in_last_round = (global % round).saturating_sub(self.me * self.block);
        global / round * self.block + in_last_round.min(self.block)
    }

    pub fn locals(self, globals: Range<usize>) -> Range<usize> {
        self.local(globals.start)..self.local(globals.end)
    }

    pub fn global(self, local: usize) -> usize {
        (local / self.block * self.owners + self.me) * self.block + local % self.block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_indices_count_what_was_dealt() {
        for (block, owners, me) in [(1, 1, 0), (3, 2, 1), (4, 3, 0), (5, 4, 3)] {
            let axis = Axis::new(block, owners, me);
            let dealt: Vec<_> = (0..100).filter(|i| i / block % owners == me).collect();
            for global in 0..100 {
                assert_eq!(axis.local(global), dealt.partition_point(|&i| i < global));
            }
            assert!(
                dealt
                    .iter()
                    .enumerate()
                    .all(|(at, &i)| axis.global(at) == i)
            );
        }
    }
}
