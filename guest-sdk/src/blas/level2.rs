//! Level 2: a matrix and vectors.

use gangway_abi::blas::NO_TRANSPOSE;

use super::{Diagonal, Half, Matrix, Real, Vector};
use crate::Result;

/// `y = alpha · a · x + beta · y`. As in the BLAS, an empty `a` leaves `y` alone.
pub fn gemv<'a, T: Real>(
    alpha: T,
    a: Matrix<&[T]>,
    x: impl Into<Vector<&'a [T]>>,
    beta: T,
    y: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into().expect("x", a.columns)?;
    let y = y.into().expect("y", a.rows)?;
    let (layout, m, n) = (a.layout(), a.rows, a.columns);
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::gemv(
            layout,
            NO_TRANSPOSE,
            m,
            n,
            alpha,
            a.first(),
            a.stride,
            x.cells.as_ptr(),
            x.step,
            beta,
            y.cells.as_mut_ptr(),
            y.step,
        )
    };
    Ok(())
}

/// `y = alpha · a · x + beta · y`, for a symmetric `a`.
pub fn symv<'a, T: Real>(
    alpha: T,
    a: Matrix<&[T]>,
    half: Half,
    x: impl Into<Vector<&'a [T]>>,
    beta: T,
    y: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let a = a.expect("a", x.len, x.len)?;
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::symv(
            a.layout(),
            half as i32,
            x.len,
            alpha,
            a.first(),
            a.stride,
            x.cells.as_ptr(),
            x.step,
            beta,
            y.cells.as_mut_ptr(),
            y.step,
        )
    };
    Ok(())
}

/// `x = a · x`, for a triangular `a`.
pub fn trmv<'a, T: Real>(
    a: Matrix<&[T]>,
    half: Half,
    diagonal: Diagonal,
    x: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let a = a.expect("a", x.len, x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::trmv(
            a.layout(),
            half as i32,
            NO_TRANSPOSE,
            diagonal as i32,
            x.len,
            a.first(),
            a.stride,
            x.cells.as_mut_ptr(),
            x.step,
        )
    };
    Ok(())
}

/// `x = a⁻¹ · x`, for a triangular `a`.
pub fn trsv<'a, T: Real>(
    a: Matrix<&[T]>,
    half: Half,
    diagonal: Diagonal,
    x: impl Into<Vector<&'a mut [T]>>,
) -> Result<()> {
    let x = x.into();
    let a = a.expect("a", x.len, x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::trsv(
            a.layout(),
            half as i32,
            NO_TRANSPOSE,
            diagonal as i32,
            x.len,
            a.first(),
            a.stride,
            x.cells.as_mut_ptr(),
            x.step,
        )
    };
    Ok(())
}

/// `a += alpha · x · yᵀ`.
pub fn ger<'a, T: Real>(
    alpha: T,
    x: impl Into<Vector<&'a [T]>>,
    y: impl Into<Vector<&'a [T]>>,
    a: Matrix<&mut [T]>,
) -> Result<()> {
    let (x, y) = (x.into(), y.into());
    let mut a = a.expect("a", x.len, y.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::ger(
            a.layout(),
            x.len,
            y.len,
            alpha,
            x.cells.as_ptr(),
            x.step,
            y.cells.as_ptr(),
            y.step,
            a.first(),
            a.stride,
        )
    };
    Ok(())
}

/// `a += alpha · x · xᵀ`, in one half.
pub fn syr<'a, T: Real>(
    alpha: T,
    x: impl Into<Vector<&'a [T]>>,
    a: Matrix<&mut [T]>,
    half: Half,
) -> Result<()> {
    let x = x.into();
    let mut a = a.expect("a", x.len, x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::syr(
            a.layout(),
            half as i32,
            x.len,
            alpha,
            x.cells.as_ptr(),
            x.step,
            a.first(),
            a.stride,
        )
    };
    Ok(())
}

/// `a += alpha · (x · yᵀ + y · xᵀ)`, in one half.
pub fn syr2<'a, T: Real>(
    alpha: T,
    x: impl Into<Vector<&'a [T]>>,
    y: impl Into<Vector<&'a [T]>>,
    a: Matrix<&mut [T]>,
    half: Half,
) -> Result<()> {
    let x = x.into();
    let mut a = a.expect("a", x.len, x.len)?;
    let y = y.into().expect("y", x.len)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::syr2(
            a.layout(),
            half as i32,
            x.len,
            alpha,
            x.cells.as_ptr(),
            x.step,
            y.cells.as_ptr(),
            y.step,
            a.first(),
            a.stride,
        )
    };
    Ok(())
}
