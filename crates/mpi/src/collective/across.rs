//! Reductions on an intercommunicator: each group reduces its own data, for the other to have.

use super::{Round, finish};
use crate::{Buffer, Comm, Reduction, Result};

/// The rank in each group that talks to the other.
const LEADER: usize = 0;

impl Comm {
    /// The part of the group that gives the data. The root has [`Self::swap`] receive from rank 0.
    pub async fn reduce_across(&self, mine: &Buffer, op: &Reduction, root: usize) -> Result<()> {
        let side = self.own_side();
        let total = side.total_at_leader(mine, op).await?;
        finish((side.rank() == LEADER).then(|| self.bridge(&side).send(root, &total))).await
    }

    pub async fn allreduce_across(
        &self,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        let side = self.own_side();
        self.trade_totals(&side, mine, result, op).await?;
        side.broadcast(result, LEADER).await
    }

    /// Leaves `lens[rank]` bytes of the other group's result with each rank of this one.
    pub async fn reduce_scatter_across(
        &self,
        mine: &Buffer,
        part: &Buffer,
        lens: &[usize],
        op: &Reduction,
    ) -> Result<()> {
        let side = self.own_side();
        let theirs = self.port().scratch(mine.len())?;
        self.trade_totals(&side, mine, &theirs, op).await?;
        let mut end = 0;
        let next = |len: &usize| {
            end += len;
            theirs.slice(end - len..end)
        };
        let parts: Vec<_> = lens.iter().map(next).collect();
        side.scatter_varied(&parts, Some(part), LEADER).await
    }

    /// Leaves the other group's result in the leader's `theirs`.
    async fn trade_totals(
        &self,
        side: &Self,
        mine: &Buffer,
        theirs: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        let total = side.total_at_leader(mine, op).await?;
        if side.rank() != LEADER {
            return Ok(());
        }
        (self.bridge(side).exchange(LEADER, &total, LEADER, theirs)).await
    }

    async fn total_at_leader(&self, mine: &Buffer, op: &Reduction) -> Result<Buffer> {
        let len = if self.rank() == LEADER { mine.len() } else { 0 };
        let total = self.port().scratch(len)?;
        self.reduce(mine, &total, op, LEADER).await?;
        Ok(total)
    }

    /// The traffic with the other group, in the call that `side` stands for.
    fn bridge<'a>(&'a self, side: &'a Self) -> Round<'a> {
        side.next_round().among(self.peers(), LEADER)
    }
}
