//! The constructors, which read their arguments into a recipe. Where one has `BYTES`, its
//! displacements count bytes instead of items.

use gangway_abi::constants::*;

use super::{Derived, Type};
use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Result, natural};

impl Call<'_> {
    fn new_type(
        &self,
        combiner: i32,
        integers: Vec<i32>,
        addresses: Vec<i32>,
        types: &[i32],
    ) -> Result<i32> {
        let types = types.iter().map(|&handle| self.type_of(handle));
        self.rank.datatypes.insert(Derived {
            ty: Type::new(combiner, integers, addresses, types.collect::<Result<_>>()?)?,
            committed: false,
        })
    }

    /// `heading`, and then arrays of `len` integers.
    fn columns(&self, heading: &[i32], len: i32, arrays: &[Pointer]) -> Result<Vec<i32>> {
        let mut integers = heading.to_vec();
        for &at in arrays {
            integers.append(&mut self.read_array(at, natural(len)?)?);
        }
        Ok(integers)
    }

    /// Of the two `combiners`, the second is for displacements in bytes, which are addresses.
    fn new_displaced<const BYTES: bool>(
        &self,
        combiners: [i32; 2],
        mut integers: Vec<i32>,
        mut displacements: Vec<i32>,
        old: i32,
    ) -> Result<i32> {
        if !BYTES {
            integers.append(&mut displacements);
        }
        self.new_type(
            combiners[usize::from(BYTES)],
            integers,
            displacements,
            &[old],
        )
    }
}

pub(in crate::mpi) fn contiguous(call: &mut Call, count: i32, old: i32, new: Pointer) -> Result {
    call.write(
        new,
        call.new_type(MPI_COMBINER_CONTIGUOUS, vec![count], vec![], &[old])?,
    )
}

pub(in crate::mpi) fn vector<const BYTES: bool>(
    call: &mut Call,
    blocks: i32,
    count: i32,
    stride: i32,
    old: i32,
    new: Pointer,
) -> Result {
    let combiners = [MPI_COMBINER_VECTOR, MPI_COMBINER_HVECTOR];
    let handle = call.new_displaced::<BYTES>(combiners, vec![blocks, count], vec![stride], old)?;
    call.write(new, handle)
}

pub(in crate::mpi) fn indexed<const BYTES: bool>(
    call: &mut Call,
    blocks: i32,
    counts: Pointer,
    displacements: Pointer,
    old: i32,
    new: Pointer,
) -> Result {
    let combiners = [MPI_COMBINER_INDEXED, MPI_COMBINER_HINDEXED];
    let integers = call.columns(&[blocks], blocks, &[counts])?;
    let displacements = call.read_array(displacements, natural(blocks)?)?;
    let handle = call.new_displaced::<BYTES>(combiners, integers, displacements, old)?;
    call.write(new, handle)
}

pub(in crate::mpi) fn indexed_block<const BYTES: bool>(
    call: &mut Call,
    blocks: i32,
    count: i32,
    displacements: Pointer,
    old: i32,
    new: Pointer,
) -> Result {
    let combiners = [MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK];
    let displacements = call.read_array(displacements, natural(blocks)?)?;
    let handle = call.new_displaced::<BYTES>(combiners, vec![blocks, count], displacements, old)?;
    call.write(new, handle)
}

pub(in crate::mpi) fn structure(
    call: &mut Call,
    fields: i32,
    counts: Pointer,
    displacements: Pointer,
    types: Pointer,
    new: Pointer,
) -> Result {
    let integers = call.columns(&[fields], fields, &[counts])?;
    let displacements = call.read_array(displacements, natural(fields)?)?;
    let types = call.read_array(types, natural(fields)?)?;
    let handle = call.new_type(MPI_COMBINER_STRUCT, integers, displacements, &types)?;
    call.write(new, handle)
}

pub(in crate::mpi) fn subarray(
    call: &mut Call,
    dimensions: i32,
    lens: Pointer,
    part_lens: Pointer,
    starts: Pointer,
    order: i32,
    old: i32,
    new: Pointer,
) -> Result {
    let mut integers = call.columns(&[dimensions], dimensions, &[lens, part_lens, starts])?;
    integers.push(order);
    call.write(
        new,
        call.new_type(MPI_COMBINER_SUBARRAY, integers, vec![], &[old])?,
    )
}

pub(in crate::mpi) fn darray(
    call: &mut Call,
    size: i32,
    rank: i32,
    dimensions: i32,
    lens: Pointer,
    distributions: Pointer,
    arguments: Pointer,
    grid: Pointer,
    order: i32,
    old: i32,
    new: Pointer,
) -> Result {
    let arrays = [lens, distributions, arguments, grid];
    let mut integers = call.columns(&[size, rank, dimensions], dimensions, &arrays)?;
    integers.push(order);
    call.write(
        new,
        call.new_type(MPI_COMBINER_DARRAY, integers, vec![], &[old])?,
    )
}

pub(in crate::mpi) fn resized(
    call: &mut Call,
    old: i32,
    lower_bound: i32,
    extent: i32,
    new: Pointer,
) -> Result {
    let bounds = vec![lower_bound, extent];
    call.write(
        new,
        call.new_type(MPI_COMBINER_RESIZED, vec![], bounds, &[old])?,
    )
}

pub(in crate::mpi) fn dup(call: &mut Call, old: i32, new: Pointer) -> Result {
    call.write(new, MPI_DATATYPE_NULL)?;
    let handle = call.new_type(MPI_COMBINER_DUP, vec![], vec![], &[old])?;
    let committed = call.committed(old).is_ok();
    (call.rank.datatypes).with(handle, |copy| copy.committed = committed)?;
    if let Err(fault) = call.copy_attributes(old, handle) {
        call.rank.datatypes.remove(handle)?;
        return Err(fault);
    }
    call.write(new, handle)
}
