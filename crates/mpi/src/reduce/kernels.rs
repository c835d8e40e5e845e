//! The loops of the built-in reductions, over memory that may be unaligned and a guest's.

use std::cmp::Ordering;

use super::Builtin;
use super::arithmetic::{Located, Number, Quad, complex_product, complex_sum};
use crate::{Buffer, Element, Scalar};

/// `(left, right, out, bytes)`. All three must be valid for `bytes`.
pub(crate) type Kernel = unsafe fn(*const u8, *const u8, *mut u8, usize);

pub(super) fn apply(kernel: Kernel, item: usize, left: &Buffer, right: &Buffer, out: &Buffer) {
    assert!(left.len() == out.len() && right.len() == out.len());
    if let (Some(left), Some(right), Some(to)) = (left.as_run(), right.as_run(), out.as_run()) {
        // SAFETY: three runs of the same length.
        return unsafe { kernel(left, right, to, out.len()) };
    }
    let (mut lefts, mut rights) = ([0; 4096], [0; 4096]);
    let step = lefts.len() / item * item;
    for at in (0..out.len()).step_by(step) {
        let len = step.min(out.len() - at);
        left.read(at, &mut lefts[..len]);
        right.read(at, &mut rights[..len]);
        let in_place = rights.as_mut_ptr();
        // SAFETY: both arrays hold at least `len` bytes.
        unsafe { kernel(lefts.as_ptr(), in_place, in_place, len) };
        out.write(at, &rights[..len]);
    }
}

/// # Safety
/// As for [`Kernel`]; and any bit pattern must be a valid `T`.
#[inline(always)]
unsafe fn zip<T: Copy>(
    left: *const u8,
    right: *const u8,
    out: *mut u8,
    bytes: usize,
    op: impl Fn(T, T) -> T,
) {
    // Loading a batch before storing any of it lets the compiler vectorise although `out` aliases.
    const BATCH: usize = 16;
    let (left, right, out) = (left.cast::<T>(), right.cast::<T>(), out.cast::<T>());
    let count = bytes / size_of::<T>();
    let batched = count - count % BATCH;
    // SAFETY: every index is below `count`.
    unsafe {
        for at in (0..batched).step_by(BATCH) {
            let mut lefts = left.add(at).cast::<[T; BATCH]>().read_unaligned();
            let rights = right.add(at).cast::<[T; BATCH]>().read_unaligned();
            for (left, right) in lefts.iter_mut().zip(rights) {
                *left = op(*left, right);
            }
            out.add(at).cast::<[T; BATCH]>().write_unaligned(lefts);
        }
        for at in batched..count {
            out.add(at).write_unaligned(op(
                left.add(at).read_unaligned(),
                right.add(at).read_unaligned(),
            ));
        }
    }
}

macro_rules! kernel {
    ($type:ty, $op:expr) => {
        // SAFETY: the closure is only ever called as a `Kernel`, on numbers.
        Some(|left, right, out, bytes| unsafe { zip::<$type>(left, right, out, bytes, $op) })
    };
}

macro_rules! integer {
    ($type:ty, $op:expr) => {
        match $op {
            Builtin::LogicalAnd => kernel!($type, |a, b| <$type>::from(a != 0 && b != 0)),
            Builtin::LogicalOr => kernel!($type, |a, b| <$type>::from(a != 0 || b != 0)),
            Builtin::LogicalXor => kernel!($type, |a, b| <$type>::from((a != 0) != (b != 0))),
            Builtin::BitAnd => kernel!($type, |a, b| a & b),
            Builtin::BitOr => kernel!($type, |a, b| a | b),
            Builtin::BitXor => kernel!($type, |a, b| a ^ b),
            op => ordered::<$type>(op),
        }
    };
}

/// The kernel for `op`, where MPI defines it on `element`.
pub(super) fn select(op: Builtin, element: Element) -> Option<Kernel> {
    use Builtin::{BitAnd, BitOr, BitXor, LogicalAnd, LogicalOr, LogicalXor};
    match element {
        Element::Scalar(scalar) => match scalar {
            Scalar::I8 => integer!(i8, op),
            Scalar::I16 => integer!(i16, op),
            Scalar::I32 => integer!(i32, op),
            Scalar::I64 => integer!(i64, op),
            Scalar::I128 => integer!(i128, op),
            Scalar::Bool if !matches!(op, LogicalAnd | LogicalOr | LogicalXor) => None,
            Scalar::Byte if !matches!(op, BitAnd | BitOr | BitXor) => None,
            Scalar::U8 | Scalar::Bool | Scalar::Byte => integer!(u8, op),
            Scalar::U16 => integer!(u16, op),
            Scalar::U32 => integer!(u32, op),
            Scalar::U64 => integer!(u64, op),
            Scalar::F32 => ordered::<f32>(op),
            Scalar::F64 => ordered::<f64>(op),
            Scalar::F128 => ordered::<Quad>(op),
        },
        Element::Complex(Scalar::F32) => complex::<f32>(op),
        Element::Complex(Scalar::F64) => complex::<f64>(op),
        Element::Complex(Scalar::F128) => complex::<Quad>(op),
        Element::Located(Scalar::I16) => located::<i16, i32>(op),
        Element::Located(Scalar::I32) => located::<i32, i32>(op),
        Element::Located(Scalar::F32) => located::<f32, i32>(op),
        Element::Located(Scalar::F64) => located::<f64, i32>(op),
        Element::Located(Scalar::F128) => located::<Quad, i32>(op),
        Element::Pair(Scalar::F32) => located::<f32, f32>(op),
        Element::Pair(Scalar::F64) => located::<f64, f64>(op),
        Element::Complex(_) | Element::Located(_) | Element::Pair(_) => None,
    }
}

fn ordered<T: Number + PartialOrd>(op: Builtin) -> Option<Kernel> {
    match op {
        Builtin::Sum => kernel!(T, T::plus),
        Builtin::Product => kernel!(T, T::times),
        Builtin::Min => kernel!(T, |a, b| if b < a { b } else { a }),
        Builtin::Max => kernel!(T, |a, b| if b > a { b } else { a }),
        _ => None,
    }
}

fn complex<T: Number>(op: Builtin) -> Option<Kernel> {
    match op {
        Builtin::Sum => kernel!([T; 2], complex_sum),
        Builtin::Product => kernel!([T; 2], complex_product),
        _ => None,
    }
}

fn located<T: Number + PartialOrd, I: Number + PartialOrd>(op: Builtin) -> Option<Kernel> {
    match op {
        Builtin::MinLoc => kernel!(Located<T, I>, |a, b| a.extreme(b, Ordering::Less)),
        Builtin::MaxLoc => kernel!(Located<T, I>, |a, b| a.extreme(b, Ordering::Greater)),
        _ => None,
    }
}
