//! Allgather: Bruck's log₂ n steps for short blocks, and a ring for long ones.

use super::{Round, doublings, finish};
use crate::{Buffer, Comm, Result};

/// Above this mean length, Bruck's extra copy costs more than the ring's extra steps.
const MAX_PACKED_BLOCK: usize = 8 << 10;

impl Comm {
    /// Every rank's `value`, in order.
    pub async fn collect<T: bytemuck::Pod>(&self, value: T) -> Result<Vec<T>> {
        let all = Buffer::zeroed(size_of::<T>() * self.size())?;
        self.allgather(Some(&Buffer::copy_of(&[value])?), &all.blocks(self.size()))
            .await?;
        Ok(all.to_vec())
    }

    /// Fills `blocks`, one for each rank, on every rank. They may differ in length.
    pub async fn allgather(&self, mine: Option<&Buffer>, blocks: &[Buffer]) -> Result<()> {
        let round = self.next_round();
        if let Some(mine) = mine {
            blocks[round.rank].copy_from(mine)?;
        }
        let total: usize = blocks.iter().map(Buffer::len).sum();
        if round.size > 3 && total / round.size <= MAX_PACKED_BLOCK {
            round.double_up(blocks).await
        } else {
            round.circulate(blocks, None).await
        }
    }
}

impl Round<'_> {
    /// Passes each block round the ring. Nothing is sent to the rank that `has_all`.
    pub(super) async fn circulate(&self, blocks: &[Buffer], has_all: Option<usize>) -> Result<()> {
        let (next, previous) = (self.ahead(1), self.behind(1));
        for step in 1..self.size {
            let receive = (has_all != Some(self.rank))
                .then(|| self.receive(previous, &blocks[self.behind(step)]));
            let send =
                (has_all != Some(next)).then(|| self.send(next, &blocks[self.behind(step - 1)]));
            finish(send.into_iter().chain(receive)).await?;
        }
        Ok(())
    }

    /// Collects the blocks of the ranks ahead, in that order, doubling their number at each step.
    async fn double_up(&self, blocks: &[Buffer]) -> Result<()> {
        let mut starts = vec![0; self.size + 1];
        for distance in 0..self.size {
            starts[distance + 1] = starts[distance] + blocks[self.ahead(distance)].len();
        }
        let packed = self.port.scratch(starts[self.size])?;
        let run = |first: usize, count: usize| packed.slice(starts[first]..starts[first + count]);
        packed.copy_from(&blocks[self.rank])?;
        for held in doublings(self.size) {
            let count = held.min(self.size - held);
            self.exchange(
                self.behind(held),
                &run(0, count),
                self.ahead(held),
                &run(held, count),
            )
            .await?;
        }
        (1..self.size)
            .try_for_each(|distance| blocks[self.ahead(distance)].copy_from(&run(distance, 1)))
    }
}
