//! Blocking collectives.

use gangway_mpi::{Buffer, Builtin, BuiltinOnly, Comm, Datatype, Element, Reduction, Scalar};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;

pub(crate) const REAL: Element = Element::Scalar(Scalar::F64);

/// Waits for an operation that was begun on `comm`.
pub(crate) fn finish<T>(
    comm: &Comm,
    operation: impl Future<Output = gangway_mpi::Result<T>>,
) -> Result<T> {
    Ok(comm.port().block_on(&mut BuiltinOnly, operation)??)
}

/// Combines the members' `values`, place by place, and gives every member the result.
pub(crate) fn combine(comm: &Comm, op: Builtin, values: &[f64]) -> Result<Vec<f64>> {
    let reduction = Reduction::builtin(op, &Datatype::of(REAL))?;
    let values = Buffer::copy_of(values)?;
    finish(comm, comm.allreduce(&values, &values, &reduction))?;
    Ok(values.to_vec())
}

/// Replaces every member's `values` with those of `root`.
pub(crate) fn broadcast(comm: &Comm, root: usize, values: &mut [f64]) -> Result<()> {
    let buffer = Buffer::copy_of(values)?;
    finish(comm, comm.broadcast(&buffer, root))?;
    values.copy_from_slice(&buffer.to_vec());
    Ok(())
}

/// Gives every member the values of all, in order of rank.
pub(crate) fn collect<T: Serialize + DeserializeOwned>(comm: &Comm, mine: &T) -> Result<Vec<T>> {
    let mine = postcard::to_stdvec(mine)?;
    let longest = combine(comm, Builtin::Max, &[mine.len() as f64])?[0] as usize;
    let blocks = Buffer::zeroed(longest * comm.size())?.blocks(comm.size());
    finish(
        comm,
        comm.allgather(Some(&Buffer::copy_of(&mine)?), &blocks),
    )?;
    let decode = |block: &Buffer| Ok(postcard::from_bytes(&block.to_vec())?);
    blocks.iter().map(decode).collect()
}
