//! Dense linear algebra in `f32` and `f64`, which runs on the node's own BLAS at native speed.
//!
//! ```no_run
//! use gangway_sdk::blas::{self, Matrix};
//!
//! let (a, mut c) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [0.0; 4]);
//! let a = Matrix::by_rows(&a[..], 2, 3)?;
//! blas::gemm(1.0, a, a.transposed(), 0.0, Matrix::by_rows(&mut c[..], 2, 2)?)?;
//! assert_eq!(c, [14.0, 32.0, 32.0, 77.0]);
//! # Ok::<(), gangway_sdk::Error>(())
//! ```
//!
//! Each function has the name and the meaning of a BLAS routine. Sizes, strides and transpositions
//! come from the operands, and any that do not agree are an [`Error`](crate::Error). A program that
//! calls one runs only on nodes that allow the BLAS.

mod level1;
mod level2;
mod level3;
mod operands;
mod routines;

use gangway_abi::blas as flags;

pub use self::level1::*;
pub use self::level2::*;
pub use self::level3::*;
pub use self::operands::{Matrix, Vector};
pub use self::routines::Real;

/// The half of a symmetric or triangular matrix that is used, with the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Half {
    /// Above the diagonal.
    Upper = flags::UPPER,
    /// Below the diagonal.
    Lower = flags::LOWER,
}

/// What a triangular matrix has on its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Diagonal {
    /// What is stored there.
    Stored = flags::NON_UNIT,
    /// Ones, whatever is stored there.
    Unit = flags::UNIT,
}

/// Where a square matrix stands in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Side {
    /// `a · b`.
    Left = flags::LEFT,
    /// `b · a`.
    Right = flags::RIGHT,
}
