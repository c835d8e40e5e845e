//! Sends, receives and probes.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm, Request, SendMode, Status};

use super::call::{Call, Pointer};
use super::completion::Operation;
use super::fault::{Fault, Result};
use super::status::FROM_NOBODY;

#[inline]
pub(super) fn checked_tag(tag: i32) -> Result<i32> {
    if tag < 0 {
        return Err(Fault::new(
            MPI_ERR_TAG,
            format_args!("the tag {tag} is negative"),
        ));
    }
    Ok(tag)
}

/// Where a send goes: nowhere, for `MPI_PROC_NULL`.
struct Destination(Option<(usize, i32)>);

impl Destination {
    #[inline]
    fn new(comm: &Comm, rank: i32, tag: i32) -> Result<Self> {
        let tag = checked_tag(tag)?;
        Ok(Self(if rank == MPI_PROC_NULL {
            None
        } else {
            Some((comm.group().check(rank.into())?, tag))
        }))
    }

    #[inline]
    fn send(self, comm: &Comm, payload: &Buffer, mode: SendMode) -> Request {
        self.0.map_or(Request::SENT, |(rank, tag)| {
            comm.send(rank, tag, payload, mode)
        })
    }
}

/// What a receive accepts: nothing, for `MPI_PROC_NULL`.
#[derive(Clone, Copy)]
struct Source(Option<(Option<usize>, Option<i32>)>);

impl Source {
    #[inline]
    fn new(comm: &Comm, rank: i32, tag: i32) -> Result<Self> {
        let tag = if tag == MPI_ANY_TAG {
            None
        } else {
            Some(checked_tag(tag)?)
        };
        Ok(Self(match rank {
            MPI_PROC_NULL => None,
            MPI_ANY_SOURCE => Some((None, tag)),
            _ => Some((Some(comm.group().check(rank.into())?), tag)),
        }))
    }

    #[inline]
    fn receive(self, comm: &Comm, buffer: Buffer) -> Operation {
        self.0.map_or(Operation::FromNobody, |(rank, tag)| {
            Operation::Started(comm.receive(rank, tag, buffer))
        })
    }

    fn probe(self, comm: &Comm) -> Option<Status> {
        self.0
            .map_or(Some(FROM_NOBODY), |(rank, tag)| comm.probe(rank, tag))
    }
}

#[inline]
fn start_send<const SYNCHRONOUS: bool>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    tag: i32,
    comm: i32,
) -> Result<Request> {
    let comm = call.comm(comm)?;
    let mode = if SYNCHRONOUS {
        SendMode::Synchronous
    } else {
        SendMode::Standard
    };
    Ok(Destination::new(&comm, to, tag)?.send(&comm, &call.buffer(buf, count, datatype)?, mode))
}

#[inline]
fn start_receive(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    from: i32,
    tag: i32,
    comm: i32,
) -> Result<Operation> {
    let comm = call.comm(comm)?;
    Ok(Source::new(&comm, from, tag)?.receive(&comm, call.buffer(buf, count, datatype)?))
}

pub(super) fn send<const SYNCHRONOUS: bool>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    tag: i32,
    comm: i32,
) -> Result {
    let request = start_send::<SYNCHRONOUS>(call, buf, count, datatype, to, tag, comm)?;
    call.finish(request).map(drop)
}

pub(super) fn isend<const SYNCHRONOUS: bool>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    tag: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let started = start_send::<SYNCHRONOUS>(call, buf, count, datatype, to, tag, comm)?;
    call.hand_out(request, Operation::Started(started))
}

pub(super) fn recv(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    from: i32,
    tag: i32,
    comm: i32,
    status: Pointer,
) -> Result {
    let receive = start_receive(call, buf, count, datatype, from, tag, comm)?;
    let received = call.wait_until(|| receive.status())?;
    call.report(status, received)
}

pub(super) fn irecv(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    from: i32,
    tag: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let receive = start_receive(call, buf, count, datatype, from, tag, comm)?;
    call.hand_out(request, receive)
}

pub(super) fn sendrecv(
    call: &mut Call,
    send_buf: Pointer,
    send_count: i32,
    send_type: i32,
    to: i32,
    send_tag: i32,
    recv_buf: Pointer,
    recv_count: i32,
    recv_type: i32,
    from: i32,
    recv_tag: i32,
    comm: i32,
    status: Pointer,
) -> Result {
    let comm = call.comm(comm)?;
    let outgoing = (
        Destination::new(&comm, to, send_tag)?,
        call.buffer(send_buf, send_count, send_type)?,
    );
    let incoming = (
        Source::new(&comm, from, recv_tag)?,
        call.buffer(recv_buf, recv_count, recv_type)?,
    );
    exchange(call, &comm, outgoing, incoming, status)
}

pub(super) fn sendrecv_replace(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    send_tag: i32,
    from: i32,
    recv_tag: i32,
    comm: i32,
    status: Pointer,
) -> Result {
    let comm = call.comm(comm)?;
    let buffer = call.buffer(buf, count, datatype)?;
    let copy = comm.port().scratch(buffer.len())?;
    copy.copy_from(&buffer)?;
    let outgoing = (Destination::new(&comm, to, send_tag)?, copy);
    exchange(
        call,
        &comm,
        outgoing,
        (Source::new(&comm, from, recv_tag)?, buffer),
        status,
    )
}

fn exchange(
    call: &mut Call,
    comm: &Comm,
    outgoing: (Destination, Buffer),
    incoming: (Source, Buffer),
    status: Pointer,
) -> Result {
    let receive = incoming.0.receive(comm, incoming.1);
    let send = outgoing.0.send(comm, &outgoing.1, SendMode::Standard);
    let received = call.wait_until(|| send.status().and(receive.status()))?;
    call.report(status, received)
}

pub(super) fn probe(call: &mut Call, from: i32, tag: i32, comm: i32, status: Pointer) -> Result {
    let comm = call.comm(comm)?;
    let source = Source::new(&comm, from, tag)?;
    let found = call.wait_until(|| source.probe(&comm))?;
    call.report(status, found)
}

pub(super) fn iprobe(
    call: &mut Call,
    from: i32,
    tag: i32,
    comm: i32,
    flag: Pointer,
    status: Pointer,
) -> Result {
    let comm = call.comm(comm)?;
    let source = Source::new(&comm, from, tag)?;
    let found = call.test(|| source.probe(&comm))?;
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |found| call.report(status, found))
}
