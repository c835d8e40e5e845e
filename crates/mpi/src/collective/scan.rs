//! Prefix reductions, by recursive doubling.

use super::doublings;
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
        mut result_begun: bool,
    ) -> Result<()> {
        let round = self.next_round();
        let (subcube, theirs) = (
            round.port.scratch(mine.len())?,
            round.port.scratch(mine.len())?,
        );
        subcube.copy_from(mine)?;
        for peer in doublings(round.size)
            .map(|bit| round.rank ^ bit)
            .filter(|&peer| peer < round.size)
        {
            round.exchange(peer, &subcube, peer, &theirs).await?;
            round.merge(op, peer, &theirs, &subcube, &subcube).await?;
            if peer < round.rank && result_begun {
                op.combine(round.port, &theirs, result, result).await?;
            } else if peer < round.rank {
                result.copy_from(&theirs)?;
                result_begun = true;
            }
        }
        Ok(())
    }
}
