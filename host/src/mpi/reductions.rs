//! Reductions, and the operations that users define for them.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};
use gangway_mpi::{Buffer, Comm, Reduction};

use super::call::{Call, IN_PLACE, Pointer};
use super::callbacks::reduction_token;
use super::fault::{Fault, Result, natural};
use super::predefined;

#[derive(Clone, Copy)]
pub(super) struct UserOp {
    function: Pointer,
    /// Only reported back: every reduction here keeps rank order.
    commutes: bool,
}

impl Call<'_> {
    #[inline]
    fn reduction(&self, op: i32, datatype: i32) -> Result<Reduction> {
        let layout = self.committed(datatype)?;
        let Some(builtin) = predefined::op(op) else {
            return Ok(Reduction::user(
                reduction_token(self.rank.ops.get(op)?.function, datatype),
                &layout,
            ));
        };
        Reduction::builtin(builtin, &layout).map_err(|_| {
            let op = constant_name(ConstantGroup::Op, op).unwrap_or_default();
            let datatype =
                constant_name(ConstantGroup::Datatype, datatype).unwrap_or("this derived datatype");
            Fault::new(
                MPI_ERR_OP,
                format_args!("{op} is not defined for {datatype}"),
            )
        })
    }

    /// A rank's contribution and the place for its result, which are one for `MPI_IN_PLACE`.
    #[inline]
    fn operands(
        &self,
        send_buf: Pointer,
        recv_buf: Pointer,
        count: i32,
        datatype: i32,
    ) -> Result<(Buffer, Buffer)> {
        let result = self.buffer(recv_buf, count, datatype)?;
        let mine = self.buffer_unless_in_place(send_buf, count, datatype)?;
        Ok((mine.unwrap_or_else(|| result.clone()), result))
    }
}

pub(super) fn reduce(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let (mine, result) = if comm.rank() == root {
        call.operands(send_buf, recv_buf, count, datatype)?
    } else {
        (call.buffer(send_buf, count, datatype)?, Buffer::EMPTY)
    };
    let op = call.reduction(op, datatype)?;
    call.finish(comm.reduce(&mine, &result, &op, root))
}

pub(super) fn allreduce(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result {
    let (comm, op) = (call.comm(comm)?, call.reduction(op, datatype)?);
    let (mine, result) = call.operands(send_buf, recv_buf, count, datatype)?;
    call.finish(comm.allreduce(&mine, &result, &op))
}

pub(super) fn iallreduce(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let (comm, op) = (call.comm(comm)?, call.reduction(op, datatype)?);
    let (mine, result) = call.operands(send_buf, recv_buf, count, datatype)?;
    call.spawn(
        request,
        async move { comm.allreduce(&mine, &result, &op).await },
    )
}

pub(super) fn scan(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result {
    let (comm, op) = (call.comm(comm)?, call.reduction(op, datatype)?);
    let (mine, result) = call.operands(send_buf, recv_buf, count, datatype)?;
    call.finish(comm.scan(&mine, &result, &op))
}

pub(super) fn exscan(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result {
    let (comm, op) = (call.comm(comm)?, call.reduction(op, datatype)?);
    // Rank 0 gets no result, so it need not have a place for one.
    let (mine, result) = if comm.rank() == 0 && send_buf != IN_PLACE {
        (call.buffer(send_buf, count, datatype)?, Buffer::EMPTY)
    } else {
        call.operands(send_buf, recv_buf, count, datatype)?
    };
    call.finish(comm.exclusive_scan(&mine, &result, &op))
}

pub(super) fn reduce_scatter(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    counts: Pointer,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let counts = call
        .read_array(counts, comm.size())?
        .into_iter()
        .map(natural)
        .collect::<Result<_>>()?;
    scatter_reduced(call, &comm, send_buf, recv_buf, counts, datatype, op)
}

pub(super) fn reduce_scatter_block(
    call: &mut Call,
    send_buf: Pointer,
    recv_buf: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    scatter_reduced(
        call,
        &comm,
        send_buf,
        recv_buf,
        vec![natural(count)?; comm.size()],
        datatype,
        op,
    )
}

fn scatter_reduced(
    call: &mut Call,
    comm: &Comm,
    send_buf: Pointer,
    recv_buf: Pointer,
    counts: Vec<usize>,
    datatype: i32,
    op: i32,
) -> Result {
    let (op, datatype) = (call.reduction(op, datatype)?, call.committed(datatype)?);
    let input = if send_buf == IN_PLACE {
        recv_buf
    } else {
        send_buf
    };
    let mine = call.buffer_at(input.into(), counts.iter().sum(), &datatype)?;
    let part = call.buffer_at(recv_buf.into(), counts[comm.rank()], &datatype)?;
    let lens: Vec<_> = counts.iter().map(|count| count * datatype.size()).collect();
    call.finish(comm.reduce_scatter(&mine, &part, &lens, &op))
}

pub(super) fn reduce_local(
    call: &mut Call,
    input: Pointer,
    in_out: Pointer,
    count: i32,
    datatype: i32,
    op: i32,
) -> Result {
    let (left, right) = (
        call.buffer(input, count, datatype)?,
        call.buffer(in_out, count, datatype)?,
    );
    let (op, port) = (call.reduction(op, datatype)?, &call.rank.port);
    call.finish(op.combine(port, &left, &right, &right))
}

pub(super) fn op_create(call: &mut Call, function: Pointer, commutes: i32, op: Pointer) -> Result {
    if function == 0 {
        return Err(Fault::new(MPI_ERR_ARG, "the function is NULL"));
    }
    call.write(
        op,
        call.rank.ops.insert(UserOp {
            function,
            commutes: commutes != 0,
        })?,
    )
}

pub(super) fn op_free(call: &mut Call, op: Pointer) -> Result {
    call.rank.ops.remove(call.read(op)?)?;
    call.write(op, MPI_OP_NULL)
}

pub(super) fn op_commutative(call: &mut Call, op: i32, commutes: Pointer) -> Result {
    call.write_flag(
        commutes,
        predefined::op(op).is_some() || call.rank.ops.get(op)?.commutes,
    )
}
