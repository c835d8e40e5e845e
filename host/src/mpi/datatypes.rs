//! Derived datatypes.

use gangway_abi::constants::{MPI_DATATYPE_NULL, MPI_ERR_TYPE};
use gangway_mpi::{Block, Datatype, Error};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, natural};
use super::predefined;

#[derive(Clone)]
pub(super) struct Derived {
    pub datatype: Datatype,
    pub committed: bool,
}

fn hand_out(call: &Call, at: Pointer, datatype: Datatype) -> Result {
    call.write(
        at,
        call.rank.datatypes.insert(Derived {
            datatype,
            committed: false,
        })?,
    )
}

/// How many bytes a displacement or stride counts in: one, or the extent of `item`.
fn in_bytes<const BYTES: bool>(distance: i32, item: &Datatype) -> Result<i64> {
    Ok(i64::from(distance)
        .checked_mul(if BYTES { 1 } else { item.extent() })
        .ok_or(Error::Overflow)?)
}

fn block<const BYTES: bool>(count: i32, displacement: i32, item: &Datatype) -> Result<Block> {
    Ok(Block {
        displacement: in_bytes::<BYTES>(displacement, item)?,
        count: natural(count)?,
        datatype: item.clone(),
    })
}

pub(super) fn contiguous(call: &mut Call, count: i32, old: i32, new: Pointer) -> Result {
    hand_out(call, new, call.datatype(old)?.contiguous(natural(count)?)?)
}

pub(super) fn vector<const BYTES: bool>(
    call: &mut Call,
    blocks: i32,
    count: i32,
    stride: i32,
    old: i32,
    new: Pointer,
) -> Result {
    let item = call.datatype(old)?;
    hand_out(
        call,
        new,
        item.strided(
            natural(blocks)?,
            natural(count)?,
            in_bytes::<BYTES>(stride, &item)?,
        )?,
    )
}

pub(super) fn indexed<const BYTES: bool>(
    call: &mut Call,
    blocks: i32,
    counts: Pointer,
    displacements: Pointer,
    old: i32,
    new: Pointer,
) -> Result {
    let (item, blocks) = (call.datatype(old)?, natural(blocks)?);
    let rows = call
        .read_array(counts, blocks)?
        .into_iter()
        .zip(call.read_array(displacements, blocks)?);
    let blocks = rows.map(|(count, displacement)| block::<BYTES>(count, displacement, &item));
    hand_out(
        call,
        new,
        Datatype::indexed(blocks.collect::<Result<_>>()?)?,
    )
}

pub(super) fn indexed_block(
    call: &mut Call,
    blocks: i32,
    count: i32,
    displacements: Pointer,
    old: i32,
    new: Pointer,
) -> Result {
    let item = call.datatype(old)?;
    let displacements = call.read_array(displacements, natural(blocks)?)?;
    let blocks = displacements
        .into_iter()
        .map(|displacement| block::<false>(count, displacement, &item));
    hand_out(
        call,
        new,
        Datatype::indexed(blocks.collect::<Result<_>>()?)?,
    )
}

pub(super) fn structure(
    call: &mut Call,
    fields: i32,
    counts: Pointer,
    displacements: Pointer,
    types: Pointer,
    new: Pointer,
) -> Result {
    let column = |at| call.read_array::<i32>(at, natural(fields)?);
    let rows = column(counts)?
        .into_iter()
        .zip(column(displacements)?)
        .zip(column(types)?);
    let fields = rows.map(|((count, displacement), item)| {
        block::<true>(count, displacement, &*call.datatype(item)?)
    });
    hand_out(
        call,
        new,
        Datatype::structure(fields.collect::<Result<_>>()?)?,
    )
}

pub(super) fn resized(
    call: &mut Call,
    old: i32,
    lower_bound: i32,
    extent: i32,
    new: Pointer,
) -> Result {
    hand_out(
        call,
        new,
        call.datatype(old)?
            .resized(lower_bound.into(), extent.into())?,
    )
}

pub(super) fn dup(call: &mut Call, old: i32, new: Pointer) -> Result {
    let copy = match predefined::datatype(old) {
        Some(datatype) => Derived {
            datatype: datatype.clone(),
            committed: true,
        },
        None => call.rank.datatypes.get(old)?,
    };
    call.write(new, call.rank.datatypes.insert(copy)?)
}

pub(super) fn commit(call: &mut Call, datatype: Pointer) -> Result {
    let handle = call.read(datatype)?;
    if predefined::datatype(handle).is_some() {
        return Ok(());
    }
    call.rank
        .datatypes
        .with(handle, |derived| derived.committed = true)
}

pub(super) fn free(call: &mut Call, datatype: Pointer) -> Result {
    call.rank.datatypes.remove(call.read(datatype)?)?;
    call.write(datatype, MPI_DATATYPE_NULL)
}

pub(super) fn size(call: &mut Call, datatype: i32, size: Pointer) -> Result {
    call.write_or_undefined(size, Some(call.datatype(datatype)?.size()))
}

fn write_aint(call: &Call, at: Pointer, value: i64) -> Result {
    let too_big = |_| {
        Fault::new(
            MPI_ERR_TYPE,
            format_args!("{value} does not fit a 32-bit MPI_Aint"),
        )
    };
    call.write(at, i32::try_from(value).map_err(too_big)?)
}

pub(super) fn get_extent(
    call: &mut Call,
    datatype: i32,
    lower_bound: Pointer,
    extent: Pointer,
) -> Result {
    let datatype = call.datatype(datatype)?;
    write_aint(call, lower_bound, datatype.lower_bound())?;
    write_aint(call, extent, datatype.extent())
}

pub(super) fn get_true_extent(
    call: &mut Call,
    datatype: i32,
    lower_bound: Pointer,
    extent: Pointer,
) -> Result {
    let span = call.datatype(datatype)?.span(1)?;
    write_aint(call, lower_bound, span.start)?;
    write_aint(call, extent, span.end - span.start)
}

pub(super) fn get_address(call: &mut Call, location: Pointer, address: Pointer) -> Result {
    call.write(address, location)
}
