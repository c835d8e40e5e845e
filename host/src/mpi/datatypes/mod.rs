//! Datatypes: their handles, and what can be asked about them.
//!
//! A derived type keeps the `recipe` that its `constructors` wrote, from which it is laid out in
//! memory, in a file, or as `external32`.

mod arrays;
pub(super) mod constructors;
mod external32;
pub(super) mod fortran;
pub(super) mod packing;
mod recipe;

use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::Datatype;

pub(super) use self::external32::{Direction, external32_size, transcode};
use self::recipe::Recipe;
use super::call::{Call, Pointer};
use super::fault::{Fault, Result, require};
use super::predefined;

#[derive(Clone)]
pub(super) struct Type {
    pub layout: Datatype,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Named(i32),
    Made(Rc<Recipe>),
}

#[derive(Clone)]
pub(super) struct Derived {
    pub ty: Type,
    pub committed: bool,
}

impl Call<'_> {
    pub(super) fn type_of(&self, handle: i32) -> Result<Type> {
        match predefined::datatype(handle) {
            Some(layout) => Ok(Type {
                layout: layout.clone(),
                origin: Origin::Named(handle),
            }),
            None => Ok(self.rank.datatypes.get(handle)?.ty),
        }
    }

    /// The handle of a predefined type, or a new one for a derived type.
    pub(super) fn type_handle(&self, ty: &Type) -> Result<i32> {
        let known = match &ty.origin {
            Origin::Named(handle) => Some(*handle),
            Origin::Made(recipe) => self.known_kind(recipe),
        };
        let (ty, committed) = (ty.clone(), true);
        known.map_or_else(|| self.rank.datatypes.insert(Derived { ty, committed }), Ok)
    }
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
    let handle = call.read(datatype)?;
    if let Origin::Made(recipe) = call.rank.datatypes.get(handle)?.ty.origin {
        let cause = "the types of Fortran 90's kinds are predefined, and cannot be freed";
        require(!recipe.is_fortran_kind(), MPI_ERR_TYPE, cause)?;
    }
    call.strip(handle)?;
    call.rank.datatypes.remove(handle)?;
    call.write(datatype, MPI_DATATYPE_NULL)
}

pub(super) fn size(call: &mut Call, datatype: i32, size: Pointer) -> Result {
    call.write_or_undefined(size, Some(call.datatype(datatype)?.size()))
}

pub(super) fn size_x(call: &mut Call, datatype: i32, size: Pointer) -> Result {
    call.write(size, call.datatype(datatype)?.size() as i64)
}

/// The bounds that place consecutive items, or if `TRUE` those of the data. They are written as
/// `MPI_Count` if `WIDE`, and else as `MPI_Aint`.
pub(super) fn get_extent<const TRUE: bool, const WIDE: bool>(
    call: &mut Call,
    datatype: i32,
    lower_bound: Pointer,
    extent: Pointer,
) -> Result {
    let datatype = call.datatype(datatype)?;
    let values = match datatype.span(1)? {
        span if TRUE => [span.start, span.end - span.start],
        _ => [datatype.lower_bound(), datatype.extent()],
    };
    let write = |(at, value)| {
        if WIDE {
            call.write(at, value)
        } else {
            call.write_aint(at, value)
        }
    };
    [lower_bound, extent]
        .into_iter()
        .zip(values)
        .try_for_each(write)
}

pub(super) fn extent(call: &mut Call, datatype: i32, at: Pointer) -> Result {
    call.write_aint(at, call.datatype(datatype)?.extent())
}

pub(super) fn lb(call: &mut Call, datatype: i32, at: Pointer) -> Result {
    call.write_aint(at, call.datatype(datatype)?.lower_bound())
}

pub(super) fn ub(call: &mut Call, datatype: i32, at: Pointer) -> Result {
    let datatype = call.datatype(datatype)?;
    call.write_aint(at, datatype.lower_bound() + datatype.extent())
}

pub(super) fn get_address(call: &mut Call, location: Pointer, address: Pointer) -> Result {
    call.write(address, location)
}

pub(super) fn get_envelope(
    call: &mut Call,
    datatype: i32,
    integers: Pointer,
    addresses: Pointer,
    types: Pointer,
    combiner: Pointer,
) -> Result {
    let (counts, code) = match call.type_of(datatype)?.origin {
        Origin::Named(_) => ([0; 3], MPI_COMBINER_NAMED),
        Origin::Made(recipe) => (recipe.counts(), recipe.combiner),
    };
    for (at, count) in [integers, addresses, types].into_iter().zip(counts) {
        call.write_or_undefined(at, Some(count))?;
    }
    call.write(combiner, code)
}

pub(super) fn get_contents(
    call: &mut Call,
    datatype: i32,
    room_for_integers: i32,
    room_for_addresses: i32,
    room_for_types: i32,
    integers: Pointer,
    addresses: Pointer,
    types: Pointer,
) -> Result {
    let Origin::Made(recipe) = call.type_of(datatype)?.origin else {
        return Err(Fault::new(MPI_ERR_TYPE, "a named datatype has no contents"));
    };
    let rooms = [room_for_integers, room_for_addresses, room_for_types];
    let fit = |(room, count)| usize::try_from(room).is_ok_and(|room| room >= count);
    let cause = "an array is shorter than MPI_Type_get_envelope says it must be";
    require(
        rooms.into_iter().zip(recipe.counts()).all(fit),
        MPI_ERR_ARG,
        cause,
    )?;
    call.write_array(integers, &recipe.integers)?;
    call.write_array(addresses, &recipe.addresses)?;
    let handles = recipe.given_types().iter().map(|ty| call.type_handle(ty));
    call.write_array(types, &handles.collect::<Result<Vec<_>>>()?)
}
