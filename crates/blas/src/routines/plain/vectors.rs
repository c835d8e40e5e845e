//! Level 1, a cell at a time.

use crate::routines::vector::{Real, Vector};

pub fn swap<T: Real>(x: Vector<T>, y: Vector<T>) {
    for i in 0..x.len() {
        let held = x.load(i);
        x.store(i, y.load(i));
        y.store(i, held);
    }
}

pub fn copy<T: Real>(x: Vector<T>, y: Vector<T>) {
    (0..x.len()).for_each(|i| y.store(i, x.load(i)));
}

pub fn scale<T: Real>(alpha: f64, x: Vector<T>) {
    (0..x.len()).for_each(|i| x.set(i, alpha * x.get(i)));
}

/// Scales an output, which need not have been set if `beta` is 0.
pub fn prepare<T: Real>(beta: f64, y: Vector<T>) {
    if beta == 0.0 {
        (0..y.len()).for_each(|i| y.set(i, 0.0));
    } else if beta != 1.0 {
        scale(beta, y);
    }
}

/// `y += alpha · x`.
pub fn add<T: Real>(alpha: f64, x: Vector<T>, y: Vector<T>) {
    (0..x.len()).for_each(|i| y.set(i, y.get(i) + alpha * x.get(i)));
}

pub fn dot<T: Real>(x: Vector<T>, y: Vector<T>) -> f64 {
    total(x.values().zip(y.values()).map(|(x, y)| x * y))
}

pub fn absolute_sum<T: Real>(x: Vector<T>) -> f64 {
    total(x.values().map(f64::abs))
}

/// Divides by the largest first, so that no square overflows or vanishes.
pub fn norm<T: Real>(x: Vector<T>) -> f64 {
    let largest = x.values().map(f64::abs).fold(0.0, f64::max);
    if largest == 0.0 || largest.is_infinite() {
        // That number, unless there is a NaN.
        return absolute_sum(x);
    }
    largest * total(x.values().map(|value| (value / largest).powi(2))).sqrt()
}

/// The index of the first of the greatest magnitudes.
pub fn largest<T: Real>(x: Vector<T>) -> usize {
    let magnitudes = x.values().map(f64::abs).enumerate();
    let best = magnitudes.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map_or(0, |(index, _)| index)
}

/// `Iterator::sum` would give -0 for no terms.
fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.fold(0.0, |sum, term| sum + term)
}
