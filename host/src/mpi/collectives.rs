//! The collectives that only move data.

use gangway_abi::constants::MPI_ERR_ROOT;
use gangway_mpi::{Buffer, Comm};

use super::call::{Call, IN_PLACE, Pointer};
use super::completion::Operation;
use super::fault::{Fault, Result, natural};

impl Call<'_> {
    pub(super) fn rooted(&mut self, comm: i32, root: i32) -> Result<(Comm, usize)> {
        let comm = self.comm(comm)?;
        let root = comm
            .group()
            .check(root.into())
            .map_err(|error| Fault::new(MPI_ERR_ROOT, error))?;
        Ok((comm, root))
    }

    pub(super) fn spawn(
        &self,
        request: Pointer,
        collective: impl Future<Output = gangway_mpi::Result<()>> + 'static,
    ) -> Result {
        self.hand_out(
            request,
            Operation::Started(self.rank.port.spawn(collective)),
        )
    }

    /// `count` items for each rank, one block after another.
    fn even_blocks(&self, comm: &Comm, at: Pointer, count: i32, datatype: i32) -> Result<Buffer> {
        self.buffer_at(
            at.into(),
            natural(count)? * comm.size(),
            &*self.committed(datatype)?,
        )
    }

    /// A block for each rank, at a displacement that counts items.
    fn varied_blocks(
        &self,
        comm: &Comm,
        at: Pointer,
        counts: Pointer,
        displacements: Pointer,
        datatype: i32,
    ) -> Result<Vec<Buffer>> {
        let datatype = self.committed(datatype)?;
        let counts = self.read_array::<i32>(counts, comm.size())?;
        let origins = (self
            .read_array::<i32>(displacements, comm.size())?
            .into_iter())
        .map(|items| {
            i64::from(items)
                .wrapping_mul(datatype.extent())
                .wrapping_add(at.into())
        });
        origins
            .zip(counts)
            .map(|(origin, count)| self.buffer_at(origin, natural(count)?, &datatype))
            .collect()
    }

    /// A block for each rank, with its own type, at a displacement that counts bytes.
    fn typed_blocks(
        &self,
        comm: &Comm,
        at: Pointer,
        counts: Pointer,
        displacements: Pointer,
        datatypes: Pointer,
    ) -> Result<Vec<Buffer>> {
        let column = |at| self.read_array::<i32>(at, comm.size());
        let rows = column(counts)?
            .into_iter()
            .zip(column(displacements)?)
            .zip(column(datatypes)?);
        rows.map(|((count, bytes), datatype)| match count {
            // Programs leave the type of an empty block null.
            0 => Ok(Buffer::EMPTY),
            _ => self.buffer(at.wrapping_add_signed(bytes), count, datatype),
        })
        .collect()
    }

    /// A rank's own block in a gather or scatter. Only the root's may be in place.
    fn own_block(
        &self,
        is_root: bool,
        at: Pointer,
        count: i32,
        datatype: i32,
    ) -> Result<Option<Buffer>> {
        if is_root {
            self.buffer_unless_in_place(at, count, datatype)
        } else {
            self.buffer(at, count, datatype).map(Some)
        }
    }
}

pub(super) fn barrier(call: &mut Call, comm: i32) -> Result {
    let comm = call.comm(comm)?;
    call.finish(comm.barrier())
}

pub(super) fn ibarrier(call: &mut Call, comm: i32, request: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.spawn(request, async move { comm.barrier().await })
}

pub(super) fn bcast(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let buffer = call.buffer(buf, count, datatype)?;
    call.finish(comm.broadcast(&buffer, root))
}

pub(super) fn ibcast(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    root: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let buffer = call.buffer(buf, count, datatype)?;
    call.spawn(request, async move { comm.broadcast(&buffer, root).await })
}

pub(super) fn gather(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let is_root = comm.rank() == root;
    let mine = call.own_block(is_root, send_buf, send_count, send_type)?;
    let all = if is_root {
        call.even_blocks(&comm, recv_buf, recv_count, recv_type)?
    } else {
        Buffer::EMPTY
    };
    call.finish(comm.gather(mine.as_ref(), &all, root))
}

