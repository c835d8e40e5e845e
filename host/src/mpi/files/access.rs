//! Reading and writing files.
//!
//! Every form is carried out before its call returns, so the collective ones are the independent
//! ones, but for the ordered. Each function gives a status, which its import reports, hands out as
//! a request, or keeps for the end of a split collective.

use gangway_abi::constants::*;
use gangway_mpi::{Error, Status};

use super::datarep::Data;
use crate::mpi::call::{Call, Pointer};
use crate::mpi::datatypes::Direction;
use crate::mpi::fault::{Fault, Result, natural, require};

pub(in crate::mpi) const READ: bool = false;
pub(in crate::mpi) const WRITE: bool = true;

/// The pointers that an access may go by. The ordered is the shared one, taken in rank order.
pub(in crate::mpi) const OWN: u8 = 0;
pub(in crate::mpi) const SHARED: u8 = 1;
pub(in crate::mpi) const ORDERED: u8 = 2;

enum Start {
    At(i64),
    By(u8),
}

fn transfer(
    call: &mut Call,
    file: i32,
    writes: bool,
    start: Start,
    at: Pointer,
    count: i32,
    datatype: i32,
) -> Result<Status> {
    let file = call.file(file)?;
    file.check_may(writes)?;
    let (view, shared, atomic) = (
        file.view.borrow().clone(),
        &file.shared,
        file.is_atomic.get(),
    );
    let direction = if writes {
        Direction::Store
    } else {
        Direction::Load
    };
    let data = Data {
        at,
        count: natural(count)?,
        datatype,
        buffer: call.buffer(at, count, datatype)?,
    };
    let is_plain = view.datarep.is_plain(direction);
    let stored = if is_plain {
        data.buffer.clone()
    } else {
        let item = view.datarep.layout(call, &call.type_of(datatype)?)?;
        let len = (item.size().checked_mul(data.count)).filter(|&len| u32::try_from(len).is_ok());
        call.rank.port.scratch(len.ok_or(Error::Overflow)?)?
    };
    let cause = "the data must be a whole number of the view's etypes";
    require(stored.len().is_multiple_of(view.unit), MPI_ERR_TYPE, cause)?;
    let units = (stored.len() / view.unit) as i64;
    let offset = match start {
        Start::At(offset) => file.check_seekable().map(|()| offset)?,
        Start::By(OWN) => file.check_seekable().map(|()| file.position.get())?,
        Start::By(SHARED) => call.finish(shared.advance(units))?,
        Start::By(_) => call.finish(shared.advance_together(units))?,
    };
    let skip = view.skip(offset)?;
    let (moved, len) = if writes {
        if !is_plain {
            view.datarep.convert(call, &data, &stored, direction)?;
        }
        let moved = call.finish(shared.write(&view.bytes, skip, &stored, atomic))?;
        (moved, if moved == 0 { 0 } else { data.buffer.len() })
    } else {
        let moved = call.finish(shared.read(&view.bytes, skip, &stored, atomic))?;
        match is_plain {
            true => (moved, moved),
            false => (
                moved,
                view.datarep
                    .convert(call, &data, &stored.slice(0..moved), direction)?,
            ),
        }
    };
    if let Start::By(OWN) = start {
        (file.position).set(offset.saturating_add(moved.div_ceil(view.unit) as i64));
    }
    Ok(Status {
        len,
        ..Status::default()
    })
}

pub(in crate::mpi) fn at<const WRITES: bool>(
    call: &mut Call,
    file: i32,
    offset: i64,
    buf: Pointer,
    count: i32,
    datatype: i32,
) -> Result<Status> {
    transfer(call, file, WRITES, Start::At(offset), buf, count, datatype)
}

pub(in crate::mpi) fn by<const WRITES: bool, const POINTER: u8>(
    call: &mut Call,
    file: i32,
    buf: Pointer,
    count: i32,
    datatype: i32,
) -> Result<Status> {
    transfer(call, file, WRITES, Start::By(POINTER), buf, count, datatype)
}

fn begin(call: &mut Call, file: i32, access: impl FnOnce(&mut Call) -> Result<Status>) -> Result {
    let file = call.file(file)?;
    let cause = "the file has a split collective that has not been ended";
    require(file.begun.get().is_none(), MPI_ERR_IO, cause)?;
    file.begun.set(Some(access(call)?));
    Ok(())
}

pub(in crate::mpi) fn begin_at<const WRITES: bool>(
    call: &mut Call,
    file: i32,
    offset: i64,
    buf: Pointer,
    count: i32,
    datatype: i32,
) -> Result {
    begin(call, file, |call| {
        at::<WRITES>(call, file, offset, buf, count, datatype)
    })
}

pub(in crate::mpi) fn begin_by<const WRITES: bool, const POINTER: u8>(
    call: &mut Call,
    file: i32,
    buf: Pointer,
    count: i32,
    datatype: i32,
) -> Result {
    begin(call, file, |call| {
        by::<WRITES, POINTER>(call, file, buf, count, datatype)
    })
}

pub(in crate::mpi) fn end(call: &mut Call, file: i32, _buf: Pointer, status: Pointer) -> Result {
    let result = call.file(file)?.begun.take();
    let result =
        result.ok_or_else(|| Fault::new(MPI_ERR_IO, "the file has no split collective to end"))?;
    call.report(status, result)
}
