//! Blocking collectives among the ranks of one node, which send no messages.
//!
//! Short data is pinned up on the communicator's board. For longer data the ranks pin up its address,
//! work on each other's memory, and meet again. Each function says whether it did the work. If not,
//! it has not on any rank, and they go on to do it by messages.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::reduce::Cube;
use crate::local::board::{NOTICE_BYTES, Notice};
use crate::reduce::Kernel;
use crate::{Buffer, Comm, Reduction, Upcalls};

/// A reduction goes through the fastest cache in chunks of this size.
const CHUNK: usize = 4 << 10;
/// Ranks share a reduction out in lots of this many items, so that they seldom share a cache line.
const LOT: usize = 128;

#[derive(Clone, Copy)]
enum Kind {
    /// This rank's buffers are scattered.
    Unfit,
    Barrier,
    Allreduce,
    Alltoall,
}

/// What a rank brings to a collective: `len` bytes to read, and room for as many.
#[derive(Clone, Copy)]
struct Offer {
    subject: u64,
    is_fit: bool,
    len: usize,
    from: *const u8,
    to: *mut u8,
}

impl Offer {
    #[inline]
    fn new(seal: u64, kind: Kind, from: Option<&Buffer>, to: &Buffer) -> Self {
        let from = from.filter(|from| from.len() == to.len());
        let (kind, len, (from, to)) = match from.and_then(Buffer::as_run).zip(to.as_run()) {
            Some(runs) => (kind, to.len(), runs),
            None => (Kind::Unfit, 0, (ptr::dangling_mut(), ptr::dangling_mut())),
        };
        Self {
            subject: ((len as u64) << 8 | kind as u64) ^ seal,
            is_fit: !matches!(kind, Kind::Unfit),
            len,
            from,
            to,
        }
    }

    #[inline]
    fn is_short(self) -> bool {
        self.len <= NOTICE_BYTES
    }

    #[inline]
    fn pin_up(self, notice: &mut Notice) {
        notice.subject = self.subject;
        let bytes = notice.bytes.as_mut_ptr();
        // SAFETY: the notice has room for either, and the buffer's maker vouched for its run.
        unsafe {
            match self.is_short() {
                true => crate::buffer::copy(self.from, bytes, self.len),
                false => (bytes.cast::<[*const u8; 2]>()).write_unaligned([self.from, self.to]),
            }
        }
    }

    /// Where the data is of a rank whose subject is the same.
    #[inline]
    fn source(self, notice: &Notice) -> *const u8 {
        match self.is_short() {
            true => notice.bytes.as_ptr(),
            false => addresses(notice)[0],
        }
    }
}

#[inline]
fn addresses(notice: &Notice) -> [*mut u8; 2] {
    // SAFETY: the bytes are there, and any bits are a raw pointer.
    unsafe { (notice.bytes.as_ptr().cast::<[*mut u8; 2]>()).read_unaligned() }
}

fn pin_up_barrier(notice: &mut Notice) {
    notice.subject = Kind::Barrier as u64;
}

impl Comm {
    #[inline]
    pub fn barrier_directly<U: Upcalls>(&self, upcalls: &mut U) -> Result<bool, U::Error> {
        let Some(mut sitting) = self.sit() else {
            return Ok(false);
        };
        let subject = Kind::Barrier as u64 ^ self.seal();
        let notices = sitting.step(upcalls, |notice| notice.subject = subject)?;
        Ok(notices.are_all_about(subject))
    }

