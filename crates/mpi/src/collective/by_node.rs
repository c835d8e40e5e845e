//! A short allreduce that crosses the network once for each node, not once for each rank.
//!
//! Its grouping follows the placement, and so may the rounding of its result.

use super::Round;
use crate::{Buffer, Comm, Group, Reduction, Result};

/// A communicator cut into runs of consecutive ranks on one node, which keeps reductions in order.
pub(crate) struct ByNode {
    /// The run that this rank is in, and its place there.
    run: (Group, usize),
    /// The first rank of each run, and the place of ours among them.
    leaders: (Group, usize),
}

impl ByNode {
    /// `None` where it would save nothing, or the job forbids it.
    pub fn of(comm: &Comm) -> Option<Self> {
        let fabric = comm.port().fabric();
        let together = |a: &u32, b: &u32| fabric.node_of(*a) == fabric.node_of(*b);
        let runs: Vec<_> = comm.group().world_ranks().chunk_by(together).collect();
        if fabric.reproducible || runs.len() == 1 || runs.len() == comm.size() {
            return None;
        }
        let me = comm.port().world_rank();
        let ours = runs.iter().position(|run| run.contains(&me))?;
        let run = Group::of(runs[ours].iter().copied());
        let place = run.rank_of(me)?;
        Some(Self {
            run: (run, place),
            leaders: (Group::of(runs.iter().map(|run| run[0])), ours),
        })
    }
}

impl Round<'_> {
    pub(super) async fn allreduce_by_node(
        &self,
        ByNode { run, leaders }: &ByNode,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<()> {
        let run = self.among(&run.0, run.1);
        run.reduce_up_tree(mine, result, op, 0).await?;
        if run.rank == 0 {
            let leaders = self.among(&leaders.0, leaders.1);
            leaders.allreduce(result, result, op).await?;
        }
        run.broadcast_down_tree(result, 0).await
    }
}
