//! Level 1: vectors.

use std::ffi::c_int;

use super::call::{Call, Result, Value};
use super::fortran::Function;
use super::plain::{rotations, vectors};
use super::vector::{Real, Vector};

type Outcome = Result<Option<Value>>;

/// Libraries disagree about an increment of 0, and have no need to see an empty vector.
fn library<T: Real>(call: &Call, operands: &[Vector<T>]) -> Option<Function> {
    let is_ordinary = |vector: &Vector<T>| vector.len() > 0 && vector.step() != 0;
    call.own().filter(|_| operands.iter().all(is_ordinary))
}

fn pair<T: Real>(call: &mut Call, n: usize) -> Result<(Vector<T>, Vector<T>)> {
    Ok((call.any_vector(n)?, call.any_vector(n)?))
}

pub(super) fn rotg<T: Real>(mut call: Call) -> Outcome {
    let [a, b, c, s] = [(); 4].map(|()| call.array::<T>(1));
    let cells = [a?, b?, c?, s?];
    let results = rotations::givens(cells[0].get(0), cells[1].get(0));
    for (cell, result) in cells.into_iter().zip(results) {
        cell.set(0, result);
    }
    Ok(None)
}

pub(super) fn rotmg<T: Real>(mut call: Call) -> Outcome {
    let cells: [Vector<T>; 3] = [call.array(1)?, call.array(1)?, call.array(1)?];
    let (y1, param) = (call.scalar(), call.array::<T>(5)?);
    let (results, rotation) = rotations::modified(cells.map(|cell| cell.get(0)), y1);
    for (cell, result) in cells.into_iter().zip(results) {
        cell.set(0, result);
    }
    rotation.store(param);
    Ok(None)
}

pub(super) fn rot<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let ((x, y), c, s) = (pair::<T>(&mut call, n)?, call.scalar(), call.scalar());
    match library(&call, &[x, y]) {
        // SAFETY: ROT's arguments.
        Some(rot) => unsafe { rot.call(&[&n, &x, &y, &c, &s]) },
        None => rotations::apply([c, -s, s, c], x, y),
    }
    Ok(None)
}

pub(super) fn rotm<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let ((x, y), param) = (pair::<T>(&mut call, n)?, call.array::<T>(5)?);
    if let Some(matrix) = rotations::Modified::load(param).matrix() {
        rotations::apply(matrix, x, y);
    }
    Ok(None)
}

pub(super) fn swap<T: Real>(call: Call) -> Outcome {
    transfer::<T>(call, vectors::swap)
}

pub(super) fn copy<T: Real>(call: Call) -> Outcome {
    transfer::<T>(call, vectors::copy)
}

fn transfer<T: Real>(mut call: Call, plain: fn(Vector<T>, Vector<T>)) -> Outcome {
    let n = call.length();
    let (x, y) = pair::<T>(&mut call, n)?;
    match library(&call, &[x, y]) {
        // SAFETY: the arguments of SWAP and COPY.
        Some(transfer) => unsafe { transfer.call(&[&n, &x, &y]) },
        None => plain(x, y),
    }
    Ok(None)
}

pub(super) fn scal<T: Real>(mut call: Call) -> Outcome {
    let (n, alpha) = (call.length(), call.scalar());
    let x = call.forward_vector::<T>(n)?;
    match library(&call, &[x]) {
        // SAFETY: SCAL's arguments.
        Some(scal) => unsafe { scal.call(&[&n, &alpha, &x]) },
        None => vectors::scale(alpha, x),
    }
    Ok(None)
}

pub(super) fn axpy<T: Real>(mut call: Call) -> Outcome {
    let (n, alpha) = (call.length(), call.scalar());
    let (x, y) = pair::<T>(&mut call, n)?;
    match library(&call, &[x, y]) {
        _ if alpha == 0.0 => {}
        // SAFETY: AXPY's arguments.
        Some(axpy) => unsafe { axpy.call(&[&n, &alpha, &x, &y]) },
        None => vectors::add(alpha, x, y),
    }
    Ok(None)
}

pub(super) fn dot<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let (x, y) = pair::<T>(&mut call, n)?;
    Ok(Some(Value::Real(match library(&call, &[x, y]) {
        // SAFETY: DOT's arguments and result.
        Some(dot) => unsafe { dot.call::<T, T>(&[&n, &x, &y]) }.into(),
        None => vectors::dot(x, y),
    })))
}

/// SDSDOT, which has a number to add, and DSDOT.
pub(super) fn wide_dot<const ADDS: bool>(mut call: Call) -> Outcome {
    let n = call.length();
    let start = if ADDS { call.scalar() } else { 0.0 };
    let (x, y) = pair::<f32>(&mut call, n)?;
    Ok(Some(Value::Real(start + vectors::dot(x, y))))
}

pub(super) fn nrm2<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let x = call.any_vector::<T>(n)?;
    Ok(measure(&call, x, vectors::norm))
}

pub(super) fn asum<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let x = call.forward_vector::<T>(n)?;
    Ok(measure(&call, x, vectors::absolute_sum))
}

fn measure<T: Real>(call: &Call, x: Vector<T>, plain: fn(Vector<T>) -> f64) -> Option<Value> {
    // Older libraries give 0 for the norm of a vector that runs backwards.
    let library = library(call, &[x]).filter(|_| x.step() > 0);
    Some(Value::Real(match library {
        // SAFETY: the arguments and result of NRM2 and ASUM.
        Some(measure) => unsafe { measure.call::<T, T>(&[&x.len(), &x]) }.into(),
        None => plain(x),
    }))
}

pub(super) fn iamax<T: Real>(mut call: Call) -> Outcome {
    let n = call.length();
    let x = call.forward_vector::<T>(n)?;
    Ok(Some(Value::Int(match library(&call, &[x]) {
        Some(iamax) => {
            // SAFETY: IAMAX's arguments and result.
            let position: c_int = unsafe { iamax.call(&[&n, &x]) };
            // A caller will index with it, whatever a library makes of a NaN.
            position.clamp(1, n as c_int) - 1
        }
        None => vectors::largest(x) as i32,
    })))
}