    /// Gives the same bits as [`Self::allreduce`].
    #[inline]
    pub fn allreduce_directly<U: Upcalls>(
        &self,
        upcalls: &mut U,
        mine: &Buffer,
        result: &Buffer,
        op: &Reduction,
    ) -> Result<bool, U::Error> {
        let (Some(kernel), Some(mut sitting)) = (op.kernel(), self.sit()) else {
            return Ok(false);
        };
        let offer = Offer::new(self.seal(), Kind::Allreduce, Some(mine), result);
        let notices = sitting.step(upcalls, |notice| offer.pin_up(notice))?;
        if !offer.is_fit || !notices.are_all_about(offer.subject) {
            return Ok(false);
        }
        let (size, item) = (self.size(), op.item());
        let fold = |bytes: Range<usize>| Fold {
            cube: Cube::new(size),
            kernel,
            len: bytes.len(),
            source: move |rank| offer.source(notices.of(rank)).wrapping_add(bytes.start),
        };
        if offer.is_short() {
            // SAFETY: every notice holds `len` bytes, and the result has room for them.
            unsafe { fold(0..offer.len).all(offer.to) };
            return Ok(true);
        }
        let lots = offer.len.div_ceil(LOT * item);
        let [start, end] = [self.rank(), self.rank() + 1]
            .map(|rank| (lots * rank / size * LOT * item).min(offer.len));
        let (mut sum, step) = (MaybeUninit::<[u8; CHUNK]>::uninit(), CHUNK / item * item);
        for at in (start..end).step_by(step) {
            let (len, sum) = (step.min(end - at), sum.as_mut_ptr().cast());
            // SAFETY: every rank's two runs have `offer.len` bytes, and it waits for the next step.
            unsafe {
                fold(at..at + len).all(sum);
                for rank in 0..size {
                    ptr::copy(sum, addresses(notices.of(rank))[1].add(at), len);
                }
            }
        }
        sitting.step(upcalls, pin_up_barrier).map(|_| true)
    }

    #[inline]
    pub fn alltoall_directly<U: Upcalls>(
        &self,
        upcalls: &mut U,
        outgoing: Option<&Buffer>,
        incoming: &Buffer,
    ) -> Result<bool, U::Error> {
        let Some(mut sitting) = self.sit() else {
            return Ok(false);
        };
        let offer = Offer::new(self.seal(), Kind::Alltoall, outgoing, incoming);
        let notices = sitting.step(upcalls, |notice| offer.pin_up(notice))?;
        if !offer.is_fit || !notices.are_all_about(offer.subject) {
            return Ok(false);
        }
        let (rank, size) = (self.rank(), self.size());
        let block = offer.len / size;
        // Each starts at a different peer.
        for peer in (rank..size).chain(0..rank) {
            if peer != rank {
                (self.port().gauge()).count_to(self.group().world_rank(peer), block);
            }
            // SAFETY: every source has `size` blocks, and stays until the next step.
            unsafe {
                let from = offer.source(notices.of(peer)).add(rank * block);
                crate::buffer::copy(from, offer.to.add(peer * block), block);
            }
        }
        if !offer.is_short() {
            sitting.step(upcalls, pin_up_barrier)?;
        }
        Ok(true)
    }
}

/// Combines `len` bytes of every rank's, grouped as the ranks would group them by messages.
struct Fold<Source> {
    cube: Cube,
    kernel: Kernel,
    len: usize,
    source: Source,
}

impl<Source: Fn(usize) -> *const u8> Fold<Source> {
    /// # Safety
    /// There must be two ranks or more. `len` must be at most [`CHUNK`], and `out` and every source
    /// must have that many bytes.
    #[inline]
    unsafe fn all(&self, out: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe { self.corners(0, self.cube.corners, out) };
    }

    /// Gives where the result is: at `out`, unless it is one rank's data as it lies.
    ///
    /// # Safety
    /// As for [`Self::all`].
    unsafe fn corners(&self, first: usize, count: usize, out: *mut u8) -> *const u8 {
        let (rank, half) = (self.cube.rank(first), count / 2);
        let mut spare = MaybeUninit::<[u8; CHUNK]>::uninit();
        // SAFETY: the caller's promise, and `spare` is as long as any `out`.
        unsafe {
            let (left, right) = match count {
                1 if !self.cube.is_paired(rank) => return (self.source)(rank),
                1 => ((self.source)(rank), (self.source)(rank + 1)),
                2 if !self.cube.is_paired(rank) => ((self.source)(rank), (self.source)(rank + 1)),
                _ => (
                    self.corners(first, half, out),
                    self.corners(first + half, half, spare.as_mut_ptr().cast()),
                ),
            };
            (self.kernel)(left, right, out, self.len);
        }
        out
    }
}
