//! Communicators whose ranks have neighbours, and the collectives among those.

mod cartesian;
mod graph;

use std::ops::Deref;

pub use self::cartesian::{Cartesian, Dimension, Shift, balanced_dimensions};
pub use self::graph::Graph;
use crate::collective::Blocks;
use crate::element::{count, start, start_mut, zeroed};
use crate::error::{check, expect_length};
use crate::layout::datatype;
use crate::{Communicator, Element, Lent, Request, Result, Scope, sys};

/// A communicator in which each rank hears from its sources, and speaks to its destinations.
///
/// A [`Cartesian`] and a [`Graph`] are both one. Every rank must make the same collective calls in
/// the same order. They have a block for each neighbour, end to end in the neighbours' order.
#[derive(Debug)]
pub struct Neighbourhood<'parent> {
    comm: Communicator<'parent>,
    sources: usize,
    destinations: usize,
}

impl<'parent> Deref for Neighbourhood<'parent> {
    type Target = Communicator<'parent>;

    fn deref(&self) -> &Self::Target {
        &self.comm
    }
}

impl Neighbourhood<'_> {
    /// Sends `data` to every destination, and lays each source's end to end in `result`.
    pub fn neighbour_all_gather<T: Element>(&self, data: &[T], result: &mut [T]) -> Result<()> {
        let (count, kind) = (self.whole_block(data, result)?, datatype::<T>()?);
        let (data, result) = (start(data), start_mut(result));
        // SAFETY: `data` has `count` elements, and `result` as many per source.
        check(unsafe {
            sys::MPI_Neighbor_allgather(data, count, kind, result, count, kind, self.handle)
        })
    }

    /// Cuts `data` into equal blocks, one for each destination, and fills `result` with one from each
    /// source.
    pub fn neighbour_all_to_all<T: Element>(&self, data: &[T], result: &mut [T]) -> Result<()> {
        let (count, kind) = (self.equal_block(data, result)?, datatype::<T>()?);
        let (data, result) = (start(data), start_mut(result));
        // SAFETY: `data` has `count` elements per destination, and `result` per source.
        check(unsafe {
            sys::MPI_Neighbor_alltoall(data, count, kind, result, count, kind, self.handle)
        })
    }

    /// Sends `data` to every destination, and gives each source's, of whatever length.
    pub fn neighbour_all_gather_varying<T: Element>(&self, data: &[T]) -> Result<Vec<Vec<T>>> {
        let mut lengths = vec![0; self.sources];
        self.neighbour_all_gather(&[data.len()], &mut lengths)?;
        let (blocks, kind) = (Blocks::new(&lengths)?, datatype::<T>()?);
        let mut joined = vec![zeroed(); blocks.total];
        let (counts, offsets) = (blocks.counts.as_ptr(), blocks.offsets.as_ptr());
        let (count, data, result) = (count(data)?, start(data), start_mut(&mut joined));
        // SAFETY: `blocks` has one entry per source, and describes `joined`.
        check(unsafe {
            sys::MPI_Neighbor_allgatherv(
                data,
                count,
                kind,
                result,
                counts,
                offsets,
                kind,
                self.handle,
            )
        })?;
        Ok(blocks.cut(&joined))
    }

    /// Cuts `data` into blocks of `lengths`, one for each destination. Gives the blocks from the
    /// sources, end to end, and their lengths.
    pub fn neighbour_all_to_all_varying<T: Element>(
        &self,
        data: &[T],
        lengths: &[usize],
    ) -> Result<(Vec<T>, Vec<usize>)> {
        expect_length("lengths", lengths, self.destinations)?;
        let outgoing = Blocks::new(lengths)?;
        expect_length("data", data, outgoing.total)?;
        let mut incoming = vec![0; self.sources];
        self.neighbour_all_to_all(lengths, &mut incoming)?;
        // SAFETY: `outgoing` describes `data` with an entry per destination; `incoming` has one per
        // source.
        let joined =
            unsafe { self.exchange(sys::MPI_Neighbor_alltoallv, data, &outgoing, &incoming) };
        Ok((joined?, incoming))
    }

    /// The length of `data`, once `result` is known to have as much for each source.
    fn whole_block<T>(&self, data: &[T], result: &[T]) -> Result<i32> {
        expect_length("result", result, data.len().saturating_mul(self.sources))?;
        count(data)
    }

    /// The length of the blocks that both are made of.
    fn equal_block<T>(&self, data: &[T], result: &[T]) -> Result<i32> {
        let block = match self.destinations {
            0 => &result[..result.len().checked_div(self.sources).unwrap_or(0)],
            blocks => &data[..data.len() / blocks],
        };
        expect_length("data", data, block.len() * self.destinations)?;
        self.whole_block(block, result)
    }
}

impl<'env> Scope<'env> {
    /// Starts a [`Neighbourhood::neighbour_all_gather`].
    pub fn neighbour_all_gather<T: Element>(
        &self,
        comm: &'env Neighbourhood<'_>,
        data: &'env [T],
        result: &'env mut [T],
    ) -> Result<Request<'_, Lent<'env, T>>> {
        let (count, kind) = (comm.whole_block(data, result)?, datatype::<T>()?);
        let result = Lent::new(result);
        let (data, into) = (start(data), result.start);
        // SAFETY: as when it blocks; and both stay borrowed until the request or the scope has waited.
        self.start(result, |request| unsafe {
            sys::MPI_Ineighbor_allgather(data, count, kind, into, count, kind, comm.handle, request)
        })
    }

    /// Starts a [`Neighbourhood::neighbour_all_to_all`].
    pub fn neighbour_all_to_all<T: Element>(
        &self,
        comm: &'env Neighbourhood<'_>,
        data: &'env [T],
        result: &'env mut [T],
    ) -> Result<Request<'_, Lent<'env, T>>> {
        let (count, kind) = (comm.equal_block(data, result)?, datatype::<T>()?);
        let result = Lent::new(result);
        let (data, into) = (start(data), result.start);
        // SAFETY: as when it blocks; and both stay borrowed until the request or the scope has waited.
        self.start(result, |request| unsafe {
            sys::MPI_Ineighbor_alltoall(data, count, kind, into, count, kind, comm.handle, request)
        })
    }
}

fn to_ranks(numbers: Vec<i32>) -> Vec<usize> {
    numbers.into_iter().map(|it| it as usize).collect()
}
