//! Level 3, by faer. It works on copies of a tile at a time, since it assumes that its operands do
//! not overlap or change.

use std::ops::Range;

use faer::linalg::{matmul::matmul, triangular_solve};
use faer::{Accum, Mat, MatMut, Par};

use super::vectors::prepare;
use crate::routines::matrix::{Half, Triangle, View};
use crate::routines::vector::Real;

/// Large enough that copying costs little beside multiplying.
const TILE: usize = 384;

fn tiles(len: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let starts = (0..len).step_by(TILE);
    starts.map(move |start| start..len.min(start + TILE))
}

/// Room for any tile of a matrix.
struct Tile(Mat<f64>);

impl Tile {
    fn new(rows: usize, columns: usize) -> Self {
        Self(Mat::zeros(rows.min(TILE), columns.min(TILE)))
    }

    fn fill(
        &mut self,
        rows: &Range<usize>,
        columns: &Range<usize>,
        cell: impl Fn(usize, usize) -> f64,
    ) -> MatMut<'_, f64> {
        for (index, j) in columns.clone().enumerate() {
            for (slot, i) in self.0.col_as_slice_mut(index).iter_mut().zip(rows.clone()) {
                *slot = cell(i, j);
            }
        }
        self.0.submatrix_mut(0, 0, rows.len(), columns.len())
    }

    fn each(&self, rows: &Range<usize>, columns: &Range<usize>, take: impl Fn(usize, usize, f64)) {
        for (index, j) in columns.clone().enumerate() {
            for (&value, i) in self.0.col_as_slice(index).iter().zip(rows.clone()) {
                take(i, j, value);
            }
        }
    }
}

/// `c = beta · c`, in all of `c` or in one half as it is stored.
pub fn scale<T: Real>(beta: f64, View { stored: c, .. }: View<T>, half: Option<Half>) {
    for j in 0..c.columns {
        let (_, cells) = half.map_or_else(|| c.column(j), |half| c.half_column(j, half));
        prepare(beta, cells);
    }
}

/// `c = alpha · a · b + beta · c`, in all of `c` or in one half. A tile of `c` is written only once
/// all that it depends on has been read.
pub fn product<T: Real>(
    alpha: f64,
    inner: usize,
    a: impl Fn(usize, usize) -> f64,
    b: impl Fn(usize, usize) -> f64,
    beta: f64,
    c: View<T>,
    half: Option<Half>,
) {
    let (m, n) = c.shape();
    let (mut left, mut right) = (Tile::new(m, inner), Tile::new(inner, n));
    let mut sums = Tile::new(m, n);
    let is_wanted = |i, j| half.is_none_or(|half| half.holds(i, j));
    for columns in tiles(n) {
        for rows in tiles(m).filter(|rows| is_wanted(rows.start, columns.start)) {
            let mut sum = sums.fill(&rows, &columns, |_, _| 0.0);
            for terms in tiles(inner) {
                let left = left.fill(&rows, &terms, &a);
                let right = right.fill(&terms, &columns, &b);
                matmul(sum.as_mut(), Accum::Add, left, right, alpha, Par::Seq);
            }
            sums.each(&rows, &columns, |i, j, sum| {
                if is_wanted(i, j) {
                    // It need not have been set, if `beta` is 0.
                    let kept = if beta == 0.0 { 0.0 } else { beta * c.get(i, j) };
                    c.set(i, j, sum + kept);
                }
            });
        }
    }
}

/// A triangular matrix as it is meant: transposed if asked, with its zeros and any ones.
struct Whole<T> {
    cells: View<T>,
    half: Half,
    unit: bool,
}

impl<T: Real> Whole<T> {
    fn new(a: View<T>, triangle: Triangle) -> Self {
        Self {
            cells: a.transposed_if(triangle.transposed),
            half: triangle.half.flipped_if(triangle.transposed),
            unit: triangle.unit,
        }
    }

    fn get(&self, i: usize, j: usize) -> f64 {
        match self.half.holds(i, j) {
            true if i == j && self.unit => 1.0,
            true => self.cells.get(i, j),
            false => 0.0,
        }
    }

    /// Its bands of rows from the shortest on, each with the columns that it has beside the diagonal.
    fn bands(&self) -> Vec<(Range<usize>, Range<usize>)> {
        let order = self.cells.shape().0;
        let bands = tiles(order);
        match self.half {
            Half::Lower => bands.map(|rows| (rows.clone(), 0..rows.start)).collect(),
            Half::Upper => (bands.rev())
                .map(|rows| (rows.clone(), rows.end..order))
                .collect(),
        }
    }

    /// In `rows` of `b`: `b = alpha · self · b + beta · b`, by only the `columns` of this.
    fn apply(&self, alpha: f64, rows: &Range<usize>, columns: Range<usize>, beta: f64, b: View<T>) {
        let left = |i, l| self.get(rows.start + i, columns.start + l);
        let right = |l, j| b.get(columns.start + l, j);
        product(
            alpha,
            columns.len(),
            left,
            right,
            beta,
            b.rows(rows.clone()),
            None,
        );
    }
}

/// `b = alpha · a · b`.
pub fn multiply<T: Real>(alpha: f64, a: View<T>, triangle: Triangle, b: View<T>) {
    let a = Whole::new(a, triangle);
    for (rows, beside) in a.bands().into_iter().rev() {
        let columns = rows.start.min(beside.start)..rows.end.max(beside.end);
        a.apply(alpha, &rows, columns, 0.0, b);
    }
}

/// `b = alpha · a⁻¹ · b`.
pub fn solve<T: Real>(alpha: f64, a: View<T>, triangle: Triangle, b: View<T>) {
    let (a, (m, n)) = (Whole::new(a, triangle), b.shape());
    let (mut corner, mut sides) = (Tile::new(m, m), Tile::new(m, n));
    for (rows, solved) in a.bands() {
        a.apply(-1.0, &rows, solved, alpha, b);
        let corner = corner.fill(&rows, &rows, |i, j| a.get(i, j));
        for columns in tiles(n) {
            let (corner, side) = (
                corner.as_ref(),
                sides.fill(&rows, &columns, |i, j| b.get(i, j)),
            );
            let (corner, side) = match a.half {
                Half::Lower => (corner, side),
                Half::Upper => (corner.reverse_rows_and_cols(), side.reverse_rows_mut()),
            };
            triangular_solve::solve_lower_triangular_in_place(corner, side, Par::Seq);
            sides.each(&rows, &columns, |i, j, value| b.set(i, j, value));
        }
    }
}
