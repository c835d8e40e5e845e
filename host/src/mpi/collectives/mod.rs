//! The collectives. Each function checks its arguments and gives a [`Collective`], which the
//! blocking import runs to its end and the non-blocking one starts.

mod blocks;
pub(super) mod movements;
mod neighbours;
mod operations;
pub(super) mod reductions;

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm, Declaration, Reduction};

pub(super) use self::operations::{UserOp, op_commutative, op_create, op_free};
use super::call::Call;
use super::fault::{Fault, Result};

pub(super) struct Collective {
    comm: Comm,
    plan: Plan,
    /// Those that this rank sends and receives, where they matter and are single.
    datatypes: [i32; 2],
}

/// Buffers, each with the peer that it goes to or comes from.
type Addressed = Vec<(usize, Buffer)>;

/// The engine's collectives, with their arguments in the order that it takes them.
enum Plan {
    Barrier,
    Broadcast(Buffer, usize),
    Gather(Option<Buffer>, Buffer, usize),
    GatherVaried(Option<Buffer>, Vec<Buffer>, usize),
    Scatter(Buffer, Option<Buffer>, usize),
    ScatterVaried(Vec<Buffer>, Option<Buffer>, usize),
    Allgather(Option<Buffer>, Vec<Buffer>),
    Alltoall(Option<Buffer>, Buffer),
    AlltoallVaried(Option<Vec<Buffer>>, Vec<Buffer>),
    Swap(Addressed, Addressed),
    Reduce(Buffer, Buffer, Reduction, usize),
    ReduceAcross(Buffer, Reduction, usize),
    Allreduce(Buffer, Buffer, Reduction),
    ReduceScatter(Buffer, Buffer, Vec<usize>, Reduction),
    Scan(Buffer, Buffer, Reduction),
    ExclusiveScan(Buffer, Buffer, Reduction),
}

impl Plan {
    /// The part of a rank that has none.
    const ASIDE: Self = Self::Swap(Vec::new(), Vec::new());

    #[inline]
    fn on(self, comm: Comm) -> Result<Collective> {
        self.typed_on(comm, [MPI_DATATYPE_NULL; 2])
    }

    #[inline]
    fn typed_on(self, comm: Comm, datatypes: [i32; 2]) -> Result<Collective> {
        Ok(Collective {
            comm,
            plan: self,
            datatypes,
        })
    }
}

impl Collective {
    #[inline]
    pub fn declare(&self, call: &Call) {
        let size = self.comm.size();
        // What a rank sends must fill a block, so either length will do for one that is right.
        let own = |mine: &Option<Buffer>, block| Some(mine.as_ref().map_or(block, Buffer::len));
        let (root, bytes, op) = match &self.plan {
            // The two sides have different parts.
            _ if self.comm.is_inter() => (None, None, None),
            Plan::Broadcast(buffer, root) => (Some(*root), Some(buffer.len()), None),
            Plan::Gather(mine, all, root) | Plan::Scatter(all, mine, root) => {
                let block = (self.comm.rank() == *root).then(|| all.len() / size);
                (Some(*root), block.or(own(mine, 0)), None)
            }
            Plan::GatherVaried(.., root) | Plan::ScatterVaried(.., root) => {
                (Some(*root), None, None)
            }
            Plan::Allgather(mine, all) => match each_or_all(all.iter().map(Buffer::len)) {
                (block, true) => (None, own(mine, block), None),
                (total, false) => (None, Some(total), None),
            },
            Plan::Alltoall(outgoing, incoming) => (
                None,
                own(outgoing, incoming.len()).map(|all| all / size),
                None,
            ),
            Plan::Reduce(mine, _, op, root) => (Some(*root), Some(mine.len()), Some(op)),
            Plan::ReduceScatter(_, _, lens, op) => {
                (None, Some(each_or_all(lens.iter().copied()).0), Some(op))
            }
            Plan::Allreduce(mine, _, op)
            | Plan::Scan(mine, _, op)
            | Plan::ExclusiveScan(mine, _, op) => (None, Some(mine.len()), Some(op)),
            _ => (None, None, None),
        };
        let operation = op.map(Reduction::operation);
        call.declare_as(
            &self.comm,
            Declaration::new(call.function, root, bytes, operation),
        );
    }

