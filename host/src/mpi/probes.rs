//! Probes, and the messages that matched probes take from the queue.

use gangway_abi::constants::*;
use gangway_mpi::{Claimed, Comm, Request, Status};

use super::call::{Blame, Call, Pointer};
use super::fault::Result;
use super::point_to_point::Source;
use super::status::FROM_NOBODY;
use super::strict::check_type;

pub(super) struct Message {
    claimed: Claimed,
    blame: Blame,
}

fn announce(call: &Call, blocking: bool, source: Source, comm: &Comm) {
    if blocking {
        call.rank.gauge.pursue(source.quest(comm));
    }
}

fn peek(call: &mut Call, blocking: bool, from: i32, tag: i32, comm: i32) -> Result<Option<Status>> {
    let comm = call.comm(comm)?;
    match Source::new(&comm, from, tag)? {
        Some(source) => {
            announce(call, blocking, source, &comm);
            call.look(blocking, || comm.probe(source.rank, source.tag))
        }
        None => Ok(Some(FROM_NOBODY)),
    }
}

fn claim(
    call: &mut Call,
    blocking: bool,
    (from, tag, comm): (i32, i32, i32),
    message: Pointer,
) -> Result<Option<Status>> {
    let comm = call.comm(comm)?;
    let Some(source) = Source::new(&comm, from, tag)? else {
        call.write(message, MPI_MESSAGE_NO_PROC)?;
        return Ok(Some(FROM_NOBODY));
    };
    call.write(message, MPI_MESSAGE_NULL)?;
    announce(call, blocking, source, &comm);
    let Some(claimed) = call.look(blocking, || comm.claim(source.rank, source.tag))? else {
        return Ok(None);
    };
    let (status, blame) = (claimed.status(), call.blame);
    call.write(
        message,
        call.rank.messages.insert(Message { claimed, blame })?,
    )?;
    Ok(Some(status))
}

fn report_if_found(call: &Call, found: Option<Status>, flag: Pointer, status: Pointer) -> Result {
    call.write_flag(flag, found.is_some())?;
    found.map_or(Ok(()), |found| call.report(status, found))
}

pub(super) fn probe(call: &mut Call, from: i32, tag: i32, comm: i32, status: Pointer) -> Result {
    let found = peek(call, true, from, tag, comm)?;
    call.report(status, found.unwrap_or_default())
}

pub(super) fn iprobe(
    call: &mut Call,
    from: i32,
    tag: i32,
    comm: i32,
    flag: Pointer,
    status: Pointer,
) -> Result {
    let found = peek(call, false, from, tag, comm)?;
    report_if_found(call, found, flag, status)
}

pub(super) fn mprobe(
    call: &mut Call,
    from: i32,
    tag: i32,
    comm: i32,
    message: Pointer,
    status: Pointer,
) -> Result {
    let found = claim(call, true, (from, tag, comm), message)?;
    call.report(status, found.unwrap_or_default())
}

pub(super) fn improbe(
    call: &mut Call,
    from: i32,
    tag: i32,
    comm: i32,
    flag: Pointer,
    message: Pointer,
    status: Pointer,
) -> Result {
    let found = claim(call, false, (from, tag, comm), message)?;
    report_if_found(call, found, flag, status)
}

fn accept(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    at: Pointer,
) -> Result<Request> {
    let handle = call.read(at)?;
    let request = if handle == MPI_MESSAGE_NO_PROC {
        Request::ended(FROM_NOBODY)
    } else {
        call.blame = call.rank.messages.with(handle, |message| message.blame)?;
        let buffer = call.buffer(buf, count, datatype)?;
        let message = call.rank.messages.remove(handle)?;
        call.rank.port.accept(message.claimed, buffer)
    };
    call.write(at, MPI_MESSAGE_NULL)?;
    Ok(request)
}

pub(super) fn mrecv(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    message: Pointer,
    status: Pointer,
) -> Result {
    let receive = accept(call, buf, count, datatype, message)?;
    let received = call.wait_until(|| receive.status())?;
    call.report(status, check_type(received, call.mark(datatype))?)
}

pub(super) fn imrecv(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    message: Pointer,
    request: Pointer,
) -> Result {
    let receive = accept(call, buf, count, datatype, message)?;
    call.hand_out(request, receive, call.mark(datatype))
}
