//! Matrices, stored by columns, and the flags that describe them. To everything here, a matrix that
//! is stored by rows is its transpose.

use std::ops::Range;

use super::vector::{Real, Vector};

/// The half of a square matrix that is stored, with the diagonal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Half {
    Upper,
    Lower,
}

impl Half {
    pub fn flipped_if(self, condition: bool) -> Self {
        match (self == Self::Upper) != condition {
            true => Self::Upper,
            false => Self::Lower,
        }
    }

    pub fn holds(self, row: usize, column: usize) -> bool {
        row == column || (row < column) == (self == Self::Upper)
    }

    /// The rows that it has in `column`, of a matrix with `order` of them.
    pub fn rows(self, column: usize, order: usize) -> Range<usize> {
        match self {
            Self::Upper => 0..column + 1,
            Self::Lower => column..order,
        }
    }
}

/// How a triangular matrix is to be read.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub half: Half,
    pub transposed: bool,
    /// Whether the diagonal is taken to be ones.
    pub unit: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    Full,
    /// This many diagonals below and above the main one.
    Band(usize, usize),
    Packed(Half),
}

/// Invariant: `cells` holds every cell that its shape, storage and stride imply.
#[derive(Clone, Copy)]
pub(super) struct Matrix<T> {
    pub cells: Vector<T>,
    pub rows: usize,
    pub columns: usize,
    /// From one column to the next, unless it is packed.
    pub stride: usize,
    pub storage: Storage,
}

impl<T: Real> Matrix<T> {
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// The rows that `column` stores, and their cells.
    pub fn column(&self, column: usize) -> (Range<usize>, Vector<T>) {
        let (rows, start) = match self.storage {
            Storage::Full => (0..self.rows, column * self.stride),
            Storage::Band(below, above) => {
                let first = column.saturating_sub(above).min(self.rows);
                let start = column * self.stride + above.saturating_sub(column);
                (first..self.rows.min(column + below + 1), start)
            }
            Storage::Packed(half) => {
                let start = match half {
                    Half::Upper => column * (column + 1) / 2,
                    Half::Lower => column * (2 * self.rows - column + 1) / 2,
                };
                (half.rows(column, self.rows), start)
            }
        };
        (rows.clone(), self.cells.slice(start..start + rows.len()))
    }

    /// The same, within one half of a square matrix.
    pub fn half_column(&self, column: usize, half: Half) -> (Range<usize>, Vector<T>) {
        let ((stored, cells), wanted) = (self.column(column), half.rows(column, self.rows));
        let rows = stored.start.max(wanted.start)..stored.end.min(wanted.end);
        let cells = cells.slice(rows.start - stored.start..rows.end - stored.start);
        (rows, cells)
    }
}

/// A matrix that is stored in full, or its transpose.
#[derive(Clone, Copy)]
pub(super) struct View<T> {
    pub stored: Matrix<T>,
    pub transposed: bool,
}

impl<T: Real> View<T> {
    pub fn of(stored: Matrix<T>) -> Self {
        Self {
            stored,
            transposed: false,
        }
    }

    pub fn transposed_if(mut self, condition: bool) -> Self {
        self.transposed ^= condition;
        self
    }

    pub fn shape(&self) -> (usize, usize) {
        swapped_if(self.transposed, (self.stored.rows, self.stored.columns))
    }

    pub fn block(mut self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let (rows, columns) = swapped_if(self.transposed, (rows, columns));
        let stored = &mut self.stored;
        assert!(rows.end <= stored.rows && columns.end <= stored.columns);
        let start = rows.start + columns.start * stored.stride;
        stored.cells = stored.cells.slice(start..stored.cells.len());
        (stored.rows, stored.columns) = (rows.len(), columns.len());
        self
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.shape().1)
    }

    pub fn columns(self, columns: Range<usize>) -> Self {
        self.block(0..self.shape().0, columns)
    }

    #[inline]
    fn index(&self, row: usize, column: usize) -> usize {
        let (row, column) = swapped_if(self.transposed, (row, column));
        row + column * self.stored.stride
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.stored.cells.get(self.index(row, column))
    }

    #[inline]
    pub fn set(&self, row: usize, column: usize, value: f64) {
        self.stored.cells.set(self.index(row, column), value);
    }
}

#[inline]
pub(super) fn swapped_if<V>(condition: bool, (first, second): (V, V)) -> (V, V) {
    if condition {
        (second, first)
    } else {
        (first, second)
    }
}