    /// Blocking collectives never match non-blocking ones, so they may go about it in other ways.
    #[inline]
    pub fn run_to_its_end(&self, call: &mut Call) -> Result {
        let comm = &self.comm;
        self.declare(call);
        if call.rank.is_strict {
            call.meet(comm, self.datatypes)?;
        }
        let is_done = match &self.plan {
            Plan::Barrier => comm.barrier_directly(call)?,
            Plan::Allreduce(mine, result, op) => comm.allreduce_directly(call, mine, result, op)?,
            Plan::Alltoall(outgoing, incoming) => {
                comm.alltoall_directly(call, outgoing.as_ref(), incoming)?
            }
            Plan::Broadcast(buffer, root) => return Ok(comm.broadcast_now(call, buffer, *root)??),
            _ => false,
        };
        if is_done {
            Ok(())
        } else {
            self.run_by_messages(call)
        }
    }

    #[inline(never)]
    fn run_by_messages(&self, call: &mut Call) -> Result {
        call.finish(self.run())
    }

    pub async fn run(&self) -> gangway_mpi::Result<()> {
        let comm = &self.comm;
        match &self.plan {
            Plan::Barrier => comm.barrier().await,
            Plan::Broadcast(buffer, root) => comm.broadcast(buffer, *root).await,
            Plan::Gather(mine, all, root) => comm.gather(mine.as_ref(), all, *root).await,
            Plan::GatherVaried(mine, all, root) => {
                comm.gather_varied(mine.as_ref(), all, *root).await
            }
            Plan::Scatter(all, mine, root) => comm.scatter(all, mine.as_ref(), *root).await,
            Plan::ScatterVaried(all, mine, root) => {
                comm.scatter_varied(all, mine.as_ref(), *root).await
            }
            Plan::Allgather(mine, all) => comm.allgather(mine.as_ref(), all).await,
            Plan::Alltoall(outgoing, incoming) => comm.alltoall(outgoing.as_ref(), incoming).await,
            Plan::AlltoallVaried(outgoing, incoming) => {
                comm.alltoall_varied(outgoing.as_deref(), incoming).await
            }
            Plan::Swap(outgoing, incoming) => comm.swap(outgoing, incoming).await,
            Plan::Reduce(mine, result, op, root) => comm.reduce(mine, result, op, *root).await,
            Plan::ReduceAcross(mine, op, root) => comm.reduce_across(mine, op, *root).await,
            Plan::Allreduce(mine, result, op) if comm.is_inter() => {
                comm.allreduce_across(mine, result, op).await
            }
            Plan::Allreduce(mine, result, op) => comm.allreduce(mine, result, op).await,
            Plan::ReduceScatter(mine, part, lens, op) if comm.is_inter() => {
                comm.reduce_scatter_across(mine, part, lens, op).await
            }
            Plan::ReduceScatter(mine, part, lens, op) => {
                comm.reduce_scatter(mine, part, lens, op).await
            }
            Plan::Scan(mine, result, op) => comm.scan(mine, result, op).await,
            Plan::ExclusiveScan(mine, result, op) => comm.exclusive_scan(mine, result, op).await,
        }
    }
}

/// The one length if they are all equal, and then true; or else their sum.
fn each_or_all(mut lens: impl Iterator<Item = usize> + Clone) -> (usize, bool) {
    let (first, all) = (lens.clone().next().unwrap_or(0), lens.clone());
    match lens.all(|len| len == first) {
        true => (first, true),
        false => (all.sum(), false),
    }
}

/// Where the root of a collective is.
#[derive(Clone, Copy)]
enum Root {
    /// At this rank of an intracommunicator.
    Within(usize),
    /// The rest are for an intercommunicator. At this rank of the other group.
    Across(usize),
    Here,
    /// At another rank of this group.
    Beside,
}

impl Call<'_> {
    #[inline]
    fn rooted(&mut self, comm: i32, root: i32) -> Result<(Comm, Root)> {
        let comm = self.comm(comm)?;
        let rank = || (comm.peers().check(root.into())).map_err(|it| Fault::new(MPI_ERR_ROOT, it));
        let root = match root {
            _ if !comm.is_inter() => Root::Within(rank()?),
            MPI_ROOT => Root::Here,
            MPI_PROC_NULL => Root::Beside,
            _ => Root::Across(rank()?),
        };
        Ok((comm, root))
    }
}
