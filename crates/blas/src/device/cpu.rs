//! The processor as a device: work is done at once, by a rank's threads, and nothing is transferred.

use std::ops::Range;
use std::ptr::NonNull;

use faer::{MatMut, MatRef};
use memmap2::{Advice, MmapMut, MmapRaw};

use super::{Array, Device, DeviceError, Mirror, Result, Ticket, Tile, Work};
use crate::{Blas, Team};

/// A thread is worth waking for this many numbers read.
const WORTH_A_THREAD: usize = 1 << 16;

/// A BLAS copies all the rows that it is given. Beyond this, the copy only spills from the cache.
const MOST_ROWS_PACKED: usize = 4096;

pub struct Cpu {
    blas: Blas,
    team: Team,
    arrays: Vec<MmapRaw>,
}

impl Cpu {
    pub fn new(blas: Blas, team: Team) -> Self {
        let arrays = Vec::new();
        Self { blas, team, arrays }
    }

    fn start(&self, tile: Tile) -> *mut f64 {
        let array = self.arrays[tile.array.index].as_mut_ptr();
        array.cast::<f64>().wrapping_add(tile.offset)
    }

    /// # Safety
    /// Nothing may write the tile while the view lasts.
    unsafe fn view(&self, tile: Tile) -> MatRef<'_, f64> {
        let (rows, columns) = tile.shape();
        // SAFETY: a tile lies inside its array.
        unsafe { MatRef::from_raw_parts(self.start(tile), rows, columns, tile.stride as isize, 1) }
    }

    /// # Safety
    /// Nothing else may touch the tile while the view lasts.
    unsafe fn view_mut(&self, tile: Tile) -> MatMut<'_, f64> {
        let (start, (rows, columns)) = (self.start(tile), tile.shape());
        // SAFETY: a tile lies inside its array.
        unsafe { MatMut::from_raw_parts_mut(start, rows, columns, tile.stride as isize, 1) }
    }

    fn row(&self, tile: Tile, row: usize) -> *mut f64 {
        self.start(tile).wrapping_add(row * tile.stride)
    }

    /// Cuts work into independent pieces, one for each thread that it can keep busy.
    fn divide<'a>(&self, work: Work<'a>) -> Vec<Work<'a>> {
        let threads = |numbers: usize| (numbers / WORTH_A_THREAD).clamp(1, self.team.threads());
        let by_rows = |tile: Tile| Team::shares(tile.rows, threads(tile.rows * tile.columns));
        let by_columns =
            |tile: Tile, rows: usize| Team::shares(tile.columns, threads(rows * tile.columns));
        match work {
            Work::SubtractProduct { c, a, b } => {
                // Each thread packs its own rows and columns, so the squarest pieces cost least.
                let threads = threads(c.rows * c.columns * a.rows.div_ceil(32));
                let across = (1..=threads)
                    .filter(|across| threads % across == 0)
                    .min_by_key(|across| c.rows * across / threads + c.columns / across)
                    .unwrap_or(1);
                let piece = |rows: Range<usize>, columns: Range<usize>| Work::SubtractProduct {
                    c: c.rows(rows.clone()).columns(columns.clone()),
                    a: a.columns(rows),
                    b: b.columns(columns),
                };
                Team::shares(c.rows, threads / across)
                    .flat_map(|rows| {
                        Team::shares(c.columns, across).map(move |part| piece(rows.clone(), part))
                    })
                    .collect()
            }
            Work::SolveUnitLower { l_transposed, b } => by_columns(b, b.rows * b.rows.div_ceil(32))
                .map(|part| b.columns(part))
                .map(|b| Work::SolveUnitLower { l_transposed, b })
                .collect(),
            Work::MultiplyVector { y, a, x } => by_rows(a)
                .map(|part| (y.columns(part.clone()), a.rows(part)))
                .map(|(y, a)| Work::MultiplyVector { y, a, x })
                .collect(),
            Work::Copy { from, to } => by_rows(from)
                .map(|part| (from.rows(part.clone()), to.rows(part)))
                .map(|(from, to)| Work::Copy { from, to })
                .collect(),
            Work::Transpose { from, to } => by_rows(from)
                .map(|part| (from.rows(part.clone()), to.columns(part)))
                .map(|(from, to)| Work::Transpose { from, to })
                .collect(),
            Work::CopyRows { from, to, moves } => by_columns(from, moves.len())
                .map(|part| (from.columns(part.clone()), to.columns(part)))
                .map(|(from, to)| Work::CopyRows { from, to, moves })
                .collect(),
            Work::SwapRows { a, swaps } => by_columns(a, swaps.len())
                .map(|part| a.columns(part))
                .map(|a| Work::SwapRows { a, swaps })
                .collect(),
        }
    }

    /// # Safety
    /// As for [`Device::submit`], and the work must have passed its check.
    unsafe fn perform(&self, work: Work) {
        // SAFETY: what the work writes is its alone, and the check keeps every row inside its tile.
        unsafe {
            match work {
                Work::SubtractProduct { c, a, b } => {
                    for rows in Team::shares(c.rows, c.rows.div_ceil(MOST_ROWS_PACKED)) {
                        let a = self.view(a.columns(rows.clone())).transpose();
                        (self.blas).subtract_product(self.view_mut(c.rows(rows)), a, self.view(b));
                    }
                }
                Work::SolveUnitLower { l_transposed, b } => {
                    let l = self.view(l_transposed).transpose();
                    self.blas.solve_unit_lower(l, self.view_mut(b));
                }
                Work::MultiplyVector { y, a, x } => {
                    for row in 0..a.rows {
                        let product = self.view(a).row(row) * self.view(x).row(0).transpose();
                        *self.start(y).add(row) = product;
                    }
                }
                Work::Copy { from, to } => {
                    for row in 0..from.rows {
                        (self.row(to, row)).copy_from(self.row(from, row), from.columns);
                    }
                }
                Work::Transpose { from, to } => self.transpose(from, to),
                Work::CopyRows { from, to, moves } => {
                    for [i, j] in moves.iter().map(|pair| pair.map(|row| row as usize)) {
                        self.row(to, j).copy_from(self.row(from, i), from.columns);
                    }
                }
                Work::SwapRows { a, swaps } => {
                    for [i, j] in swaps.iter().filter(|[i, j]| i != j) {
                        let [first, second] = [i, j].map(|&row| self.row(a, row as usize));
                        std::ptr::swap_nonoverlapping(first, second, a.columns);
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::perform`].
    unsafe fn transpose(&self, from: Tile, to: Tile) {
        // A few rows at a time, so that both sides use whole cache lines.
        const BAND: usize = 16;
        for first in (0..from.rows).step_by(BAND) {
            let (source, height) = (self.row(from, first), BAND.min(from.rows - first));
            let target = self.start(to).wrapping_add(first);
            for column in 0..from.columns {
                for row in 0..height {
                    // SAFETY: both places are inside their tiles, whose shapes are transposes.
                    unsafe {
                        *target.add(column * to.stride + row) =
                            *source.add(row * from.stride + column);
                    }
                }
            }
        }
    }
}

impl Device for Cpu {
    fn description(&self) -> &str {
        self.blas.description()
    }

    fn is_asynchronous(&self) -> bool {
        false
    }

    fn capacity(&self) -> Option<u64> {
        None
    }

    fn allocate(&mut self, len: usize) -> Result<Array> {
        let bytes = len.saturating_mul(size_of::<f64>());
        let memory = MmapMut::map_anon(bytes).map_err(|_| DeviceError::NoMemory {
            place: "the host".into(),
            bytes,
        })?;
        // With small pages, each row of a tile costs a miss in the TLB. A kernel may decline.
        let _ = memory.advise(Advice::HugePage);
        let index = self.arrays.len();
        self.arrays.push(memory.into());
        Ok(Array { index, len })
    }

    fn allocate_mirror(&mut self, len: usize) -> Result<Mirror> {
        let array = self.allocate(len)?;
        // Now, rather than at its first use, which is timed. An old kernel declines.
        let _ = self.arrays[array.index].advise(Advice::PopulateWrite);
        let start = NonNull::new(self.start(array.tile(0, 1, len, len)));
        let host = NonNull::slice_from_raw_parts(start.expect("a mapping is never null"), len);
        Ok(Mirror { array, host })
    }

    fn clear(&mut self) -> Result<()> {
        self.arrays.clear();
        Ok(())
    }

    unsafe fn submit(&mut self, work: Work) -> Result<()> {
        if work.check() {
            // SAFETY: the caller's promise, and the pieces write different numbers.
            let perform = |piece| unsafe { self.perform(piece) };
            self.team.each(self.divide(work), perform);
        }
        Ok(())
    }

    unsafe fn upload(&mut self, _: Mirror, _: Range<usize>) -> Result<()> {
        Ok(())
    }

    unsafe fn download(&mut self, _: Mirror, _: Range<usize>) -> Result<Ticket> {
        self.fence()
    }

    fn fence(&mut self) -> Result<Ticket> {
        Ok(Ticket(0))
    }

    fn wait(&mut self, _: Ticket) -> Result<()> {
        Ok(())
    }
}
