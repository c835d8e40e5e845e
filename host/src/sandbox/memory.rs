//! A rank's linear memory, as the host may touch it.
//!
//! Other threads copy messages into a rank's memory at any time, so no Rust reference ever points
//! into it. Everything here is a bounds check followed by a raw copy.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use bytemuck::Pod;
use rustix::mm::{Advice, madvise};

use super::engine::ADDRESS_SPACE;

#[cfg(target_endian = "big")]
compile_error!("guest values are copied as they lie, and WebAssembly is little-endian");

/// A guest named bytes that are not in its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{len} bytes at address {address:#x} lie outside the rank's memory")]
pub(crate) struct BadAddress {
    pub(crate) address: u32,
    pub(crate) len: u64,
}

/// A handle on one rank's memory. Every copy of it sees the memory's current size.
#[derive(Clone, Copy)]
pub(crate) struct GuestMemory(&'static Extent);

/// Invariant: `size` bytes from `base` are mapped, and stay so while a handle can be used. Only the
/// rank's own thread changes either.
struct Extent {
    base: AtomicPtr<u8>,
    size: AtomicUsize,
}

impl GuestMemory {
    /// A memory of no bytes, which is what a rank has until it is instantiated.
    pub(crate) fn empty() -> Self {
        Self(Box::leak(Box::new(Extent {
            base: AtomicPtr::new(ptr::dangling_mut()),
            size: AtomicUsize::new(0),
        })))
    }

    /// # Safety
    /// `size` bytes from `base` must stay readable and writable while any copy of this can be used.
    pub(super) unsafe fn attach(self, base: *mut u8, size: usize) {
        self.0.base.store(base, Relaxed);
        self.0.size.store(size, Relaxed);
    }

    /// # Safety
    /// The attached memory must have `size` bytes by the time this handle is next used.
    pub(super) unsafe fn set_size(self, size: usize) {
        self.0.size.store(size, Relaxed);
    }

    /// Asks for huge pages wherever the memory grows by enough to hold one. Large arrays fill
    /// several times faster, and what a rank starts with is left alone, so it starts as quickly.
    pub(super) fn grow_in_huge_pages(self) {
        let end = self.0.base.load(Relaxed).wrapping_add(self.size());
        let room = ADDRESS_SPACE as usize - self.size();
        // SAFETY: this advice changes neither contents nor protection. A kernel may refuse it.
        let _ = unsafe { madvise(end.cast(), room, Advice::LinuxHugepage) };
    }

    #[inline]
    pub(crate) fn size(self) -> usize {
        self.0.size.load(Relaxed)
    }

    /// The host's address for `len` guest bytes, valid for as long as the rank's fabric lasts.
    #[inline]
    pub(crate) fn range(self, address: u32, len: u64) -> Result<*mut u8, BadAddress> {
        if u64::from(address).saturating_add(len) > self.size() as u64 {
            return Err(BadAddress { address, len });
        }
        Ok(self.0.base.load(Relaxed).wrapping_add(address as usize))
    }

    #[inline]
    pub(crate) fn read<T: Pod>(self, address: u32) -> Result<T, BadAddress> {
        let source = self.range(address, size_of::<T>() as u64)?;
        // SAFETY: the range is mapped, and any bytes are a valid `Pod`.
        Ok(unsafe { source.cast::<T>().read_unaligned() })
    }

    #[inline]
    pub(crate) fn write<T: Pod>(self, address: u32, value: T) -> Result<(), BadAddress> {
        let target = self.range(address, size_of::<T>() as u64)?;
        // SAFETY: the range is mapped, and no reference points into it.
        unsafe { target.cast::<T>().write_unaligned(value) };
        Ok(())
    }

    pub(crate) fn read_vec<T: Pod>(self, address: u32, count: u32) -> Result<Vec<T>, BadAddress> {
        let len = u64::from(count).saturating_mul(size_of::<T>() as u64);
        let source = self.range(address, len)?;
        let mut values = Vec::<T>::with_capacity(count as usize);
        // SAFETY: the source is mapped, the vector has room for `len` bytes, and any bytes are a
        // valid `Pod`.
        unsafe {
            ptr::copy_nonoverlapping(source, values.as_mut_ptr().cast(), len as usize);
            values.set_len(count as usize);
        }
        Ok(values)
    }

    pub(crate) fn write_slice<T: Pod>(self, address: u32, values: &[T]) -> Result<(), BadAddress> {
        let len = size_of_val(values);
        let target = self.range(address, len as u64)?;
        // SAFETY: the target is mapped, and `values` is a reference, so it lies elsewhere.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr().cast(), target, len) };
        Ok(())
    }
}

#[cfg(test)]
impl GuestMemory {
    /// A memory that holds `bytes` and belongs to no rank.
    pub(crate) fn holding(bytes: &[u8]) -> Self {
        let memory = Self::empty();
        // SAFETY: the bytes are leaked, so they outlive everything.
        unsafe { memory.attach(bytes.to_vec().leak().as_mut_ptr(), bytes.len()) };
        memory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_end_at_the_last_byte_and_never_wrap() {
        let memory = GuestMemory::holding(&[0; 16]);
        assert!(memory.range(0, 16).is_ok());
        assert!(memory.range(16, 0).is_ok());
        assert!(memory.range(1, 16).is_err());
        assert!(memory.range(17, 0).is_err());
        assert!(memory.range(u32::MAX, 2).is_err());
        assert!(memory.range(8, u64::MAX).is_err());
        assert!(memory.read_vec::<u64>(0, u32::MAX).is_err());
        assert!(GuestMemory::empty().read::<u8>(0).is_err());
    }

    #[test]
    fn values_need_no_alignment() {
        let memory = GuestMemory::holding(&[0; 16]);
        memory.write_slice(1, &[7u32, 9]).unwrap();
        assert_eq!(memory.read::<u32>(5), Ok(9));
        assert_eq!(memory.read_vec::<u32>(1, 2), Ok(vec![7, 9]));
    }
}
