//! Reductions: the built-in ones, and [`Custom`]. Each is a type, so one that does not suit the
//! elements does not compile.
//!
//! ```compile_fail,E0277
//! # fn example(world: &gangway_sdk::World) {
//! world.all_reduce_one(1.5_f64, gangway_sdk::op::BitXor);
//! # }
//! ```

use gangway_abi::constants::*;

pub use crate::custom::Custom;
use crate::{Element, Result};

/// A reduction that is defined for elements of type `T`.
pub trait Op<T: Element>: sealed::Handle<T> {}

pub(crate) mod sealed {
    /// For one `T`, so that no other crate can apply a function to elements of another size.
    pub trait Handle<T> {
        fn handle(&self) -> crate::Result<i32>;
    }
}

macro_rules! ops {
    ($types:tt $($(#[$doc:meta])* $name:ident = $handle:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        ops!(@defined $name = $handle for $types);
    )*};
    (@defined $name:ident = $handle:ident for [$($type:ty),*]) => {$(
        impl Op<$type> for $name {}

        impl sealed::Handle<$type> for $name {
            fn handle(&self) -> Result<i32> {
                Ok($handle)
            }
        }
    )*};
}

ops! { [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64]
    /// The sum. Integers wrap around.
    Sum = MPI_SUM,
    /// The product. Integers wrap around.
    Product = MPI_PROD,
    /// The least.
    Min = MPI_MIN,
    /// The greatest.
    Max = MPI_MAX,
}

ops! { [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]
    /// The bits that are set in every integer.
    BitAnd = MPI_BAND,
    /// The bits that are set in any integer.
    BitOr = MPI_BOR,
    /// The bits that are set in an odd number of the integers.
    BitXor = MPI_BXOR,
    /// Whether every integer is non-zero.
    LogicalAnd = MPI_LAND,
    /// Whether any integer is non-zero.
    LogicalOr = MPI_LOR,
    /// Whether an odd number of the integers is non-zero.
    LogicalXor = MPI_LXOR,
}
