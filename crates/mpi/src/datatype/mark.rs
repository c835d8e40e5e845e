//! One byte for what a datatype is made of, so that a receive can be held against its send.

use super::{Datatype, Element, Scalar};

const NAMES: [&str; 13] = [
    "8-bit integers",
    "16-bit integers",
    "32-bit integers",
    "64-bit integers",
    "128-bit integers",
    "unsigned 8-bit integers",
    "unsigned 16-bit integers",
    "unsigned 32-bit integers",
    "unsigned 64-bit integers",
    "floats",
    "doubles",
    "long doubles",
    "booleans",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark(pub u8);

impl Mark {
    /// Of bytes, which may stand for anything, and of a mixture.
    pub const ANY: Self = Self(0);

    pub fn of(datatype: &Datatype) -> Self {
        match datatype.element() {
            None | Some(Element::Scalar(Scalar::Byte)) => Self::ANY,
            Some(Element::Located(value)) if value != Scalar::I32 => Self::ANY,
            Some(element) => Self(element.first_part() as u8 + 1),
        }
    }

    #[inline]
    pub fn clashes_with(self, other: Self) -> bool {
        self != other && self != Self::ANY && other != Self::ANY
    }

    pub fn name(self) -> &'static str {
        let index = usize::from(self.0).checked_sub(1);
        index.and_then(|it| NAMES.get(it)).unwrap_or(&"anything")
    }
}
