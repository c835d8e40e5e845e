//! Level 2, a column at a time, which makes full, band and packed matrices alike.

use super::vectors::{add, dot, prepare};
use crate::routines::matrix::{Half, Matrix, Triangle};
use crate::routines::vector::{Real, Vector};

pub fn general_product<T: Real>(
    alpha: f64,
    a: Matrix<T>,
    transposed: bool,
    x: Vector<T>,
    beta: f64,
    y: Vector<T>,
) {
    prepare(beta, y);
    if alpha == 0.0 {
        return;
    }
    for j in 0..a.columns {
        let (rows, cells) = a.column(j);
        match transposed {
            true => y.set(j, y.get(j) + alpha * dot(cells, x.slice(rows))),
            false => add(alpha * x.get(j), cells, y.slice(rows)),
        }
    }
}

/// Column `j` of one half: its cell on the diagonal, its other cells, and their rows.
fn split<T: Real>(a: Matrix<T>, half: Half, j: usize) -> (f64, Vector<T>, std::ops::Range<usize>) {
    let (rows, cells) = a.half_column(j, half);
    let last = cells.len() - 1;
    match half {
        Half::Upper => (cells.get(last), cells.slice(0..last), rows.start..j),
        Half::Lower => (cells.get(0), cells.slice(1..last + 1), j + 1..rows.end),
    }
}

pub fn symmetric_product<T: Real>(
    alpha: f64,
    a: Matrix<T>,
    half: Half,
    x: Vector<T>,
    beta: f64,
    y: Vector<T>,
) {
    prepare(beta, y);
    if alpha == 0.0 {
        return;
    }
    for j in 0..a.columns {
        let (diagonal, others, rows) = split(a, half, j);
        let as_row = diagonal * x.get(j) + dot(others, x.slice(rows.clone()));
        y.set(j, y.get(j) + alpha * as_row);
        add(alpha * x.get(j), others, y.slice(rows));
    }
}

/// Calls `step` with each column's index, its diagonal, its other cells, and their part of `x`.
fn sweep<T: Real>(
    a: Matrix<T>,
    triangle: Triangle,
    x: Vector<T>,
    forwards: bool,
    step: impl Fn(usize, f64, Vector<T>, Vector<T>),
) {
    for count in 0..a.columns {
        let j = if forwards {
            count
        } else {
            a.columns - 1 - count
        };
        let (diagonal, others, rows) = split(a, triangle.half, j);
        step(
            j,
            if triangle.unit { 1.0 } else { diagonal },
            others,
            x.slice(rows),
        );
    }
}

/// `x = a · x`, in the order that uses each cell of `x` before it changes.
pub fn multiply<T: Real>(a: Matrix<T>, triangle: Triangle, x: Vector<T>) {
    let forwards = triangle.half.flipped_if(triangle.transposed) == Half::Upper;
    sweep(a, triangle, x, forwards, |j, diagonal, others, rest| {
        let old = x.get(j);
        if triangle.transposed {
            x.set(j, diagonal * old + dot(others, rest));
        } else {
            add(old, others, rest);
            x.set(j, diagonal * old);
        }
    });
}

/// `x = a⁻¹ · x`.
pub fn solve<T: Real>(a: Matrix<T>, triangle: Triangle, x: Vector<T>) {
    let forwards = triangle.half.flipped_if(triangle.transposed) == Half::Lower;
    sweep(a, triangle, x, forwards, |j, diagonal, others, rest| {
        if triangle.transposed {
            x.set(j, (x.get(j) - dot(others, rest)) / diagonal);
        } else {
            x.set(j, x.get(j) / diagonal);
            add(-x.get(j), others, rest);
        }
    });
}

/// `a += alpha · x · yᵀ`, in all of `a` or in one half.
pub fn update<T: Real>(alpha: f64, x: Vector<T>, y: Vector<T>, a: Matrix<T>, half: Option<Half>) {
    for j in 0..a.columns {
        let (rows, cells) = half.map_or_else(|| a.column(j), |half| a.half_column(j, half));
        add(alpha * y.get(j), x.slice(rows), cells);
    }
}
