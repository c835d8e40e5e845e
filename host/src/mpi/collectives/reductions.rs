//! The collectives that combine data.

use gangway_mpi::{Buffer, Comm};

use super::blocks::Items;
use super::{Collective, Plan, Root};
use crate::mpi::call::{Call, IN_PLACE, Pointer};
use crate::mpi::fault::{Result, natural};

/// A rank's contribution and the place for its result, which are one for `MPI_IN_PLACE`.
#[inline(always)]
fn operands(call: &Call, comm: &Comm, mine: Items, recv_buf: Pointer) -> Result<(Buffer, Buffer)> {
    let result = call.buffer(recv_buf, mine.1, mine.2)?;
    let mine = mine.unless_in_place(call, !comm.is_inter())?;
    Ok((mine.unwrap_or_else(|| result.clone()), result))
}

pub(in crate::mpi) fn reduce(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let (comm, root) = call.rooted(comm, root)?;
    let (mine, op) = (Items(send_buf, count, datatype), || {
        call.reduction(op, datatype)
    });
    let plan = match root {
        Root::Within(root) if root == comm.rank() => {
            let (mine, result) = operands(call, &comm, mine, recv_buf)?;
            Plan::Reduce(mine, result, op()?, root)
        }
        Root::Within(root) => Plan::Reduce(mine.buffer(call)?, Buffer::EMPTY, op()?, root),
        Root::Across(root) => Plan::ReduceAcross(mine.buffer(call)?, op()?, root),
        Root::Here => Plan::Swap(
            Vec::new(),
            vec![(0, call.buffer(recv_buf, count, datatype)?)],
        ),
        Root::Beside => Plan::ASIDE,
    };
    plan.typed_on(comm, [datatype; 2])
}

pub(in crate::mpi) fn allreduce(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result<Collective> {
    let (comm, op) = (call.comm(comm)?, call.reduction(op, datatype)?);
    let (mine, result) = operands(call, &comm, Items(send_buf, count, datatype), recv_buf)?;
    Plan::Allreduce(mine, result, op).typed_on(comm, [datatype; 2])
}

pub(in crate::mpi) fn scan<const EXCLUSIVE: bool>(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result<Collective> {
    let (comm, op) = (call.intracomm(comm)?, call.reduction(op, datatype)?);
    let mine = Items(send_buf, count, datatype);
    // Rank 0 gets no result from an exclusive scan, so it need not have a place for one.
    let (mine, result) = if EXCLUSIVE && comm.rank() == 0 && send_buf != IN_PLACE {
        (mine.buffer(call)?, Buffer::EMPTY)
    } else {
        operands(call, &comm, mine, recv_buf)?
    };
    let plan = if EXCLUSIVE {
        Plan::ExclusiveScan
    } else {
        Plan::Scan
    };
    plan(mine, result, op).typed_on(comm, [datatype; 2])
}

pub(in crate::mpi) fn reduce_scatter(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    counts: Pointer,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result<Collective> {
    let comm = call.comm(comm)?;
    let counts = call.read_array(counts, comm.size())?;
    scatter_reduced(call, comm, [send_buf, recv_buf], counts, datatype, op)
}

pub(in crate::mpi) fn reduce_scatter_block(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result<Collective> {
    let comm = call.comm(comm)?;
    let counts = vec![count; comm.size()];
    scatter_reduced(call, comm, [send_buf, recv_buf], counts, datatype, op)
}

fn scatter_reduced(
    call: &Call,
    comm: Comm,
    [send_buf, recv_buf]: [Pointer; 2],
    counts: Vec<i32>,
    datatype: i32,
    op: i32,
) -> Result<Collective> {
    let (op, layout) = (call.reduction(op, datatype)?, call.committed(datatype)?);
    let counts: Vec<_> = counts.into_iter().map(natural).collect::<Result<_>>()?;
    let input = if send_buf == IN_PLACE && !comm.is_inter() {
        recv_buf
    } else {
        send_buf
    };
    let mine = call.buffer_at(input.into(), counts.iter().sum(), &layout)?;
    let part = call.buffer_at(recv_buf.into(), counts[comm.rank()], &layout)?;
    let lens = counts.iter().map(|count| count * layout.size()).collect();
    Plan::ReduceScatter(mine, part, lens, op).typed_on(comm, [datatype; 2])
}

pub(in crate::mpi) fn reduce_local(
    call: &mut Call,
    in_buf: Pointer,
    in_out_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
) -> Result {
    let left = call.buffer(in_buf, count, datatype)?;
    let right = call.buffer(in_out_buf, count, datatype)?;
    let (op, port) = (call.reduction(op, datatype)?, &call.rank.port);
    call.finish(op.combine(port, &left, &right, &right))
}
