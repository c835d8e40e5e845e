//! Collectives that move data.

use crate::element::{count, start, start_mut, zeroed};
use crate::error::{check, expect_length, to_int};
use crate::layout::datatype;
use crate::{Communicator, Element, Result, sys};

/// One block for each rank or neighbour, end to end in a slice.
pub(crate) struct Blocks {
    pub(crate) counts: Vec<i32>,
    pub(crate) offsets: Vec<i32>,
    pub(crate) total: usize,
}

impl Blocks {
    pub(crate) fn new(lengths: &[usize]) -> Result<Self> {
        let mut blocks = Self {
            counts: Vec::new(),
            offsets: Vec::new(),
            total: 0,
        };
        for &length in lengths {
            let end = to_int("count", (blocks.total as u64).saturating_add(length as u64))?;
            blocks.offsets.push(blocks.total as i32);
            blocks.counts.push(length as i32);
            blocks.total = end as usize;
        }
        Ok(blocks)
    }

    pub(crate) fn cut<T: Element>(&self, joined: &[T]) -> Vec<Vec<T>> {
        let blocks = self.offsets.iter().zip(&self.counts);
        blocks
            .map(|(&offset, &count)| joined[offset as usize..][..count as usize].to_vec())
            .collect()
    }
}

/// Collectives. Every rank of the communicator must make the same calls in the same order.
///
/// Those that end in `_varying` take blocks of any length, and exchange the lengths first.
impl Communicator<'_> {
    /// Waits until every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        // SAFETY: takes no pointers.
        check(unsafe { sys::MPI_Barrier(self.handle) })
    }

    /// Copies `root`'s buffer into every other rank's, which must be as long.
    pub fn broadcast<T: Element>(&self, buffer: &mut [T], root: usize) -> Result<()> {
        let (count, root) = (count(buffer)?, self.peer(root)?);
        let kind = datatype::<T>()?;
        // SAFETY: uses `count` elements of `buffer`, only until it returns.
        check(unsafe { sys::MPI_Bcast(start_mut(buffer), count, kind, root, self.handle) })
    }

    /// Lays every rank's `data` end to end in `root`'s `result`. Other ranks' `result` is unused.
    pub fn gather<T: Element>(&self, data: &[T], result: &mut [T], root: usize) -> Result<()> {
        if self.rank() == root {
            self.expect_block_each("result", result, data.len())?;
        }
        let (count, root) = (count(data)?, self.peer(root)?);
        let (data, result) = (start(data), start_mut(result));
        let kind = datatype::<T>()?;
        // SAFETY: `result` is written only at the root, where it has `count` elements per rank.
        check(unsafe { sys::MPI_Gather(data, count, kind, result, count, kind, root, self.handle) })
    }

    /// Lays every rank's `data` end to end in every rank's `result`.
    pub fn all_gather<T: Element>(&self, data: &[T], result: &mut [T]) -> Result<()> {
        self.expect_block_each("result", result, data.len())?;
        let (count, data, result) = (count(data)?, start(data), start_mut(result));
        let kind = datatype::<T>()?;
        // SAFETY: `result` has `count` elements per rank.
        check(unsafe { sys::MPI_Allgather(data, count, kind, result, count, kind, self.handle) })
    }

    /// Deals `root`'s `data` out in equal blocks, one to each rank's `result`. Other ranks' `data`
    /// is unused.
    pub fn scatter<T: Element>(&self, data: &[T], result: &mut [T], root: usize) -> Result<()> {
        if self.rank() == root {
            self.expect_block_each("data", data, result.len())?;
        }
        let (count, root) = (count(result)?, self.peer(root)?);
        let (data, result) = (start(data), start_mut(result));
        let kind = datatype::<T>()?;
        // SAFETY: `data` is read only at the root, where it has `count` elements per rank.
        check(unsafe {
            sys::MPI_Scatter(data, count, kind, result, count, kind, root, self.handle)
        })
    }

    /// Cuts `data` into equal blocks and sends block `r` to rank `r`. The block from rank `r`
    /// becomes block `r` of `result`.
    pub fn all_to_all<T: Element>(&self, data: &[T], result: &mut [T]) -> Result<()> {
        let block = data.len().div_ceil(self.size());
        self.expect_block_each("data", data, block)?;
        self.expect_block_each("result", result, block)?;
        let (count, data, result) = (count(&data[..block])?, start(data), start_mut(result));
        let kind = datatype::<T>()?;
        // SAFETY: both have `count` elements per rank.
        check(unsafe { sys::MPI_Alltoall(data, count, kind, result, count, kind, self.handle) })
    }

    /// Gives `root` every rank's `data`, in order of rank, and the others `None`.
    pub fn gather_varying<T: Element>(
        &self,
        data: &[T],
        root: usize,
    ) -> Result<Option<Vec<Vec<T>>>> {
        let is_root = self.rank() == root;
        let mut lengths = vec![0; self.size()];
        self.gather(&[data.len()], &mut lengths, root)?;
        let blocks = Blocks::new(&lengths)?;
        let mut joined = vec![zeroed(); blocks.total];
        let (count, root) = (count(data)?, self.peer(root)?);
        let (counts, offsets) = (blocks.counts.as_ptr(), blocks.offsets.as_ptr());
        let (data, result) = (start(data), start_mut(&mut joined));
        let kind = datatype::<T>()?;
        // SAFETY: `blocks` has one entry per rank, and describes `joined`.
        check(unsafe {
            sys::MPI_Gatherv(
                data,
                count,
                kind,
                result,
                counts,
                offsets,
                kind,
                root,
                self.handle,
            )
        })?;
        Ok(is_root.then(|| blocks.cut(&joined)))
    }

    /// Gives every rank every rank's `data`, in order of rank.
    pub fn all_gather_varying<T: Element>(&self, data: &[T]) -> Result<Vec<Vec<T>>> {
        let mut lengths = vec![0; self.size()];
        self.all_gather(&[data.len()], &mut lengths)?;
        let blocks = Blocks::new(&lengths)?;
        let mut joined = vec![zeroed(); blocks.total];
        let (counts, offsets) = (blocks.counts.as_ptr(), blocks.offsets.as_ptr());
        let (count, data, result) = (count(data)?, start(data), start_mut(&mut joined));
        let kind = datatype::<T>()?;
        // SAFETY: `blocks` has one entry per rank, and describes `joined`.
        check(unsafe {
            sys::MPI_Allgatherv(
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

    /// Cuts `root`'s `data` into blocks of `lengths`, and gives block `r` to rank `r`. Other
    /// ranks' `data` and `lengths` are unused.
    pub fn scatter_varying<T: Element>(
        &self,
        data: &[T],
        lengths: &[usize],
        root: usize,
    ) -> Result<Vec<T>> {
        let blocks = match self.rank() == root {
            true => self.blocks_of(data, lengths)?,
            false => Blocks::new(&vec![0; self.size()])?,
        };
        let mut count = [0];
        self.scatter(&blocks.counts, &mut count, root)?;
        let mut block = vec![zeroed(); count[0] as usize];
        let (counts, offsets) = (blocks.counts.as_ptr(), blocks.offsets.as_ptr());
        let (data, result) = (start(data), start_mut(&mut block));
        let root = self.peer(root)?;
        let kind = datatype::<T>()?;
        // SAFETY: at the root `blocks` describes `data`, and `block` has `count` elements.
        check(unsafe {
            sys::MPI_Scatterv(
                data,
                counts,
                offsets,
                kind,
                result,
                count[0],
                kind,
                root,
                self.handle,
            )
        })?;
        Ok(block)
    }

    /// Cuts `data` into blocks of `lengths` and sends block `r` to rank `r`. Gives the blocks that
    /// arrived, end to end in order of rank, and their lengths.
    pub fn all_to_all_varying<T: Element>(
        &self,
        data: &[T],
        lengths: &[usize],
    ) -> Result<(Vec<T>, Vec<usize>)> {
        let outgoing = self.blocks_of(data, lengths)?;
        let mut incoming_lengths = vec![0; self.size()];
        self.all_to_all(lengths, &mut incoming_lengths)?;
        // SAFETY: each has one entry per rank, and `outgoing` describes `data`.
        let joined =
            unsafe { self.exchange(sys::MPI_Alltoallv, data, &outgoing, &incoming_lengths) };
        Ok((joined?, incoming_lengths))
    }

    /// Sends `data` as `outgoing`, and gives the blocks of `lengths` that arrive.
    ///
    /// # Safety
    /// `outgoing` must describe `data`, and both lists must be as long as `function` takes them to be.
    pub(crate) unsafe fn exchange<T: Element>(
        &self,
        function: sys::Alltoallv,
        data: &[T],
        outgoing: &Blocks,
        lengths: &[usize],
    ) -> Result<Vec<T>> {
        let (incoming, kind) = (Blocks::new(lengths)?, datatype::<T>()?);
        let mut joined = vec![zeroed(); incoming.total];
        // SAFETY: the caller's promise; and `incoming` describes `joined`.
        check(unsafe {
            function(
                start(data),
                outgoing.counts.as_ptr(),
                outgoing.offsets.as_ptr(),
                kind,
                start_mut(&mut joined),
                incoming.counts.as_ptr(),
                incoming.offsets.as_ptr(),
                kind,
                self.handle,
            )
        })?;
        Ok(joined)
    }

    pub(crate) fn expect_block_each<T>(
        &self,
        argument: &'static str,
        slice: &[T],
        block: usize,
    ) -> Result<()> {
        expect_length(argument, slice, block.saturating_mul(self.size()))
    }

    /// Checks that `lengths` cuts all of `data` into one block for each rank.
    pub(crate) fn blocks_of<T>(&self, data: &[T], lengths: &[usize]) -> Result<Blocks> {
        expect_length("lengths", lengths, self.size())?;
        let blocks = Blocks::new(lengths)?;
        expect_length("data", data, blocks.total)?;
        Ok(blocks)
    }
}
