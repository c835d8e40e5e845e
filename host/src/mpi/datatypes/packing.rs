//! Packing into a guest's own buffer: as messages are packed, or as `external32`.

use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Error};

use super::{Direction, external32_size, transcode};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result, natural, require};

/// A guest's buffer of packed data: its address, its size, and where its position is kept.
struct Packed(Pointer, i32, Pointer);

impl Packed {
    /// The next `len` bytes, which the position then passes.
    fn take(&self, call: &Call, len: usize) -> Result<Buffer> {
        let Self(at, size, position) = *self;
        let from = natural(call.read(position)?)?;
        let left = natural(size)?.saturating_sub(from);
        let cause =
            format_args!("the data takes {len} bytes, and the packed buffer has {left} left");
        require(len <= left, MPI_ERR_TRUNCATE, cause)?;
        let bytes = call.bytes(at, if len == 0 { 0 } else { from + len })?;
        call.write(position, (from + len) as i32)?;
        Ok(bytes.slice(bytes.len() - len..bytes.len()))
    }
}

pub(in crate::mpi) fn pack(
    call: &mut Call,
    buf: Pointer,
    count: i32,
    datatype: i32,
    packed: Pointer,
    size: i32,
    position: Pointer,
    comm: i32,
) -> Result {
    call.comm(comm)?;
    let data = call.buffer(buf, count, datatype)?;
    Ok(Packed(packed, size, position)
        .take(call, data.len())?
        .copy_from(&data)?)
}

pub(in crate::mpi) fn unpack(
    call: &mut Call,
    packed: Pointer,
    size: i32,
    position: Pointer,
    buf: Pointer,
    count: i32,
    datatype: i32,
    comm: i32,
) -> Result {
    call.comm(comm)?;
    let data = call.buffer(buf, count, datatype)?;
    Ok(data.copy_from(&Packed(packed, size, position).take(call, data.len())?)?)
}

pub(in crate::mpi) fn size(
    call: &mut Call,
    count: i32,
    datatype: i32,
    comm: i32,
    at: Pointer,
) -> Result {
    call.comm(comm)?;
    call.write_or_undefined(
        at,
        call.datatype(datatype)?.size().checked_mul(natural(count)?),
    )
}

fn external_len(call: &Call, datarep: Pointer, count: i32, datatype: i32) -> Result<usize> {
    if call.read_start_of_text(datarep, MPI_MAX_DATAREP_STRING as usize)? != b"external32" {
        return Err(Fault::new(
            MPI_ERR_UNSUPPORTED_DATAREP,
            "data is packed as external32 only",
        ));
    }
    let stored = call
        .type_of(datatype)?
        .stored(&mut |it| Ok(external32_size(it)))?;
    Ok(stored
        .size()
        .checked_mul(natural(count)?)
        .ok_or(Error::Overflow)?)
}

fn convert(
    call: &Call,
    datarep: Pointer,
    (buf, count, datatype): (Pointer, i32, i32),
    packed: Packed,
    direction: Direction,
) -> Result {
    let data = call.buffer(buf, count, datatype)?;
    let stored = packed.take(call, external_len(call, datarep, count, datatype)?)?;
    transcode(
        &call.type_of(datatype)?,
        natural(count)?,
        &data,
        &stored,
        direction,
    );
    Ok(())
}

pub(in crate::mpi) fn pack_external(
    call: &mut Call,
    datarep: Pointer,
    buf: Pointer,
    count: i32,
    datatype: i32,
    packed: Pointer,
    size: i32,
    position: Pointer,
) -> Result {
    let packed = Packed(packed, size, position);
    convert(
        call,
        datarep,
        (buf, count, datatype),
        packed,
        Direction::Store,
    )
}

pub(in crate::mpi) fn unpack_external(
    call: &mut Call,
    datarep: Pointer,
    packed: Pointer,
    size: i32,
    position: Pointer,
    buf: Pointer,
    count: i32,
    datatype: i32,
) -> Result {
    let packed = Packed(packed, size, position);
    convert(
        call,
        datarep,
        (buf, count, datatype),
        packed,
        Direction::Load,
    )
}

pub(in crate::mpi) fn external_size(
    call: &mut Call,
    datarep: Pointer,
    count: i32,
    datatype: i32,
    at: Pointer,
) -> Result {
    let len = external_len(call, datarep, count, datatype)?;
    call.write_aint(at, i64::try_from(len).unwrap_or(i64::MAX))
}
