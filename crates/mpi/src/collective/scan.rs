//! Prefix reductions, by recursive doubling.

use super::{Round, doublings, segment_of, segments};
use crate::{Buffer, Comm, Reduction, Result};

impl Comm {
    /// Reduces over the ranks up to and including this one. `mine` may be `result`.
    pub async fn scan(&self, mine: &Buffer, result: &Buffer, op: &Reduction) -> Result<()> {
        result.copy_from(mine)?;
        self.prefix(mine, result, op, true).await
    }

    /// Reduces over the ranks before this one, leaving rank 0's `result` alone. `mine` may be `result`.
    pub async fn exclusive_scan(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        self.prefix(mine, result, op, false).await
    }

    async fn prefix(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
        is_inclusive: bool,
    ) -> Result<()> {
        let round = self.next_round();
        for segment in segments(mine.len(), op) {
            let (mine, result) = (mine.slice(segment.clone()), segment_of(result, segment));
            round.prefix(&mine, &result, op, is_inclusive).await?;
        }
        Ok(())
    }
}

impl Round<'_> {
    async fn prefix(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
        mut result_begun: bool,
    ) -> Result<()> {
        let (subcube, theirs) = (
            self.port.scratch(mine.len())?,
            self.port.scratch(mine.len())?,
        );
        subcube.copy_from(mine)?;
        for peer in doublings(self.size)
            .map(|bit| self.rank ^ bit)
            .filter(|&peer| peer < self.size)
        {
            self.exchange(peer, &subcube, peer, &theirs).await?;
            self.merge(op, peer, &theirs, &subcube, &subcube).await?;
            if peer < self.rank && result_begun {
                op.combine(self.port, &theirs, result, result).await?;
            } else if peer < self.rank {
                result.copy_from(&theirs)?;
                result_begun = true;
            }
        }
        Ok(())
    }
}
