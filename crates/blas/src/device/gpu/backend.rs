//! The little that differs between CUDA and OpenCL.

use std::ptr::NonNull;

use super::{Kernel, Launch};
use crate::device::{Result, Tile};

/// A lane does its commands in order, and independently of the other lanes.
#[derive(Clone, Copy)]
pub enum Lane {
    Work,
    Upload,
    Download,
}

impl Lane {
    /// In the order of their discriminants.
    pub const ALL: [Self; 3] = [Self::Work, Self::Upload, Self::Download];
}

/// Commands start without further prompting, and calls return without waiting for them.
///
/// The unsafe methods ask what [`Device::submit`] asks. Their tiles are not empty, and their
/// shapes agree.
///
/// [`Device::submit`]: crate::device::Device::submit
pub trait Backend {
    /// Must be dropped before its back end.
    type Event;

    fn description(&self) -> &str;

    fn capacity(&self) -> u64;

    /// Gives the new array's index. `bytes` is not zero.
    fn allocate(&mut self, bytes: usize) -> Result<usize>;

    /// `bytes` is not zero.
    fn allocate_pinned(&mut self, bytes: usize) -> Result<NonNull<f64>>;

    /// Waits for every lane, and frees all memory of both kinds.
    fn clear(&mut self) -> Result<()>;

    /// The moment at which the lane's commands so far are done.
    fn record(&mut self, lane: Lane) -> Result<Self::Event>;

    /// Makes the lane's later commands wait for the event.
    fn follow(&mut self, lane: Lane, event: &Self::Event) -> Result<()>;

    fn is_done(&mut self, event: &Self::Event) -> Result<bool>;

    fn wait(&mut self, event: &Self::Event) -> Result<()>;

    /// `to` is one row, and `from` is as long.
    unsafe fn upload(&mut self, from: *const f64, to: Tile) -> Result<()>;

    /// `from` is one row, and `to` is as long.
    unsafe fn download(&mut self, from: Tile, to: *mut f64) -> Result<()>;

    unsafe fn launch(&mut self, launch: &Launch) -> Result<()>;

    /// The most rows and columns of `c` that one product should have.
    fn largest_product(c: Tile) -> (usize, usize);

    /// `c -= aᵀ · b`, where `c` is no larger than [`Self::largest_product`].
    unsafe fn subtract_small_product(&mut self, c: Tile, a: Tile, b: Tile) -> Result<()>;

    unsafe fn subtract_product(&mut self, c: Tile, a: Tile, b: Tile) -> Result<()> {
        // Nearly equal pieces, since a sliver would be slow, with sides that suit a BLAS's own tiles.
        let cut = |len: usize, most: usize| {
            let step = len
                .div_ceil(len.div_ceil(most))
                .next_multiple_of(128)
                .min(most);
            (0..len)
                .step_by(step)
                .map(move |start| start..len.min(start + step))
        };
        let (most_rows, most_columns) = Self::largest_product(c);
        for rows in cut(c.rows, most_rows) {
            for columns in cut(c.columns, most_columns) {
                let piece = c.rows(rows.clone()).columns(columns.clone());
                let (a, b) = (a.columns(rows.clone()), b.columns(columns));
                // SAFETY: the caller's promise covers the parts.
                unsafe { self.subtract_small_product(piece, a, b) }?;
            }
        }
        Ok(())
    }

    /// Halves the triangle until it is small, which leaves nearly all the arithmetic to products.
    unsafe fn solve_unit_lower(&mut self, l_transposed: Tile, b: Tile) -> Result<()> {
        const FEW_ROWS: usize = 32;
        if b.rows <= FEW_ROWS {
            let tiles = [l_transposed, b];
            // SAFETY: the caller's promise.
            return unsafe { self.launch(&Launch::new(Kernel::Substitute, &tiles, b.shape())) };
        }
        let half = (b.rows / 2).next_multiple_of(FEW_ROWS);
        let (upper, lower) = (|| 0..half, || half..b.rows);
        let part = |rows, columns| l_transposed.rows(rows).columns(columns);
        // SAFETY: the caller's promise covers the parts, and the halves of `b` are apart.
        unsafe {
            self.solve_unit_lower(part(upper(), upper()), b.rows(upper()))?;
            self.subtract_product(b.rows(lower()), part(upper(), lower()), b.rows(upper()))?;
            self.solve_unit_lower(part(lower(), lower()), b.rows(lower()))
        }
    }
}
