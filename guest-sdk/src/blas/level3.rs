//! Level 3: matrices.

use super::{Diagonal, Half, Matrix, Real, Side};
use crate::Result;

/// `c = alpha · a · b + beta · c`.
pub fn gemm<T: Real>(
    alpha: T,
    a: Matrix<&[T]>,
    b: Matrix<&[T]>,
    beta: T,
    c: Matrix<&mut [T]>,
) -> Result<()> {
    let (layout, m, n, k) = (c.layout(), a.rows, b.columns, a.columns);
    let (b, mut c) = (b.expect("b", k, n)?, c.expect("c", m, n)?);
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::gemm(
            layout,
            a.transposition(layout),
            b.transposition(layout),
            m,
            n,
            k,
            alpha,
            a.first(),
            a.stride,
            b.first(),
            b.stride,
            beta,
            c.first(),
            c.stride,
        )
    };
    Ok(())
}

/// `c = alpha · a · b + beta · c`, with a symmetric `a` on either side. `b` and `c` must be stored
/// alike.
pub fn symm<T: Real>(
    side: Side,
    alpha: T,
    a: Matrix<&[T]>,
    half: Half,
    b: Matrix<&[T]>,
    beta: T,
    c: Matrix<&mut [T]>,
) -> Result<()> {
    let (layout, m, n) = (b.layout(), b.rows, b.columns);
    let a = square(a, side, m, n)?;
    let mut c = c.expect("c", m, n)?.expect_layout(["b", "c"], layout)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::symm(
            layout,
            side as i32,
            a.half(half, layout),
            m,
            n,
            alpha,
            a.first(),
            a.stride,
            b.first(),
            b.stride,
            beta,
            c.first(),
            c.stride,
        )
    };
    Ok(())
}

/// `c = alpha · a · aᵀ + beta · c`, in one half.
pub fn syrk<T: Real>(
    alpha: T,
    a: Matrix<&[T]>,
    beta: T,
    c: Matrix<&mut [T]>,
    half: Half,
) -> Result<()> {
    let (layout, n, k) = (c.layout(), a.rows, a.columns);
    let mut c = c.expect("c", n, n)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::syrk(
            layout,
            half as i32,
            a.transposition(layout),
            n,
            k,
            alpha,
            a.first(),
            a.stride,
            beta,
            c.first(),
            c.stride,
        )
    };
    Ok(())
}

/// `c = alpha · (a · bᵀ + b · aᵀ) + beta · c`, in one half. `a` and `b` must be stored alike.
pub fn syr2k<T: Real>(
    alpha: T,
    a: Matrix<&[T]>,
    b: Matrix<&[T]>,
    beta: T,
    c: Matrix<&mut [T]>,
    half: Half,
) -> Result<()> {
    let (layout, n, k) = (c.layout(), a.rows, a.columns);
    let b = b.expect("b", n, k)?.expect_layout(["a", "b"], a.layout())?;
    let mut c = c.expect("c", n, n)?;
    // SAFETY: the sizes are those of the operands.
    unsafe {
        T::syr2k(
            layout,
            half as i32,
            a.transposition(layout),
            n,
            k,
            alpha,
            a.first(),
            a.stride,
            b.first(),
            b.stride,
            beta,
            c.first(),
            c.stride,
        )
    };
    Ok(())
}

/// `b = alpha · a · b`, with a triangular `a` on either side.
pub fn trmm<T: Real>(
    side: Side,
    alpha: T,
    a: Matrix<&[T]>,
    half: Half,
    diagonal: Diagonal,
    b: Matrix<&mut [T]>,
) -> Result<()> {
    triangular(T::trmm, side, alpha, a, half, diagonal, b)
}

/// `b = alpha · a⁻¹ · b`, with the inverse of a triangular `a` on either side.
pub fn trsm<T: Real>(
    side: Side,
    alpha: T,
    a: Matrix<&[T]>,
    half: Half,
    diagonal: Diagonal,
    b: Matrix<&mut [T]>,
) -> Result<()> {
    triangular(T::trsm, side, alpha, a, half, diagonal, b)
}

type Triangular<T> = unsafe fn(i32, i32, i32, i32, i32, i32, i32, T, *const T, i32, *mut T, i32);

fn triangular<T: Real>(
    routine: Triangular<T>,
    side: Side,
    alpha: T,
    a: Matrix<&[T]>,
    half: Half,
    diagonal: Diagonal,
    mut b: Matrix<&mut [T]>,
) -> Result<()> {
    let (layout, m, n) = (b.layout(), b.rows, b.columns);
    let a = square(a, side, m, n)?;
    let (half, transposition) = (a.half(half, layout), a.transposition(layout));
    // SAFETY: the sizes are those of the operands.
    unsafe {
        routine(
            layout,
            side as i32,
            half,
            transposition,
            diagonal as i32,
            m,
            n,
            alpha,
            a.first(),
            a.stride,
            b.first(),
            b.stride,
        )
    };
    Ok(())
}

/// Checks that `a` can stand on that side of a matrix of `rows` by `columns`.
fn square<T: Real>(a: Matrix<&[T]>, side: Side, rows: i32, columns: i32) -> Result<Matrix<&[T]>> {
    let order = if side == Side::Left { rows } else { columns };
    a.expect("a", order, order)
}
