//! The arithmetic of single values. Every type here is valid for any bit pattern.

use std::cmp::Ordering;

use rustc_apfloat::Float;
use rustc_apfloat::ieee;

pub(super) trait Number: Copy {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
            fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128, u8, u16, u32, u64);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn plus(self, other: Self) -> Self { self + other }
            fn minus(self, other: Self) -> Self { self - other }
            fn times(self, other: Self) -> Self { self * other }
        }
    )*};
}
floats!(f32, f64);

/// IEEE binary128, computed in software as the guest itself does.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Quad(u128);

impl Quad {
    fn value(self) -> ieee::Quad {
        ieee::Quad::from_bits(self.0)
    }
}

impl Number for Quad {
    fn plus(self, other: Self) -> Self {
        Self((self.value() + other.value()).value.to_bits())
    }

    fn minus(self, other: Self) -> Self {
        Self((self.value() - other.value()).value.to_bits())
    }

    fn times(self, other: Self) -> Self {
        Self((self.value() * other.value()).value.to_bits())
    }
}

impl PartialEq for Quad {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl PartialOrd for Quad {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value().partial_cmp(&other.value())
    }
}

pub(super) fn complex_sum<T: Number>([a, b]: [T; 2], [c, d]: [T; 2]) -> [T; 2] {
    [a.plus(c), b.plus(d)]
}

pub(super) fn complex_product<T: Number>([a, b]: [T; 2], [c, d]: [T; 2]) -> [T; 2] {
    [a.times(c).minus(b.times(d)), a.times(d).plus(b.times(c))]
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Located<T: Copy, I: Copy> {
    value: T,
    index: I,
}

impl<T: Copy + PartialOrd, I: Copy + PartialOrd> Located<T, I> {
    /// The one whose value compares as `wanted`; of equals, the one with the lower index.
    pub fn extreme(self, other: Self, wanted: Ordering) -> Self {
        match { other.value }.partial_cmp(&{ self.value }) {
            Some(Ordering::Equal) if { other.index } < { self.index } => other,
            Some(order) if order == wanted => other,
            _ => self,
        }
    }
}
