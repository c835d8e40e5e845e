//! The types that travel as they are.

use gangway_abi::constants::*;

use crate::Layout;
use crate::error::{Result, to_int};

/// A type whose slices are sent and received in place: the integers, the floats, and arrays and
/// structs of elements.
///
/// ```no_run
/// #[derive(Clone, Copy, gangway_sdk::Element)]
/// #[repr(C)]
/// struct Particle {
///     species: u8,
///     position: [f64; 3],
/// }
///
/// # let world = gangway_sdk::init()?;
/// world.send(&[Particle { species: 1, position: [0.0; 3] }], 0, 7)?;
/// # Ok::<(), gangway_sdk::Error>(())
/// ```
///
/// Only the fields travel, never the padding. Any bits may arrive, so a field that forbids some, such
/// as a `bool` or a reference, does not compile:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, gangway_sdk::Element)]
/// struct Cell(f64, bool);
/// ```
///
/// # Safety
///
/// Derive it. Every bit pattern must be a valid value, and the hidden items must describe exactly
/// the numbers in the type, since the host reads and writes those.
pub unsafe trait Element: Copy + 'static {
    /// Its size without padding.
    #[doc(hidden)]
    const BYTES: usize;
    /// MPI's own datatype for it, if there is one.
    #[doc(hidden)]
    const BASIC: Option<i32> = None;

    /// Adds the numbers of one that lies at `offset`.
    #[doc(hidden)]
    fn describe(offset: usize, layout: &mut Layout);
}

// SAFETY: an array is its elements, end to end.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const BYTES: usize = N * T::BYTES;

    fn describe(offset: usize, layout: &mut Layout) {
        (0..N).for_each(|index| T::describe(offset + index * size_of::<T>(), layout));
    }
}

macro_rules! elements {
    ($($type:ty => $handle:expr,)*) => {$(
        // SAFETY: it is one number, of the size that the datatype has.
        unsafe impl Element for $type {
            const BYTES: usize = size_of::<Self>();
            const BASIC: Option<i32> = Some($handle);

            fn describe(offset: usize, layout: &mut Layout) {
                layout.push($handle, offset..offset + Self::BYTES);
            }
        }
    )*};
}

elements! {
    i8 => MPI_INT8_T,
    i16 => MPI_INT16_T,
    i32 => MPI_INT32_T,
    i64 => MPI_INT64_T,
    isize => if isize::BITS == 32 { MPI_INT32_T } else { MPI_INT64_T },
    u8 => MPI_UINT8_T,
    u16 => MPI_UINT16_T,
    u32 => MPI_UINT32_T,
    u64 => MPI_UINT64_T,
    usize => if usize::BITS == 32 { MPI_UINT32_T } else { MPI_UINT64_T },
    f32 => MPI_FLOAT,
    f64 => MPI_DOUBLE,
}

pub(crate) fn zeroed<T: Element>() -> T {
    // SAFETY: every bit pattern is a valid element.
    unsafe { std::mem::zeroed() }
}

/// A slice's length as MPI takes it.
pub(crate) fn count<T>(slice: &[T]) -> Result<i32> {
    to_int("count", slice.len() as u64)
}

/// Where a slice starts, for the host to read.
pub(crate) fn start<T: Element>(slice: &[T]) -> *const std::ffi::c_void {
    // An empty slice of bytes dangles at address 1, which MPI would take for MPI_IN_PLACE.
    static NOTHING: u64 = 0;
    if slice.is_empty() {
        (&raw const NOTHING).cast()
    } else {
        slice.as_ptr().cast()
    }
}

/// Where a slice starts, for the host to write.
pub(crate) fn start_mut<T: Element>(slice: &mut [T]) -> *mut std::ffi::c_void {
    // As in `start`, but at another address, since MPI refuses buffers that are the same.
    static NOWHERE: u64 = 0;
    if slice.is_empty() {
        (&raw const NOWHERE).cast_mut().cast()
    } else {
        slice.as_mut_ptr().cast()
    }
}
