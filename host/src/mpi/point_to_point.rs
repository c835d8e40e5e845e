//! Sends and receives: blocking, immediate and persistent.

use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm, Mark, Quest, Request, SendMode};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result};
use super::requests::Role;
use super::status::FROM_NOBODY;
use super::strict::check_type;

/// A ready send is a standard one.
pub(super) const STANDARD: u8 = 0;
pub(super) const SYNCHRONOUS: u8 = 1;
pub(super) const BUFFERED: u8 = 2;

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

/// What a receive accepts.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub rank: Option<usize>,
    pub tag: Option<i32>,
}

impl Source {
    /// `None` for `MPI_PROC_NULL`.
    #[inline]
    pub fn new(comm: &Comm, rank: i32, tag: i32) -> Result<Option<Self>> {
        let tag = (tag != MPI_ANY_TAG).then(|| checked_tag(tag)).transpose()?;
        let rank = match rank {
            MPI_PROC_NULL => return Ok(None),
            MPI_ANY_SOURCE => None,
            _ => Some(comm.peers().check(rank.into())?),
        };
        Ok(Some(Self { rank, tag }))
    }

    #[inline]
    pub fn quest(self, comm: &Comm) -> Quest {
        Quest::receive(self.rank.map(|it| comm.peers().world_rank(it)), self.tag)
    }
}

/// The checked arguments of a send.
pub(super) struct Outgoing {
    comm: Comm,
    /// `None` for `MPI_PROC_NULL`.
    to: Option<usize>,
    tag: i32,
    payload: Buffer,
    mark: Mark,
}

/// The checked arguments of a receive.
pub(super) struct Incoming {
    comm: Comm,
    from: Option<Source>,
    buffer: Buffer,
    mark: Mark,
}

impl Call<'_> {
    #[inline]
    fn outgoing(
        &mut self,
        buf: Pointer,
        count: i32,
        datatype: i32,
        to: i32,
        tag: i32,
        comm: i32,
    ) -> Result<Outgoing> {
        let comm = self.comm(comm)?;
        Ok(Outgoing {
            tag: checked_tag(tag)?,
            to: (to != MPI_PROC_NULL)
                .then(|| comm.peers().check(to.into()))
                .transpose()?,
            payload: self.buffer(buf, count, datatype)?,
            mark: self.mark(datatype),
            comm,
        })
    }

    #[inline]
    fn incoming(
        &mut self,
        buf: Pointer,
        count: i32,
        datatype: i32,
        from: i32,
        tag: i32,
        comm: i32,
    ) -> Result<Incoming> {
        let comm = self.comm(comm)?;
        Ok(Incoming {
            from: Source::new(&comm, from, tag)?,
            buffer: self.buffer(buf, count, datatype)?,
            mark: self.mark(datatype),
            comm,
        })
    }
}

impl Outgoing {
    #[inline]
    fn start(&self, call: &mut Call, mode: u8) -> Result<Request> {
        let Some(to) = self.to else {
            return Ok(Request::SENT);
        };
        let gauge = &call.rank.gauge;
        gauge.pursue(Quest::send(self.comm.peers().world_rank(to), self.tag));
        let label = (self.tag, self.mark);
        let send = |payload: &Buffer, mode| self.comm.send_marked(to, label, payload, mode);
        match mode {
            STANDARD if !call.rank.is_strict => Ok(send(&self.payload, SendMode::Standard)),
            STANDARD | SYNCHRONOUS => Ok(send(&self.payload, SendMode::Synchronous)),
            _ => (call.send_buffered(&self.payload, |copy| send(copy, SendMode::Standard)))
                .map(|()| Request::SENT),
        }
    }
}

impl Incoming {
    #[inline]
    fn start(&self, call: &Call) -> Request {
        let Some(source) = self.from else {
            return Request::ended(FROM_NOBODY);
        };
        call.rank.gauge.pursue(source.quest(&self.comm));
        (self.comm).receive(source.rank, source.tag, self.buffer.clone())
    }
}