pub(super) fn gatherv(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    counts: Pointer,
    displacements: Pointer,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let is_root = comm.rank() == root;
    let mine = call.own_block(is_root, send_buf, send_count, send_type)?;
    let blocks = if is_root {
        call.varied_blocks(&comm, recv_buf, counts, displacements, recv_type)?
    } else {
        Vec::new()
    };
    call.finish(comm.gather_varied(mine.as_ref(), &blocks, root))
}

pub(super) fn scatter(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let is_root = comm.rank() == root;
    let all = if is_root {
        call.even_blocks(&comm, send_buf, send_count, send_type)?
    } else {
        Buffer::EMPTY
    };
    let mine = call.own_block(is_root, recv_buf, recv_count, recv_type)?;
    call.finish(comm.scatter(&all, mine.as_ref(), root))
}

pub(super) fn scatterv(
    call: &mut Call,
    send_buf: Pointer,
    counts: Pointer,
    displacements: Pointer,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result {
    let (comm, root) = call.rooted(comm, root)?;
    let is_root = comm.rank() == root;
    let blocks = if is_root {
        call.varied_blocks(&comm, send_buf, counts, displacements, send_type)?
    } else {
        Vec::new()
    };
    let mine = call.own_block(is_root, recv_buf, recv_count, recv_type)?;
    call.finish(comm.scatter_varied(&blocks, mine.as_ref(), root))
}

pub(super) fn allgather(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let mine = call.buffer_unless_in_place(send_buf, send_count, send_type)?;
    let blocks = call
        .even_blocks(&comm, recv_buf, recv_count, recv_type)?
        .blocks(comm.size());
    call.finish(comm.allgather(mine.as_ref(), &blocks))
}

pub(super) fn allgatherv(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    counts: Pointer,
    displacements: Pointer,
    recv_type: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let mine = call.buffer_unless_in_place(send_buf, send_count, send_type)?;
    let blocks = call.varied_blocks(&comm, recv_buf, counts, displacements, recv_type)?;
    call.finish(comm.allgather(mine.as_ref(), &blocks))
}

pub(super) fn alltoall(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let outgoing = (send_buf != IN_PLACE)
        .then(|| call.even_blocks(&comm, send_buf, send_count, send_type))
        .transpose()?;
    let incoming = call.even_blocks(&comm, recv_buf, recv_count, recv_type)?;
    call.finish(comm.alltoall(outgoing.as_ref(), &incoming))
}

pub(super) fn alltoallv(
    call: &mut Call,
    send_buf: Pointer,
    send_counts: Pointer,
    send_displacements: Pointer,
    send_type: i32,
    recv_buf: Pointer,
    recv_counts: Pointer,
    recv_displacements: Pointer,
    recv_type: i32,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let outgoing = (send_buf != IN_PLACE)
        .then(|| call.varied_blocks(&comm, send_buf, send_counts, send_displacements, send_type));
    let incoming =
        call.varied_blocks(&comm, recv_buf, recv_counts, recv_displacements, recv_type)?;
    call.finish(comm.alltoall_varied(outgoing.transpose()?.as_deref(), &incoming))
}

pub(super) fn alltoallw(
    call: &mut Call,
    send_buf: Pointer,
    send_counts: Pointer,
    send_displacements: Pointer,
    send_types: Pointer,
    recv_buf: Pointer,
    recv_counts: Pointer,
    recv_displacements: Pointer,
    recv_types: Pointer,
    comm: i32,
) -> Result {
    let comm = call.comm(comm)?;
    let outgoing = (send_buf != IN_PLACE)
        .then(|| call.typed_blocks(&comm, send_buf, send_counts, send_displacements, send_types));
    let incoming =
        call.typed_blocks(&comm, recv_buf, recv_counts, recv_displacements, recv_types)?;
    call.finish(comm.alltoall_varied(outgoing.transpose()?.as_deref(), &incoming))
}
