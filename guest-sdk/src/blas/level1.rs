//! Level 1: vectors.

use super::{Real, Vector};
use crate::Result;

/// `y += alpha · x`.
pub fn axpy<'a, T: Real>(
    alpha: T,
    x: impl Into<Vector<&'a [T]>>,
    y: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::axpy(
            x.len,
            alpha,
            x.cells.as_ptr(),
            x.step,
            y.cells.as_mut_ptr(),
            y.step,
        )
    };
    Ok(())
}

/// `x *= alpha`.
pub fn scal<'a, T: Real>(alpha: T, x: impl Into<Vector<&'a mut [T]>>) {
    let x = x.into();
    // SAFETY: the sizes are those of the operands.
    unsafe { T::scal(x.len, alpha, x.cells.as_mut_ptr(), x.step) };
}

/// `y = x`.
pub fn copy<'a, T: Real>(
    x: impl Into<Vector<&'a [T]>>,
    y: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::copy(
            x.len,
            x.cells.as_ptr(),
            x.step,
            y.cells.as_mut_ptr(),
            y.step,
        )
    };
    Ok(())
}

/// Exchanges `x` and `y`.
pub fn swap<'a, T: Real>(
    x: impl Into<Vector<&'a mut [T]>>,
    y: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::swap(
            x.len,
            x.cells.as_mut_ptr(),
            x.step,
            y.cells.as_mut_ptr(),
            y.step,
        )
    };
    Ok(())
}

/// `(x, y) = (c · x + s · y, c · y - s · x)`.
pub fn rot<'a, T: Real>(
    x: impl Into<Vector<&'a mut [T]>>,
    y: impl Into<Vector<&'a mut [T]>>,
    c: T,
    s: T,
) -> Result<()> {
    let x = x.into();
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::rot(
            x.len,
            x.cells.as_mut_ptr(),
            x.step,
            y.cells.as_mut_ptr(),
            y.step,
            c,
            s,
        )
    };
    Ok(())
}

/// The inner product.
pub fn dot<'a, T: Real>(x: impl Into<Vector<&'a [T]>>, y: impl Into<Vector<&'a [T]>>) -> Result<T> {
    let x = x.into();
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    Ok(unsafe { T::dot(x.len, x.cells.as_ptr(), x.step, y.cells.as_ptr(), y.step) })
}

/// The Euclidean norm.
pub fn nrm2<'a, T: Real>(x: impl Into<Vector<&'a [T]>>) -> T {
    let x = x.into();
    // SAFETY: the sizes are those of the operands.
    unsafe { T::nrm2(x.len, x.cells.as_ptr(), x.step) }
}

/// The sum of the magnitudes.
pub fn asum<'a, T: Real>(x: impl Into<Vector<&'a [T]>>) -> T {
    let x = x.into();
    // SAFETY: the sizes are those of the operands.
    unsafe { T::asum(x.len, x.cells.as_ptr(), x.step) }
}

/// The index of the first of the greatest magnitudes.
pub fn iamax<'a, T: Real>(x: impl Into<Vector<&'a [T]>>) -> Option<usize> {
    let x = x.into();
    // SAFETY: the sizes are those of the operands.
    (x.len > 0).then(|| unsafe { T::iamax(x.len, x.cells.as_ptr(), x.step) })
}
