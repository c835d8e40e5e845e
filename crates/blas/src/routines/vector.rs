//! A caller's memory, and the vectors in it.
//!
//! Operands may overlap, and other threads may write to them, so no reference ever points there.
//! Either can spoil the numbers, and no address depends on those.

use std::ops::Range;

/// `f32` or `f64`. The plain routines compute in `f64` for both.
pub(super) trait Real: Copy + Into<f64> + Send + Sync + 'static {
    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn narrow(value: f64) -> Self {
        value
    }
}

/// The memory that a call's addresses refer to.
#[derive(Clone, Copy)]
pub struct Arena {
    base: *mut u8,
    size: usize,
    /// How much of each end has nothing readable beyond it.
    margin: u64,
}

/// Why some cells cannot be had.
pub(super) enum Misplaced {
    Unaligned,
    Outside,
}

impl Arena {
    /// # Safety
    /// `size` bytes from `base` must be initialised, readable and writable, with no reference
    /// pointing into them, during every call that is given this.
    pub unsafe fn new(base: *mut u8, size: usize) -> Self {
        Self {
            base,
            size,
            margin: 0,
        }
    }

    /// For memory that lies between unmapped pages. Some libraries' kernels read a little past
    /// their operands, so none is given an operand that is close to either end.
    pub fn guarded(self) -> Self {
        Self {
            margin: 512,
            ..self
        }
    }

    pub(super) fn is_near_an_end(self, address: u32, bytes: u64) -> bool {
        let (start, size) = (u64::from(address), self.size as u64);
        bytes > 0
            && (start < self.margin
                || start.saturating_add(bytes) > size.saturating_sub(self.margin))
    }

    /// `len` neighbouring cells. With none, the address does not matter.
    pub(super) fn cells<T>(self, address: u32, len: u64) -> Result<Vector<T>, Misplaced> {
        let bytes = len.saturating_mul(size_of::<T>() as u64);
        let first = self.base.wrapping_add(address as usize).cast::<T>();
        if len > 0 && bytes.saturating_add(address.into()) > self.size as u64 {
            return Err(Misplaced::Outside);
        }
        if len > 0 && !first.is_aligned() {
            return Err(Misplaced::Unaligned);
        }
        Ok(Vector {
            first,
            len: len as usize,
            step: 1,
        })
    }
}

/// Invariant: for every `i < len`, the cell `i * step` from `first` is aligned, and in an arena.
#[derive(Clone, Copy)]
pub(super) struct Vector<T> {
    first: *mut T,
    len: usize,
    step: isize,
}

// SAFETY: an arena belongs to no thread, and a call outlasts the threads that it gives work to.
unsafe impl<T: Real> Send for Vector<T> {}
// SAFETY: as above.
unsafe impl<T: Real> Sync for Vector<T> {}

impl<T: Real> Vector<T> {
    pub fn len(self) -> usize {
        self.len
    }

    pub fn step(self) -> isize {
        self.step
    }

    /// `len` of its cells, `step` apart. As in the BLAS, a negative step begins at the far end.
    pub fn every(self, step: isize, len: usize) -> Self {
        // A step that is never taken may be any number, and a library might overflow on it.
        let step = if len > 1 { step } else { 1 };
        let reach = len.saturating_sub(1).saturating_mul(step.unsigned_abs());
        assert!(self.step == 1 && (len == 0 || reach < self.len));
        Self {
            first: self.first.wrapping_add(if step < 0 { reach } else { 0 }),
            len,
            step,
        }
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(range.is_empty() || range.end <= self.len);
        Self {
            first: self.cell(range.start),
            len: range.len(),
            step: self.step,
        }
    }

    /// Its lowest address, which is how the BLAS takes it.
    pub fn lowest(self) -> *mut T {
        self.first.min(self.cell(self.len.saturating_sub(1)))
    }

    #[inline]
    fn cell(self, index: usize) -> *mut T {
        (self.first).wrapping_offset((index as isize).wrapping_mul(self.step))
    }

    /// Keeps every bit, unlike [`Self::get`].
    #[inline]
    pub fn load(self, index: usize) -> T {
        assert!(index < self.len);
        // SAFETY: the invariant; and any bits are a `Real`.
        unsafe { self.cell(index).read() }
    }

    #[inline]
    pub fn store(self, index: usize, value: T) {
        assert!(index < self.len);
        // SAFETY: the invariant.
        unsafe { self.cell(index).write(value) }
    }

    #[inline]
    pub fn get(self, index: usize) -> f64 {
        self.load(index).into()
    }

    #[inline]
    pub fn set(self, index: usize, value: f64) {
        self.store(index, T::narrow(value));
    }

    #[inline]
    pub fn values(self) -> impl Iterator<Item = f64> {
        (0..self.len).map(move |index| self.get(index))
    }
}
