//! The predefined types that every datatype is made of.

use serde::{Deserialize, Serialize};

/// How a predefined type's bytes are to be read in a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// IEEE binary128, which is `long double` on wasm32.
    F128,
    Bool,
    /// Bits with no arithmetic meaning.
    Byte,
}

impl Scalar {
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool | Self::Byte => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::F128 => 16,
        }
    }
}

/// The unit that a built-in reduction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Scalar(Scalar),
    /// A real part, then an imaginary one.
    Complex(Scalar),
    /// A value, then the 32-bit index that `MAXLOC` and `MINLOC` carry with it.
    Located(Scalar),
    /// As in Fortran: a value, then an index of the value's own type.
    Pair(Scalar),
}

impl Element {
    pub const fn first_part(self) -> Scalar {
        let (Self::Scalar(part) | Self::Complex(part) | Self::Located(part) | Self::Pair(part)) =
            self;
        part
    }

    /// Its bytes in a message, where nothing is padded.
    pub const fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Complex(part) | Self::Pair(part) => 2 * part.size(),
            Self::Located(value) => value.size() + 4,
        }
    }
}
