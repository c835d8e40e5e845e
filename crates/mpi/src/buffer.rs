//! Views of memory that any thread may copy to or from.
//!
//! The memory may be a guest's, which changes under us, so it is never reached through a reference.

use std::alloc::Layout;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use crate::{Datatype, Error, Result};

/// The bytes of one message, wherever they lie. Cloning it copies no data.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The first byte; or, with a layout, the origin that its displacements count from.
    base: *mut u8,
    len: usize,
    /// For scattered memory: its datatype, and how many message bytes precede this view.
    layout: Option<(Datatype, usize)>,
    owner: Option<Arc<Allocation>>,
}

// SAFETY: whoever makes a buffer promises that its memory may be used from any thread.
unsafe impl Send for Buffer {}
// SAFETY: as above; the view itself never changes.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub const EMPTY: Self = Self {
        base: ptr::dangling_mut(),
        len: 0,
        layout: None,
        owner: None,
    };

    /// # Safety
    /// Until every operation given this buffer, or a view of it, has completed, any thread may read
    /// the `len` bytes at `start` and, if they are received into, write them.
    #[inline]
    pub unsafe fn from_raw(start: *mut u8, len: usize) -> Self {
        Self {
            base: start,
            len,
            layout: None,
            owner: None,
        }
    }

    /// Lets `read` use `bytes` as a buffer, which it must not write or keep.
    #[inline]
    pub(crate) fn lend<R>(bytes: &[u8], read: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: the bytes are borrowed for as long as the buffer is used.
        read(&unsafe { Self::from_raw(bytes.as_ptr().cast_mut(), bytes.len()) })
    }

    /// `count` items of `datatype` at `origin`.
    ///
    /// # Safety
    /// As for [`Self::from_raw`], for the bytes that `datatype.span(count)` gives around `origin`.
    #[inline]
    pub unsafe fn typed(origin: *mut u8, count: usize, datatype: &Datatype) -> Result<Self> {
        let len = datatype.size().checked_mul(count).ok_or(Error::Overflow)?;
        Ok(match datatype.contiguous_from() {
            _ if len == 0 => Self::EMPTY,
            Some(start) => Self {
                base: origin.wrapping_offset(start as isize),
                len,
                layout: None,
                owner: None,
            },
            None => Self {
                base: origin,
                len,
                layout: Some((datatype.clone(), 0)),
                owner: None,
            },
        })
    }

    /// Fresh memory that lives as long as any view of it.
    pub fn zeroed(len: usize) -> Result<Self> {
        let owner = Arc::new(Allocation::zeroed(len).ok_or(Error::NoMemory(len))?);
        Ok(Self {
            base: owner.start,
            len,
            layout: None,
            owner: Some(owner),
        })
    }

    /// A buffer that owns a copy of `values`.
    pub fn copy_of<T: bytemuck::Pod>(values: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(size_of_val(values))?;
        buffer.write(0, bytemuck::cast_slice(values));
        Ok(buffer)
    }

    /// A copy of the whole values that the buffer holds.
    pub fn to_vec<T: bytemuck::Pod>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.len / size_of::<T>()];
        self.read(0, bytemuck::cast_slice_mut(&mut values));
        values
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A view of some of the message's bytes.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        let mut view = self.clone();
        view.len = range.len();
        match &mut view.layout {
            Some((_, skip)) => *skip += range.start,
            None => view.base = view.base.wrapping_add(range.start),
        }
        view
    }

    /// `count` items of `datatype`, whose origin is `origin` bytes into this run, if they lie in it.
    pub(crate) fn overlay(&self, origin: i64, count: usize, datatype: &Datatype) -> Option<Self> {
        let span = datatype.span(count).ok()?;
        let (start, end) = (
            origin.checked_add(span.start)?,
            origin.checked_add(span.end)?,
        );
        if start < 0 || end > self.len as i64 {
            return None;
        }
        let origin = self.as_run()?.wrapping_offset(origin as isize);
        // SAFETY: the span lies in this buffer, whose maker vouched for it and its views.
        let view = unsafe { Self::typed(origin, count, datatype).ok()? };
        Some(Self {
            owner: self.owner.clone(),
            ..view
        })
    }

    /// Cuts the buffer into `count` views of equal length.
    pub fn blocks(&self, count: usize) -> Vec<Self> {
        let len = self.len / count;
        (0..count)
            .map(|block| self.slice(block * len..(block + 1) * len))
            .collect()
    }

    /// The first byte, if the buffer is one run.
    #[inline]
    pub(crate) fn as_run(&self) -> Option<*mut u8> {
        self.layout.is_none().then_some(self.base)
    }

    /// Whether this is the last view of memory made by [`Self::zeroed`].
    pub(crate) fn is_sole_owner(&mut self) -> bool {
        self.owner.as_mut().and_then(Arc::get_mut).is_some()
    }

    /// Copies message bytes out, from `at` on. They must all exist.
    #[inline]
    pub fn read(&self, at: usize, into: &mut [u8]) {
        // SAFETY: the slice is borrowed for the whole copy.
        unsafe { self.gather(at, into.as_mut_ptr(), into.len()) }
    }

    #[inline]
    pub fn write(&self, at: usize, from: &[u8]) {
        // SAFETY: the slice is borrowed for the whole copy.
        unsafe { self.scatter(at, from.as_ptr(), from.len()) }
    }

    /// Appends message bytes `range` to `to`, which is not zeroed first.
    pub(crate) fn append_to(&self, range: Range<usize>, to: &mut Vec<u8>) {
        to.reserve(range.len());
        // SAFETY: the room was just reserved, and `gather` fills all of it.
        unsafe {
            self.gather(range.start, to.as_mut_ptr().add(to.len()), range.len());
            to.set_len(to.len() + range.len());
        }
    }

    /// Copies all of `source` to the start of this buffer.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        if source.len > self.len {
            return Err(Error::Truncated {
                sent: source.len,
                room: self.len,
            });
        }
        self.copy_range_from(source, 0..source.len);
        Ok(())
    }

    /// Copies message bytes `range` of `source` to the same place in this buffer.
    #[inline]
    pub(crate) fn copy_range_from(&self, source: &Self, range: Range<usize>) {
        assert!(range.end <= self.len.min(source.len));
        let (at, len) = (range.start, range.len());
        match (source.as_run(), self.as_run()) {
            (Some(from), Some(to)) if from == to => {}
            // SAFETY: the range lies in the source's run, which its maker vouched for.
            (Some(from), _) => unsafe { self.scatter(at, from.add(at), len) },
            // SAFETY: the range lies in our run, which its maker vouched for.
            (_, Some(to)) => unsafe { source.gather(at, to.add(at), len) },
            (None, None) => self.bounce_from(source, range),
        }
    }

    #[inline(never)]
    fn bounce_from(&self, source: &Self, range: Range<usize>) {
        let mut bounce = [0; 4096];
        for at in range.clone().step_by(bounce.len()) {
            let part = &mut bounce[..(range.end - at).min(4096)];
            source.read(at, part);
            self.write(at, part);
        }
    }

    /// # Safety
    /// `to` must be writable for `len` bytes.
    #[inline]
    unsafe fn gather(&self, at: usize, mut to: *mut u8, len: usize) {
        // SAFETY: the runs lie in the buffer and add up to `len`.
        self.for_each_run(at, len, |run, len| unsafe {
            copy(run, to, len);
            to = to.add(len);
        });
    }

    /// # Safety
    /// `from` must be readable for `len` bytes.
    #[inline]
    unsafe fn scatter(&self, at: usize, mut from: *const u8, len: usize) {
        // SAFETY: the runs lie in the buffer and add up to `len`.
        self.for_each_run(at, len, |run, len| unsafe {
            copy(from, run, len);
            from = from.add(len);
        });
    }

    #[inline(always)]
    fn for_each_run(&self, at: usize, len: usize, mut visit: impl FnMut(*mut u8, usize)) {
        assert!(at <= self.len && len <= self.len - at);
        match &self.layout {
            _ if len == 0 => {}
            None => visit(self.base.wrapping_add(at), len),
            Some((datatype, skip)) => datatype.walk(0, skip + at, len, &mut |offset, len| {
                visit(self.base.wrapping_offset(offset as isize), len);
            }),
        }
    }
}

/// `ptr::copy`, without a call for the single values that strided types are full of. A guest may
/// pass buffers that overlap.
#[inline(always)]
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise is that of `ptr::copy`.
    unsafe {
        match len {
            4 => ptr::copy(from, to, 4),
            8 => ptr::copy(from, to, 8),
            _ => ptr::copy(from, to, len),
        }
    }
}

#[derive(Debug)]
struct Allocation {
    start: *mut u8,
    layout: Layout,
}

// SAFETY: it is plain heap memory, which any thread may use and free.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    fn zeroed(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), 16).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { std::alloc::alloc_zeroed(layout) };
        (!start.is_null()).then(|| Self { start, layout })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `alloc_zeroed` with this layout, and the last view is gone.
        unsafe { std::alloc::dealloc(self.start, self.layout) }
    }
}
