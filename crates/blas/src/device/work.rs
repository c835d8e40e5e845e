//! What a device can be asked to do, and to which numbers.

use std::ops::Range;

use super::Array;

/// A matrix inside an array, stored by rows, so that exchanging rows moves contiguous memory.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub(super) array: Array,
    pub(super) offset: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) stride: usize,
}

impl Array {
    /// Panics unless the tile lies inside the array.
    pub fn tile(self, offset: usize, rows: usize, columns: usize, stride: usize) -> Tile {
        let tile = Tile {
            array: self,
            offset,
            rows,
            columns,
            stride,
        };
        assert!(columns <= stride);
        assert!(tile.is_empty() || offset + (rows - 1) * stride + columns <= self.len);
        tile
    }
}

impl Tile {
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.rows);
        Self {
            offset: self.offset + range.start * self.stride,
            rows: range.len(),
            ..self
        }
    }

    pub fn columns(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.columns);
        Self {
            offset: self.offset + range.start,
            columns: range.len(),
            ..self
        }
    }
}

/// The numbers that one piece of work writes must not overlap the others that it reads.
#[derive(Clone, Copy, Debug)]
pub enum Work<'a> {
    /// `c -= aᵀ · b`. With tiles stored by rows, this is the BLAS's fastest case, NT.
    SubtractProduct {
        c: Tile,
        a: Tile,
        b: Tile,
    },
    /// `b = l⁻¹ · b`, where `l` has a unit diagonal and, below it, what `lᵀ` has above its own.
    SolveUnitLower {
        l_transposed: Tile,
        b: Tile,
    },
    /// `y = a · x`, where `x` and `y` are single rows. `a` has at least one column.
    MultiplyVector {
        y: Tile,
        a: Tile,
        x: Tile,
    },
    Copy {
        from: Tile,
        to: Tile,
    },
    Transpose {
        from: Tile,
        to: Tile,
    },
    /// For each `[i, j]`, in any order, row `i` of `from` becomes row `j` of `to`.
    CopyRows {
        from: Tile,
        to: Tile,
        moves: &'a [[u32; 2]],
    },
    /// Exchanges each pair of rows, in order. A pair may name one row twice.
    SwapRows {
        a: Tile,
        swaps: &'a [[u32; 2]],
    },
}

impl Work<'_> {
    /// Whether there is anything to do. Panics if the shapes disagree, or a row is out of range.
    pub(super) fn check(&self) -> bool {
        let within = |pairs: &[[u32; 2]], first: Tile, second: Tile| {
            (pairs.iter()).all(|&[i, j]| (i as usize) < first.rows && (j as usize) < second.rows)
        };
        let (sound, idle) = match *self {
            Self::SubtractProduct { c, a, b } => (
                c.shape() == (a.columns, b.columns) && a.rows == b.rows,
                c.is_empty() || a.is_empty(),
            ),
            Self::SolveUnitLower { l_transposed, b } => (
                l_transposed.shape() == (b.rows, b.rows),
                b.is_empty() || b.rows == 1,
            ),
            Self::MultiplyVector { y, a, x } => (
                y.shape() == (1, a.rows) && x.shape() == (1, a.columns) && a.columns > 0,
                y.is_empty(),
            ),
            Self::Copy { from, to } => (from.shape() == to.shape(), to.is_empty()),
            Self::Transpose { from, to } => (from.shape() == (to.columns, to.rows), to.is_empty()),
            Self::CopyRows { from, to, moves } => (
                from.columns == to.columns && within(moves, from, to),
                moves.is_empty() || to.is_empty(),
            ),
            Self::SwapRows { a, swaps } => (within(swaps, a, a), swaps.is_empty() || a.is_empty()),
        };
        assert!(sound, "malformed work: {self:?}");
        !idle
    }
}
