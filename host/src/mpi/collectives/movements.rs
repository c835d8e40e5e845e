//! The collectives that only move data.

use gangway_mpi::{Buffer, Comm};

use super::blocks::{Blocks, Items};
use super::{Addressed, Collective, Plan, Root, neighbours};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::Result;

/// The const argument of the collectives that have a neighbourhood form.
pub(in crate::mpi) const WITH_ALL: bool = false;
pub(in crate::mpi) const WITH_NEIGHBOURS: bool = true;

fn for_each_peer(call: &Call, comm: &Comm, blocks: Blocks) -> Result<Addressed> {
    Ok((0..).zip(blocks.each(call, comm.peers().size())?).collect())
}

fn to_all_peers(comm: &Comm, buffer: &Buffer) -> Addressed {
    (0..comm.peers().size())
        .map(|peer| (peer, buffer.clone()))
        .collect()
}

pub(in crate::mpi) fn barrier(call: &mut Call, comm: i32) -> Result<Collective> {
    Plan::Barrier.on(call.comm(comm)?)
}

pub(in crate::mpi) fn bcast(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let (comm, root) = call.rooted(comm, root)?;
    let buffer = || call.buffer(buf, count, datatype);
    let plan = match root {
        Root::Within(root) => Plan::Broadcast(buffer()?, root),
        Root::Across(root) => Plan::Swap(Vec::new(), vec![(root, buffer()?)]),
        Root::Here => Plan::Swap(to_all_peers(&comm, &buffer()?), Vec::new()),
        Root::Beside => Plan::ASIDE,
    };
    plan.typed_on(comm, [Items(buf, count, datatype).datatype(); 2])
}

/// A gather. Only the root has `all`, and only its own block may be in place.
fn to_root(call: &mut Call, mine: Items, all: Blocks, root: i32, comm: i32) -> Result<Collective> {
    let (comm, root) = call.rooted(comm, root)?;
    let plan = match root {
        Root::Within(root) => {
            let is_root = comm.rank() == root;
            let mine = mine.unless_in_place(call, is_root)?;
            match all {
                Blocks::Even(all) if is_root => {
                    Plan::Gather(mine, Blocks::whole(call, all, comm.size())?, root)
                }
                Blocks::Even(_) => Plan::Gather(mine, Buffer::EMPTY, root),
                _ if is_root => Plan::GatherVaried(mine, all.each(call, comm.size())?, root),
                _ => Plan::GatherVaried(mine, Vec::new(), root),
            }
        }
        Root::Across(root) => Plan::Swap(vec![(root, mine.buffer(call)?)], Vec::new()),
        Root::Here => Plan::Swap(Vec::new(), for_each_peer(call, &comm, all)?),
        Root::Beside => Plan::ASIDE,
    };
    let is_root = matches!(root, Root::Within(root) if root == comm.rank());
    let other = if is_root {
        all.datatype()
    } else {
        mine.datatype()
    };
    plan.typed_on(comm, [mine.datatype(), other])
}

/// A scatter, which is a gather the other way.
fn from_root(
    call: &mut Call,
    all: Blocks,
    mine: Items,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let Collective {
        comm,
        plan,
        datatypes,
    } = to_root(call, mine, all, root, comm)?;
    let plan = match plan {
        Plan::Gather(mine, all, root) => Plan::Scatter(all, mine, root),
        Plan::GatherVaried(mine, all, root) => Plan::ScatterVaried(all, mine, root),
        Plan::Swap(outgoing, incoming) => Plan::Swap(incoming, outgoing),
        other => other,
    };
    plan.typed_on(comm, datatypes)
}

fn gather_to_all(
    call: &mut Call,
    with_neighbours: bool,
    mine: Items,
    all: Blocks,
    comm: i32,
) -> Result<Collective> {
    if with_neighbours {
        return neighbours::exchange(
            call,
            comm,
            |call, peers| Ok(vec![mine.buffer(call)?; peers]),
            all,
        );
    }
    let comm = call.comm(comm)?;
    let plan = match comm.is_inter() {
        true => Plan::Swap(
            to_all_peers(&comm, &mine.buffer(call)?),
            for_each_peer(call, &comm, all)?,
        ),
        false => Plan::Allgather(
            mine.unless_in_place(call, true)?,
            all.each(call, comm.size())?,
        ),
    };
    plan.typed_on(comm, [mine.datatype(), all.datatype()])
}

