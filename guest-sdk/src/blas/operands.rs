//! Vectors and matrices in slices. `S` is `&[T]` for an input, and `&mut [T]` for an output.
//!
//! Every cell of an operand lies inside its slice, which is all that the host touches.

use std::num::NonZeroUsize;
use std::ops::{Deref, Range};

use gangway_abi::blas::{COLUMN_MAJOR, NO_TRANSPOSE, ROW_MAJOR, TRANSPOSE};

use super::{Half, Real};
use crate::error::{expect_length, to_int};
use crate::{Error, Result};

/// Private, since any other pointer might give another slice each time.
pub trait Cells: Deref {}

impl<T> Cells for &[T] {}
impl<T> Cells for &mut [T] {}

/// A slice, or the cells of one at equal steps. A slice converts into one.
#[derive(Clone, Copy, Debug)]
pub struct Vector<S> {
    pub(super) cells: S,
    pub(super) len: i32,
    pub(super) step: i32,
}

impl<T: Real, S: Cells<Target = [T]>> Vector<S> {
    /// The first of `cells`, and every `step`th one after it.
    pub fn strided(cells: S, step: NonZeroUsize) -> Self {
        // A slice of numbers has under 2²⁹ of them in a guest.
        let (len, step) = (
            cells.len().div_ceil(step.get()),
            step.get().min(cells.len()),
        );
        Self {
            cells,
            len: len as i32,
            step: step.max(1) as i32,
        }
    }

    pub(super) fn expect(self, argument: &'static str, len: i32) -> Result<Self> {
        match self.len == len {
            true => Ok(self),
            false => Err(Error::Length {
                argument,
                found: self.len as usize,
                needed: len as usize,
            }),
        }
    }
}

impl<'a, T: Real, C: AsRef<[T]> + ?Sized> From<&'a C> for Vector<&'a [T]> {
    fn from(cells: &'a C) -> Self {
        Self::strided(cells.as_ref(), NonZeroUsize::MIN)
    }
}

impl<'a, T: Real, C: AsMut<[T]> + ?Sized> From<&'a mut C> for Vector<&'a mut [T]> {
    fn from(cells: &'a mut C) -> Self {
        Self::strided(cells.as_mut(), NonZeroUsize::MIN)
    }
}

/// A matrix that is stored by rows or by columns, or a block of one.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<S> {
    cells: S,
    start: usize,
    pub(super) rows: i32,
    pub(super) columns: i32,
    pub(super) stride: i32,
    by_rows: bool,
}

impl<T: Real, S: Cells<Target = [T]>> Matrix<S> {
    /// The matrix whose rows lie end to end in `cells`.
    pub fn by_rows(cells: S, rows: usize, columns: usize) -> Result<Self> {
        Self::by_columns(cells, columns, rows).map(Self::transposed)
    }

    /// The matrix whose columns lie end to end in `cells`.
    pub fn by_columns(cells: S, rows: usize, columns: usize) -> Result<Self> {
        expect_length("cells", &cells, rows.saturating_mul(columns))?;
        let (rows, columns) = (
            to_int("size", rows as u64)?,
            to_int("size", columns as u64)?,
        );
        Ok(Self {
            cells,
            start: 0,
            rows,
            columns,
            stride: rows.max(1),
            by_rows: false,
        })
    }

    /// Its rows and its columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows as usize, self.columns as usize)
    }

    /// Its transpose, in the same cells.
    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            by_rows: !self.by_rows,
            ..self
        }
    }

    /// A part of it.
    ///
    /// # Panics
    /// As a slice does, if a range passes its end.
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (height, width) = self.shape();
        assert!(
            rows.start <= rows.end
                && rows.end <= height
                && columns.start <= columns.end
                && columns.end <= width,
            "there is no block {rows:?} by {columns:?} in a matrix of {height} by {width}"
        );
        let (line, along) = match self.by_rows {
            true => (rows.start, columns.start),
            false => (columns.start, rows.start),
        };
        Self {
            start: self.start + line * self.stride as usize + along,
            rows: rows.len() as i32,
            columns: columns.len() as i32,
            ..self
        }
    }

    pub(super) fn expect(self, argument: &'static str, rows: i32, columns: i32) -> Result<Self> {
        match (self.rows, self.columns) == (rows, columns) {
            true => Ok(self),
            false => Err(Error::Shape {
                argument,
                found: self.shape(),
                needed: (rows as usize, columns as usize),
            }),
        }
    }

    pub(super) fn layout(&self) -> i32 {
        if self.by_rows {
            ROW_MAJOR
        } else {
            COLUMN_MAJOR
        }
    }

    /// Whether a routine that takes `layout` must transpose what it finds, to get this.
    pub(super) fn transposition(&self, layout: i32) -> i32 {
        if self.layout() == layout {
            NO_TRANSPOSE
        } else {
            TRANSPOSE
        }
    }

    /// Where a routine that takes `layout` finds `half` of this.
    pub(super) fn half(&self, half: Half, layout: i32) -> i32 {
        match (half == Half::Upper) == (self.layout() == layout) {
            true => Half::Upper as i32,
            false => Half::Lower as i32,
        }
    }

    pub(super) fn expect_layout(self, arguments: [&'static str; 2], layout: i32) -> Result<Self> {
        match self.layout() == layout {
            true => Ok(self),
            false => Err(Error::Layouts { arguments }),
        }
    }
}

impl<T> Matrix<&[T]> {
    pub(super) fn first(&self) -> *const T {
        self.cells.as_ptr().wrapping_add(self.start)
    }
}

impl<T> Matrix<&mut [T]> {
    pub(super) fn first(&mut self) -> *mut T {
        self.cells.as_mut_ptr().wrapping_add(self.start)
    }
}
