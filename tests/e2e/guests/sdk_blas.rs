//! A guest that checks the Rust SDK's BLAS. Small whole numbers make every result exact.

use std::num::NonZeroUsize;

use gangway_sdk::blas::{self, Diagonal, Half, Matrix, Real, Side, Vector};
use gangway_sdk::{Error, Result};

/// A matrix in the middle of a larger one, which is stored either way.
struct Framed<T> {
    cells: Vec<T>,
    by_rows: bool,
    shape: (usize, usize),
}

const FRAME: usize = 5;

trait Number: Real + From<i8> + PartialEq + std::fmt::Debug {}
impl Number for f32 {}
impl Number for f64 {}

impl<T: Number> Framed<T> {
    fn new<const N: usize>(by_rows: bool, rows: &[[i8; N]]) -> Self {
        let mut cells = vec![T::from(99); FRAME * FRAME];
        for (i, j) in (0..rows.len()).flat_map(|i| (0..N).map(move |j| (i, j))) {
            let (line, along) = if by_rows {
                (i + 1, j + 2)
            } else {
                (j + 2, i + 1)
            };
            cells[line * FRAME + along] = rows[i][j].into();
        }
        let shape = (rows.len(), N);
        Self {
            cells,
            by_rows,
            shape,
        }
    }

    fn input(&self) -> Matrix<&[T]> {
        let whole = Matrix::by_columns(&self.cells[..], FRAME, FRAME).unwrap();
        let whole = if self.by_rows {
            whole.transposed()
        } else {
            whole
        };
        whole.block(1..1 + self.shape.0, 2..2 + self.shape.1)
    }

    fn output(&mut self) -> Matrix<&mut [T]> {
        let whole = Matrix::by_rows(&mut self.cells[..], FRAME, FRAME).unwrap();
        let whole = if self.by_rows {
            whole
        } else {
            whole.transposed()
        };
        whole.block(1..1 + self.shape.0, 2..2 + self.shape.1)
    }

    #[track_caller]
    fn is<const N: usize>(&self, rows: &[[i8; N]]) {
        assert_eq!(self.cells, Self::new(self.by_rows, rows).cells);
    }
}

fn main() -> Result<()> {
    vectors::<f32>()?;
    vectors::<f64>()?;
    for bits in 0..8 {
        let layouts = [1, 2, 4].map(|bit| bits & bit != 0);
        matrices::<f32>(layouts)?;
        matrices::<f64>(layouts)?;
    }
    mistakes()?;
    println!("ok");
    Ok(())
}

fn numbers<T: Number, const N: usize>(values: [i8; N]) -> [T; N] {
    values.map(T::from)
}

fn vectors<T: Number>() -> Result<()> {
    let (mut x, mut y) = (numbers::<T, 2>([3, -4]), numbers([1, 50, 2]));
    let (two, step) = (T::from(2), NonZeroUsize::new(2).unwrap());
    assert_eq!([blas::nrm2(&x), blas::asum(&x)], numbers([5, 7]));
    assert_eq!((blas::iamax(&y), blas::iamax(&y[..0])), (Some(1), None));
    assert_eq!(blas::dot(&x, Vector::strided(&y[..], step))?, T::from(-5));
    blas::axpy(two, &x, Vector::strided(&mut y[..], step))?;
    blas::swap(&mut x, &mut y[1..])?;
    blas::scal(two, &mut x);
    assert_eq!((x, y), (numbers([100, -12]), numbers([7, 3, -4])));
    blas::copy(&y[..2], &mut x)?;
    blas::rot(&mut x, &mut y[1..], T::from(1), two)?;
    assert_eq!((x, y), (numbers([13, -5]), numbers([7, -11, -10])));
    Ok(())
}

fn matrices<T: Number>([first, second, third]: [bool; 3]) -> Result<()> {
    let [zero, one, two] = numbers::<T, 3>([0, 1, 2]);
    let wide = Framed::new(first, &[[1, 2, 3], [0, -1, 2]]);
    let lower = Framed::new(first, &[[2, 99], [3, 1]]);
    let (a, triangle) = (wide.input(), lower.input());

    let (x, mut y) = (numbers([1, 0, 2]), numbers([1, -1]));
    blas::gemv(one, a, &x, two, &mut y)?;
    assert_eq!(y, numbers([9, 2]));
    blas::trmv(triangle, Half::Lower, Diagonal::Stored, &mut y)?;
    assert_eq!(y, numbers([18, 29]));
    blas::trsv(triangle.transposed(), Half::Upper, Diagonal::Unit, &mut y)?;
    assert_eq!(y, numbers([-69, 29]));
    blas::symv(one, triangle, Half::Lower, &x[1..], zero, &mut y)?;
    assert_eq!(y, numbers([6, 2]));

    let mut c = Framed::new(third, &[[0; 3]; 2]);
    blas::ger(one, &y, &x, c.output())?;
    c.is(&[[6, 0, 12], [2, 0, 4]]);
    let b = Framed::new(second, &[[1, 2], [0, 1]]);
    blas::gemm(two, b.input(), a, one, c.output())?;
    c.is(&[[8, 0, 26], [2, -2, 8]]);
    blas::trsm(
        Side::Left,
        one,
        triangle,
        Half::Lower,
        Diagonal::Stored,
        c.output(),
    )?;
    c.is(&[[4, 0, 13], [-10, -2, -31]]);
    let turned = c.output().transposed();
    blas::trmm(
        Side::Right,
        one,
        triangle.transposed(),
        Half::Upper,
        Diagonal::Unit,
        turned,
    )?;
    c.is(&[[4, 0, 13], [2, -2, 8]]);
    let b = Framed::new(third, &[[1, 0, 1], [0, 1, 1]]);
    blas::symm(
        Side::Left,
        one,
        triangle,
        Half::Lower,
        b.input(),
        zero,
        c.output(),
    )?;
    c.is(&[[2, 3, 5], [3, 1, 4]]);

    let mut c = Framed::new(third, &[[0, 0], [99, 0]]);
    blas::syrk(one, a, zero, c.output(), Half::Upper)?;
    c.is(&[[14, 4], [99, 5]]);
    let b = Framed::new(first, &[[1, 0, 0], [0, 1, 0]]);
    blas::syr2k(one, a, b.input(), one, c.output(), Half::Upper)?;
    c.is(&[[16, 6], [99, 3]]);
    blas::syr(one, &y, c.output(), Half::Upper)?;
    blas::syr2(one, &y, &x[..2], c.output(), Half::Upper)?;
    c.is(&[[64, 20], [99, 7]]);
    Ok(())
}

fn mistakes() -> Result<()> {
    let (cells, mut out) = ([0.0; 6], [0.0; 6]);
    assert!(matches!(
        Matrix::by_rows(&cells[..], 2, 4),
        Err(Error::Length { .. })
    ));
    assert!(matches!(
        blas::dot(&cells, &cells[1..]),
        Err(Error::Length { .. })
    ));
    let a = Matrix::by_rows(&cells[..], 2, 3)?;
    let misfit = blas::gemm(1.0, a, a, 0.0, Matrix::by_rows(&mut out[..], 2, 3)?);
    assert_eq!(
        misfit.unwrap_err().to_string(),
        "`b` is 2 by 3, but this call needs 3 by 3"
    );
    let (square, c) = (a.block(0..2, 0..2), Matrix::by_columns(&mut out[..], 2, 3)?);
    let mixed = blas::symm(Side::Left, 1.0, square, Half::Upper, a, 0.0, c);
    assert!(matches!(mixed, Err(Error::Layouts { .. })));
    Ok(())
}
