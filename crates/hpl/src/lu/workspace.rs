//! A rank's memory: how much a problem takes, allocating it, and filling it with the matrix.

use std::ops::Range;

use gangway_blas::device::{Array, Device, Mirror, Ticket, Tile, Work};
use gangway_mpi::{Buffer, Request};
use gangway_wire::hpl::Problem;

use super::{Solver, panel};
use crate::Result;
use crate::generator::Generator;
use crate::grid::Axis;

/// One rank's share of a problem.
#[derive(Clone, Copy)]
pub(super) struct Dimensions {
    pub size: usize,
    pub rows: Axis,
    pub columns: Axis,
    /// The look-ahead, which cannot usefully pass the number of panels.
    pub depth: usize,
}

impl Dimensions {
    pub fn new(problem: &Problem, rows: Axis, columns: Axis) -> Self {
        let size = problem.size as usize;
        Self {
            size,
            rows,
            columns,
            depth: (problem.variant.depth as usize).min(size.div_ceil(rows.block)),
        }
    }

    fn height(&self) -> usize {
        self.rows.local(self.size)
    }

    /// With `b`, if it is here.
    pub fn width(&self) -> usize {
        self.columns.local(self.size + 1)
    }

    pub fn widest_panel(&self) -> usize {
        self.columns.block.min(self.size)
    }

    /// Before and after the factorisation, a slot carries rows of the matrix, and `x`.
    fn slot_len(&self) -> usize {
        let panel = self.widest_panel();
        panel::len(self.height(), panel).max(self.width() + panel * (panel + 1))
    }

    /// For the rows of `U` that a panel makes, where they must be collected from several ranks.
    fn pivot_rows_len(&self) -> usize {
        match self.rows.owners {
            1 => 0,
            _ => self.widest_panel() * padded(self.width()),
        }
    }
}

/// An odd number of cache lines, so that the rows of a tile do not compete for the same cache sets.
pub(crate) fn padded(len: usize) -> usize {
    (len.div_ceil(8) | 1) * 8
}

/// The bytes that the rank with the largest share needs for the LU, without its libraries' own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// On the device, which may be the host.
    pub device: u64,
    /// What the host needs if the device is not the host.
    pub pinned: u64,
}

impl Footprint {
    /// `problem` must be within the limits that [`gangway_wire::hpl`] sets.
    pub fn of(problem: &Problem) -> Self {
        let first = |owners: u32| Axis::new(problem.block as usize, owners as usize, 0);
        let share = Dimensions::new(problem, first(problem.shape.p), first(problem.shape.q));
        let slots = (share.depth + 1).saturating_mul(share.slot_len());
        let mirrors = slots.saturating_add(2 * share.pivot_rows_len());
        let arrays = share.height() * padded(share.width()) + share.pivot_rows_len();
        let bytes = |len: usize| len.saturating_mul(size_of::<f64>()) as u64;
        Self {
            device: bytes(arrays.saturating_add(mirrors)),
            pinned: bytes(mirrors),
        }
    }
}

/// Room for one panel, and who may still be using the last.
pub(super) struct Slot {
    pub memory: Mirror,
    pub sending: Option<Request>,
    pub last_use: Option<Ticket>,
}

pub(super) struct Workspace {
    pub matrix: Tile,
    pub slots: Vec<Slot>,
    /// The pivot rows in their final order.
    pub pivot_rows: Array,
    /// The pivot rows as they travel, grouped by the rank that had them.
    pub rising: Mirror,
    /// The rows that make way for them, grouped by the rank that gets them.
    pub sinking: Mirror,
}

impl Workspace {
    pub fn allocate(device: &mut dyn Device, share: &Dimensions) -> Result<Self> {
        let (height, width) = (share.height(), share.width());
        let matrix = device.allocate(height * padded(width))?;
        let slot = |_| {
            Ok(Slot {
                memory: device.allocate_mirror(share.slot_len())?,
                sending: None,
                last_use: None,
            })
        };
        Ok(Self {
            matrix: matrix.tile(0, height, width, padded(width)),
            slots: (0..=share.depth).map(slot).collect::<Result<_>>()?,
            pivot_rows: device.allocate(share.pivot_rows_len())?,
            rising: device.allocate_mirror(share.pivot_rows_len())?,
            sinking: device.allocate_mirror(share.pivot_rows_len())?,
        })
    }
}

/// Part of a mirror's host side.
///
/// # Safety
/// While the slice is used, no transfer, work or message may touch that part.
pub(super) unsafe fn on_host<'a>(mirror: Mirror, range: Range<usize>) -> &'a mut [f64] {
    // SAFETY: `start` keeps the range inside the mirror, and the caller has it to itself.
    unsafe { std::slice::from_raw_parts_mut(start(mirror, &range), range.len()) }
}

/// Part of a mirror's host side, to be sent or received.
///
/// # Safety
/// Until the messages are done, nothing else may write that part, or read what is received into it.
pub(super) unsafe fn message(mirror: Mirror, range: Range<usize>) -> Buffer {
    // SAFETY: as above.
    unsafe { Buffer::from_raw(start(mirror, &range).cast(), range.len() * size_of::<f64>()) }
}

pub(super) fn start(mirror: Mirror, range: &Range<usize>) -> *mut f64 {
    assert!(range.start <= range.end && range.end <= mirror.host.len());
    mirror.host.cast::<f64>().as_ptr().wrapping_add(range.start)
}

impl Solver<'_> {
    /// Fills the matrix, as many rows at a time as a slot holds.
    pub(super) fn generate(&mut self) -> Result<()> {
        let (share, staging) = (self.dimensions, self.space.slots[0].memory);
        let (height, width) = self.space.matrix.shape();
        let generator = Generator::new(share.size, share.columns);
        let Some(batch) = staging.host.len().checked_div(width) else {
            return Ok(());
        };
        for first in (0..height).step_by(batch) {
            let count = batch.min(height - first);
            // SAFETY: the device has finished with the last batch.
            let entries = unsafe { on_host(staging, 0..count * width) };
            let each = count.div_ceil(self.engine.team.threads());
            let parts = entries
                .chunks_mut(each * width)
                .zip((first..).step_by(each));
            self.engine.team.each(parts, |(entries, first)| {
                for (row, local) in entries.chunks_mut(width).zip(first..) {
                    generator.fill_row(share.rows.global(local), row);
                }
            });
            // SAFETY: the host waits below before it writes again.
            unsafe { self.engine.device.upload(staging, 0..count * width) }?;
            self.submit(Work::Copy {
                from: staging.array.tile(0, count, width, width),
                to: self.space.matrix.rows(first..first + count),
            })?;
            let copied = self.engine.device.fence()?;
            self.engine.device.wait(copied)?;
        }
        Ok(())
    }
}
