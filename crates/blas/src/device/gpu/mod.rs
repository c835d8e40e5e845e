//! A GPU as a [`Device`], whichever interface drives it: the order of work, transfers and tickets.
//!
//! | Module | Holds |
//! |---|---|
//! | `backend` | what CUDA and OpenCL each provide |
//! | `kernels` | the kernels that both compile |

mod backend;
pub mod kernels;

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::NonNull;

pub use self::backend::{Backend, Lane};
pub use self::kernels::{Kernel, Launch};
use super::{Array, Device, Mirror, Result, Ticket, Tile, Work};

/// With this many tickets not yet due, the host waits before it takes another.
const MOST_PENDING: usize = 1024;

pub struct Gpu<B: Backend> {
    /// The events of the latest tickets. Declared first, so that they are dropped first.
    pending: VecDeque<B::Event>,
    /// The ticket of the first pending event. All before it are due.
    oldest: u64,
    backend: B,
}

impl<B: Backend> Gpu<B> {
    pub fn new(backend: B) -> Self {
        Self {
            pending: VecDeque::new(),
            oldest: 0,
            backend,
        }
    }

    fn issue_ticket(&mut self, lane: Lane) -> Result<Ticket> {
        while let Some(event) = self.pending.front() {
            if self.pending.len() >= MOST_PENDING {
                self.backend.wait(event)?;
            } else if !self.backend.is_done(event)? {
                break;
            }
            self.pending.pop_front();
            self.oldest += 1;
        }
        let ticket = Ticket(self.oldest + self.pending.len() as u64);
        self.pending.push_back(self.backend.record(lane)?);
        Ok(ticket)
    }

    /// Makes later commands of `follower` wait for those of `leader` so far.
    fn order(&mut self, leader: Lane, follower: Lane) -> Result<()> {
        let event = self.backend.record(leader)?;
        self.backend.follow(follower, &event)
    }
}

/// Drivers refuse to allocate nothing.
fn bytes(len: usize) -> usize {
    len.max(1).saturating_mul(size_of::<f64>())
}

/// Both twins of a mirror's range. Panics unless the mirror has that range.
fn twins(mirror: Mirror, range: Range<usize>) -> (*mut f64, Tile) {
    let len = mirror.array.len;
    let host = mirror.host.cast::<f64>().as_ptr().wrapping_add(range.start);
    (host, mirror.array.tile(0, 1, len, len).columns(range))
}

impl<B: Backend> Device for Gpu<B> {
    fn description(&self) -> &str {
        self.backend.description()
    }

    fn is_asynchronous(&self) -> bool {
        true
    }

    fn capacity(&self) -> Option<u64> {
        Some(self.backend.capacity())
    }

    fn allocate(&mut self, len: usize) -> Result<Array> {
        let index = self.backend.allocate(bytes(len))?;
        Ok(Array { index, len })
    }

    fn allocate_mirror(&mut self, len: usize) -> Result<Mirror> {
        let array = self.allocate(len)?;
        let start = self.backend.allocate_pinned(bytes(len))?;
        let host = NonNull::slice_from_raw_parts(start, len);
        Ok(Mirror { array, host })
    }

    fn clear(&mut self) -> Result<()> {
        self.backend.clear()?;
        self.oldest += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }

    unsafe fn submit(&mut self, work: Work) -> Result<()> {
        if !work.check() {
            return Ok(());
        }
        let backend = &mut self.backend;
        // SAFETY: the caller's promise and the check. Each kernel gets the tiles that it declares.
        unsafe {
            match work {
                Work::SubtractProduct { c, a, b } => backend.subtract_product(c, a, b),
                Work::SolveUnitLower { l_transposed, b } => {
                    backend.solve_unit_lower(l_transposed, b)
                }
                Work::MultiplyVector { y, a, x } => {
                    backend.launch(&Launch::new(Kernel::MultiplyVector, &[y, a, x], a.shape()))
                }
                Work::Copy { from, to } => {
                    backend.launch(&Launch::new(Kernel::CopyTile, &[from, to], from.shape()))
                }
                Work::Transpose { from, to } => {
                    backend.launch(&Launch::new(Kernel::Transpose, &[from, to], from.shape()))
                }
                Work::CopyRows { from, to, moves } => {
                    Launch::batches(Kernel::CopyRows, &[from, to], moves)
                        .try_for_each(|batch| backend.launch(&batch))
                }
                Work::SwapRows { a, swaps } => Launch::batches(Kernel::SwapRows, &[a], swaps)
                    .try_for_each(|batch| backend.launch(&batch)),
            }
        }
    }

    unsafe fn upload(&mut self, mirror: Mirror, range: Range<usize>) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let (host, tile) = twins(mirror, range);
        // SAFETY: the caller's promise.
        unsafe { self.backend.upload(host, tile) }?;
        self.order(Lane::Upload, Lane::Work)
    }

    unsafe fn download(&mut self, mirror: Mirror, range: Range<usize>) -> Result<Ticket> {
        self.order(Lane::Work, Lane::Download)?;
        if !range.is_empty() {
            let (host, tile) = twins(mirror, range);
            // SAFETY: the caller's promise.
            unsafe { self.backend.download(tile, host) }?;
        }
        self.issue_ticket(Lane::Download)
    }

    fn fence(&mut self) -> Result<Ticket> {
        // The lane already follows every upload.
        self.issue_ticket(Lane::Work)
    }

    fn wait(&mut self, ticket: Ticket) -> Result<()> {
        match ticket.0.checked_sub(self.oldest) {
            Some(place) => self.backend.wait(&self.pending[place as usize]),
            None => Ok(()),
        }
    }
}
