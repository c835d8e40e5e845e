//! Communicators, their error handlers and their predefined attributes.

use std::cell::Cell;

use gangway_abi::constants::*;
use gangway_mpi::{Comm, Likeness};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result};
use super::groups::likeness_code;
use super::point_to_point::checked_tag;

#[derive(Clone)]
pub(super) struct Communicator {
    pub comm: Comm,
    pub errhandler: Cell<i32>,
}

impl Communicator {
    pub fn new(comm: Comm) -> Self {
        Self {
            comm,
            errhandler: Cell::new(MPI_ERRORS_ARE_FATAL),
        }
    }
}

/// A new communicator inherits the error handler of the one that the call was made on.
fn hand_out(call: &Call, at: Pointer, comm: Option<Comm>) -> Result {
    let Some(comm) = comm else {
        return call.write(at, MPI_COMM_NULL);
    };
    let errhandler = Cell::new(call.errhandler);
    call.write(
        at,
        call.rank
            .communicators
            .insert(Communicator { comm, errhandler })?,
    )
}

pub(super) fn rank(call: &mut Call, comm: i32, rank: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.write(rank, comm.rank() as i32)
}

pub(super) fn size(call: &mut Call, comm: i32, size: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.write(size, comm.size() as i32)
}

pub(super) fn group(call: &mut Call, comm: i32, group: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.hand_out_group(group, comm.group().clone())
}

pub(super) fn test_inter(call: &mut Call, comm: i32, flag: Pointer) -> Result {
    call.comm(comm)?;
    call.write_flag(flag, false)
}

pub(super) fn compare(call: &mut Call, first: i32, second: i32, result: Pointer) -> Result {
    let code = match call
        .comm(second)?
        .group()
        .compare(call.comm(first)?.group())
    {
        Likeness::Identical if first != second => MPI_CONGRUENT,
        likeness => likeness_code(likeness),
    };
    call.write(result, code)
}

pub(super) fn dup(call: &mut Call, comm: i32, new: Pointer) -> Result {
    let comm = call.comm(comm)?;
    let made = call.finish(comm.duplicate())?;
    hand_out(call, new, Some(made))
}

pub(super) fn split(call: &mut Call, comm: i32, colour: i32, key: i32, new: Pointer) -> Result {
    let comm = call.comm(comm)?;
    if colour < 0 && colour != MPI_UNDEFINED {
        return Err(Fault::new(
            MPI_ERR_ARG,
            format_args!("the colour {colour} is negative"),
        ));
    }
    let made = call.finish(comm.split(u32::try_from(colour).ok(), key))?;
    hand_out(call, new, made)
}

pub(super) fn split_type(
    call: &mut Call,
    comm: i32,
    kind: i32,
    key: i32,
    _info: i32,
    new: Pointer,
) -> Result {
    call.comm(comm)?;
    match kind {
        MPI_COMM_TYPE_SHARED => split(call, comm, call.rank.port.node() as i32, key, new),
        MPI_UNDEFINED => split(call, comm, MPI_UNDEFINED, key, new),
        _ => Err(Fault::new(
            MPI_ERR_ARG,
            format_args!("{kind} is not a split type"),
        )),
    }
}

pub(super) fn create(call: &mut Call, comm: i32, group: i32, new: Pointer) -> Result {
    let (comm, group) = (call.comm(comm)?, call.group(group)?);
    let made = call.finish(comm.create(&group))?;
    hand_out(call, new, made)
}

pub(super) fn create_group(
    call: &mut Call,
    comm: i32,
    group: i32,
    tag: i32,
    new: Pointer,
) -> Result {
    let (comm, group) = (call.comm(comm)?, call.group(group)?);
    let made = call.finish(comm.create_group(&group, checked_tag(tag)?))?;
    hand_out(call, new, made)
}

pub(super) fn free(call: &mut Call, comm: Pointer) -> Result {
    call.rank.communicators.remove(call.read(comm)?)?;
    call.write(comm, MPI_COMM_NULL)
}

fn checked_errhandler(handle: i32) -> Result<i32> {
    match handle {
        MPI_ERRORS_ARE_FATAL | MPI_ERRORS_ABORT | MPI_ERRORS_RETURN => Ok(handle),
        _ => Err(Fault::new(
            MPI_ERR_ARG,
            format_args!("{handle:#x} is not an error handler"),
        )),
    }
}

pub(super) fn set_errhandler(call: &mut Call, comm: i32, errhandler: i32) -> Result {
    call.with_communicator(comm, |it| {
        checked_errhandler(errhandler).map(|valid| it.errhandler.set(valid))
    })?
}

pub(super) fn get_errhandler(call: &mut Call, comm: i32, errhandler: Pointer) -> Result {
    let handle = call.with_communicator(comm, |it| it.errhandler.get())?;
    call.write(errhandler, handle)
}

pub(super) fn errhandler_free(call: &mut Call, errhandler: Pointer) -> Result {
    checked_errhandler(call.read(errhandler)?)?;
    call.write(errhandler, MPI_ERRHANDLER_NULL)
}

/// The guest gets a pointer to the value, so the values must lie in its memory.
pub(super) fn get_attr(
    call: &mut Call,
    comm: i32,
    key: i32,
    value: Pointer,
    flag: Pointer,
) -> Result {
    call.comm(comm)?;
    let attributes = [
        (MPI_TAG_UB, i32::MAX),
        (MPI_IO, MPI_ANY_SOURCE),
        (MPI_HOST, MPI_PROC_NULL),
        (MPI_WTIME_IS_GLOBAL, 0),
        (MPI_APPNUM, 0),
        (MPI_LASTUSEDCODE, MPI_ERR_LASTCODE),
        (MPI_UNIVERSE_SIZE, call.rank.world.comm.size() as i32),
    ];
    let index = (attributes.iter().position(|&(known, _)| known == key)).ok_or_else(|| {
        Fault::new(
            MPI_ERR_KEYVAL,
            format_args!("{key} is not an attribute key"),
        )
    })?;
    let values = attributes.map(|(_, value)| value);
    let at = match call.rank.attributes.get() {
        Some(&at) => at,
        None => call.allocate(size_of_val(&values) as u64)?,
    };
    call.write(at, values)?;
    call.rank.attributes.get_or_init(|| at);
    call.write(value, at + 4 * index as Pointer)?;
    call.write_flag(flag, true)
}
