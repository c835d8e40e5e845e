//! Collectives that combine data.

use std::ptr;

use gangway_abi::constants::MPI_IN_PLACE;

use crate::element::{count, start, start_mut, zeroed};
use crate::error::{check, expect_length};
use crate::layout::datatype;
use crate::op::Op;
use crate::{Communicator, Element, Result, sys};

/// Reductions combine the ranks' slices element by element, with an [`op`](crate::op). Every rank
/// must call them, with slices of the same length.
impl Communicator<'_> {
    /// Combines every rank's `data` into `root`'s `result`. Other ranks' `result` is unused.
    pub fn reduce<T: Element, O: Op<T>>(
        &self,
        data: &[T],
        result: &mut [T],
        op: O,
        root: usize,
    ) -> Result<()> {
        if self.rank() == root {
            expect_length("result", result, data.len())?;
        }
        let (count, root) = (count(data)?, self.peer(root)?);
        let (data, result) = (start(data), start_mut(result));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: `result` is written only at the root, where it has `count` elements.
        check(unsafe { sys::MPI_Reduce(data, result, count, kind, op, root, self.handle) })
    }

    /// Combines every rank's `data` into every rank's `result`.
    pub fn all_reduce<T: Element, O: Op<T>>(
        &self,
        data: &[T],
        result: &mut [T],
        op: O,
    ) -> Result<()> {
        expect_length("result", result, data.len())?;
        let (count, data, result) = (count(data)?, start(data), start_mut(result));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: both have `count` elements.
        check(unsafe { sys::MPI_Allreduce(data, result, count, kind, op, self.handle) })
    }

    /// Replaces every rank's `buffer` with the combination of them all.
    pub fn all_reduce_in_place<T: Element, O: Op<T>>(&self, buffer: &mut [T], op: O) -> Result<()> {
        let in_place = ptr::without_provenance(MPI_IN_PLACE as usize);
        let (count, buffer) = (count(buffer)?, start_mut(buffer));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: `buffer` has `count` elements, and `in_place` is a marker that is never read.
        check(unsafe { sys::MPI_Allreduce(in_place, buffer, count, kind, op, self.handle) })
    }

    /// Combines one number from each rank, and gives every rank the result.
    pub fn all_reduce_one<T: Element>(&self, value: T, op: impl Op<T>) -> Result<T> {
        let mut result = [value];
        self.all_reduce(&[value], &mut result, op)?;
        Ok(result[0])
    }

    /// Combines every rank's `data`, and deals the outcome out in equal blocks, one to each
    /// rank's `result`.
    pub fn reduce_scatter<T: Element, O: Op<T>>(
        &self,
        data: &[T],
        result: &mut [T],
        op: O,
    ) -> Result<()> {
        self.expect_block_each("data", data, result.len())?;
        let (count, data, result) = (count(result)?, start(data), start_mut(result));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: `result` has `count` elements, and `data` as many per rank.
        check(unsafe { sys::MPI_Reduce_scatter_block(data, result, count, kind, op, self.handle) })
    }

    /// Combines every rank's `data`, cuts the outcome into blocks of `lengths`, and gives block
    /// `r` to rank `r`. Every rank must pass the same `lengths`.
    pub fn reduce_scatter_varying<T: Element, O: Op<T>>(
        &self,
        data: &[T],
        lengths: &[usize],
        op: O,
    ) -> Result<Vec<T>> {
        let blocks = self.blocks_of(data, lengths)?;
        let mut block = vec![zeroed(); lengths[self.rank()]];
        let (data, result, counts) = (start(data), start_mut(&mut block), blocks.counts.as_ptr());
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: `blocks` describes `data`, and `block` has this rank's count of elements.
        check(unsafe { sys::MPI_Reduce_scatter(data, result, counts, kind, op, self.handle) })?;
        Ok(block)
    }

    /// Combines the `data` of this rank and of those before it into `result`.
    pub fn scan<T: Element, O: Op<T>>(&self, data: &[T], result: &mut [T], op: O) -> Result<()> {
        expect_length("result", result, data.len())?;
        let (count, data, result) = (count(data)?, start(data), start_mut(result));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: both have `count` elements.
        check(unsafe { sys::MPI_Scan(data, result, count, kind, op, self.handle) })
    }

    /// Combines the `data` of the ranks before this one into `result`. Rank 0 has none, and its
    /// `result` means nothing.
    pub fn exclusive_scan<T: Element, O: Op<T>>(
        &self,
        data: &[T],
        result: &mut [T],
        op: O,
    ) -> Result<()> {
        expect_length("result", result, data.len())?;
        let (count, data, result) = (count(data)?, start(data), start_mut(result));
        let (kind, op) = (datatype::<T>()?, op.handle()?);
        // SAFETY: both have `count` elements.
        check(unsafe { sys::MPI_Exscan(data, result, count, kind, op, self.handle) })
    }
}
