//! The types that travel as they are.

use gangway_abi::constants::*;

use crate::error::{Result, to_int};

/// A type whose slices are sent and received in place: the integers and the floats.
///
/// Every bit pattern is a valid value, so no message can make an invalid one. To send a
/// `#[repr(C)]` struct without a copy, cast its slice with `bytemuck::cast_slice`.
pub trait Element: bytemuck::Pod + sealed::Datatype {}

pub(crate) mod sealed {
    /// Private, since the host trusts `HANDLE` for the size of an element.
    pub trait Datatype {
        const HANDLE: i32;
    }
}

macro_rules! elements {
    ($($type:ty => $handle:expr,)*) => {$(
        impl Element for $type {}
        impl sealed::Datatype for $type {
            const HANDLE: i32 = $handle;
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