pub(super) enum Persistent {
    Send(Outgoing, u8),
    Receive(Incoming),
}

impl Persistent {
    pub fn start(&self, call: &mut Call) -> Result<Request> {
        match self {
            Self::Send(outgoing, mode) => outgoing.start(call, *mode),
            Self::Receive(incoming) => Ok(incoming.start(call)),
        }
    }

    pub fn expected(&self) -> Mark {
        match self {
            Self::Send(..) => Mark::ANY,
            Self::Receive(incoming) => incoming.mark,
        }
    }

    fn hand_out(self, call: &Call, request: Pointer) -> Result {
        call.hand_out_as(request, None, Role::Persistent(Rc::new(self)))
    }
}

pub(super) fn send<const MODE: u8>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    tag: i32,
    comm: i32,
) -> Result {
    if MODE == STANDARD && (call.send_at_once((buf, count, datatype), to, tag, comm)).is_some() {
        return Ok(());
    }
    let outgoing = call.outgoing(buf, count, datatype, to, tag, comm)?;
    let request = outgoing.start(call, MODE)?;
    call.finish(request).map(drop)
}

/// If `PERSISTENT`, the request is made and not started.
pub(super) fn isend<const MODE: u8, const PERSISTENT: bool>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    to: i32,
    tag: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let outgoing = call.outgoing(buf, count, datatype, to, tag, comm)?;
    if PERSISTENT {
        return Persistent::Send(outgoing, MODE).hand_out(call, request);
    }
    let started = outgoing.start(call, MODE)?;
    call.hand_out(request, started, Mark::ANY)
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
    if let Some(received) = call.receive_at_once((buf, count, datatype), from, tag, comm) {
        return call.report(status, received);
    }
    let incoming = call.incoming(buf, count, datatype, from, tag, comm)?;
    let receive = incoming.start(call);
    let received = call.wait_until(|| receive.status())?;
    if call.rank.gauge.is_traced() && incoming.from.is_some() {
        let (rank, tag) = received.origin.unzip();
        (call.rank.gauge).pursue(Source { rank, tag }.quest(&incoming.comm));
    }
    call.report(status, check_type(received, incoming.mark)?)
}

pub(super) fn irecv<const PERSISTENT: bool>(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    from: i32,
    tag: i32,
    comm: i32,
    request: Pointer,
) -> Result {
    let incoming = call.incoming(buf, count, datatype, from, tag, comm)?;
    if PERSISTENT {
        return Persistent::Receive(incoming).hand_out(call, request);
    }
    call.hand_out(request, incoming.start(call), incoming.mark)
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
    let outgoing = call.outgoing(send_buf, send_count, send_type, to, send_tag, comm)?;
    let incoming = call.incoming(recv_buf, recv_count, recv_type, from, recv_tag, comm)?;
    exchange(call, &outgoing, &incoming, status)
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
    let mut outgoing = call.outgoing(buf, count, datatype, to, send_tag, comm)?;
    let incoming = call.incoming(buf, count, datatype, from, recv_tag, comm)?;
    outgoing.payload = call.rank.port.scratch(incoming.buffer.len())?;
    outgoing.payload.copy_from(&incoming.buffer)?;
    exchange(call, &outgoing, &incoming, status)
}

fn exchange(call: &mut Call, outgoing: &Outgoing, incoming: &Incoming, status: Pointer) -> Result {
    let (receive, gauge) = (incoming.start(call), &call.rank.gauge);
    let to_receive = gauge.quest();
    let send = outgoing.start(call, STANDARD)?;
    let to_send = gauge.quest();
    gauge.pursue(to_receive);
    let received = call.wait_until(|| {
        let received = receive.status()?;
        let sent = send.status();
        if sent.is_none() {
            gauge.pursue(to_send);
        }
        sent.map(|_| received)
    })?;
    call.report(status, check_type(received, incoming.mark)?)
}