fn exchange(
    call: &mut Call,
    with_neighbours: bool,
    outgoing: Blocks,
    incoming: Blocks,
    comm: i32,
) -> Result<Collective> {
    if with_neighbours {
        return neighbours::exchange(
            call,
            comm,
            |call, peers| outgoing.each(call, peers),
            incoming,
        );
    }
    let comm = call.comm(comm)?;
    let (size, is_apart) = (comm.size(), !outgoing.is_in_place());
    let plan = match (outgoing, incoming) {
        _ if comm.is_inter() => Plan::Swap(
            for_each_peer(call, &comm, outgoing)?,
            for_each_peer(call, &comm, incoming)?,
        ),
        (Blocks::Even(outgoing), Blocks::Even(incoming)) => Plan::Alltoall(
            is_apart
                .then(|| Blocks::whole(call, outgoing, size))
                .transpose()?,
            Blocks::whole(call, incoming, size)?,
        ),
        _ => Plan::AlltoallVaried(
            is_apart.then(|| outgoing.each(call, size)).transpose()?,
            incoming.each(call, size)?,
        ),
    };
    plan.typed_on(comm, [outgoing.datatype(), incoming.datatype()])
}

pub(in crate::mpi) fn gather(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let all = Blocks::Even(Items(recv_buf, recv_count, recv_type));
    to_root(
        call,
        Items(send_buf, send_count, send_type),
        all,
        root,
        comm,
    )
}

pub(in crate::mpi) fn gatherv(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_counts: Pointer,
    recv_displacements: Pointer,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let all = Blocks::Varied(recv_buf, recv_counts, recv_displacements, recv_type);
    to_root(
        call,
        Items(send_buf, send_count, send_type),
        all,
        root,
        comm,
    )
}

pub(in crate::mpi) fn scatter(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let all = Blocks::Even(Items(send_buf, send_count, send_type));
    from_root(
        call,
        all,
        Items(recv_buf, recv_count, recv_type),
        root,
        comm,
    )
}

pub(in crate::mpi) fn scatterv(
    call: &mut Call,
    send_buf: Pointer,
    send_counts: Pointer,
    send_displacements: Pointer,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    root: i32,
    comm: i32,
) -> Result<Collective> {
    let all = Blocks::Varied(send_buf, send_counts, send_displacements, send_type);
    from_root(
        call,
        all,
        Items(recv_buf, recv_count, recv_type),
        root,
        comm,
    )
}

pub(in crate::mpi) fn allgather<const NEIGHBOURS: bool>(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    comm: i32,
) -> Result<Collective> {
    let mine = Items(send_buf, send_count, send_type);
    let all = Blocks::Even(Items(recv_buf, recv_count, recv_type));
    gather_to_all(call, NEIGHBOURS, mine, all, comm)
}

pub(in crate::mpi) fn allgatherv<const NEIGHBOURS: bool>(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_counts: Pointer,
    recv_displacements: Pointer,
    recv_type: i32,
    comm: i32,
) -> Result<Collective> {
    let mine = Items(send_buf, send_count, send_type);
    let all = Blocks::Varied(recv_buf, recv_counts, recv_displacements, recv_type);
    gather_to_all(call, NEIGHBOURS, mine, all, comm)
}

pub(in crate::mpi) fn alltoall<const NEIGHBOURS: bool>(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    comm: i32,
) -> Result<Collective> {
    let outgoing = Blocks::Even(Items(send_buf, send_count, send_type));
    let incoming = Blocks::Even(Items(recv_buf, recv_count, recv_type));
    exchange(call, NEIGHBOURS, outgoing, incoming, comm)
}

pub(in crate::mpi) fn alltoallv<const NEIGHBOURS: bool>(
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
) -> Result<Collective> {
    let outgoing = Blocks::Varied(send_buf, send_counts, send_displacements, send_type);
    let incoming = Blocks::Varied(recv_buf, recv_counts, recv_displacements, recv_type);
    exchange(call, NEIGHBOURS, outgoing, incoming, comm)
}

pub(in crate::mpi) fn alltoallw<const NEIGHBOURS: bool>(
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
) -> Result<Collective> {
    let outgoing = Blocks::Typed(send_buf, send_counts, send_displacements, send_types);
    let incoming = Blocks::Typed(recv_buf, recv_counts, recv_displacements, recv_types);
    exchange(call, NEIGHBOURS, outgoing, incoming, comm)
}
