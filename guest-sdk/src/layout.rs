//! Where an element keeps its numbers, and the MPI datatype that says so.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use gangway_abi::constants::MPI_DATATYPE_NULL;

use crate::element::count;
use crate::error::check;
use crate::sys::{self, Handle};
use crate::{Element, Result};

/// The numbers in an element, which leave out its padding.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Layout {
    runs: Vec<Run>,
}

/// Neighbouring numbers of one type.
#[derive(Debug)]
struct Run {
    basic: Handle,
    count: i32,
    bytes: Range<usize>,
}

impl Layout {
    pub(crate) fn of<T: Element>() -> Self {
        let mut layout = Self::default();
        T::describe(0, &mut layout);
        layout
    }

    pub(crate) fn push(&mut self, basic: Handle, bytes: Range<usize>) {
        match self.runs.last_mut() {
            Some(run) if run.basic == basic && run.bytes.end == bytes.start => {
                (run.count, run.bytes.end) = (run.count + 1, bytes.end);
            }
            _ => self.runs.push(Run {
                basic,
                count: 1,
                bytes,
            }),
        }
    }

    /// Copies one element's numbers.
    ///
    /// # Safety
    /// Each of those must be readable at its offset from `from`, and writable at that from `to`.
    pub(crate) unsafe fn copy(&self, from: *const u8, to: *mut u8) {
        for Run { bytes, .. } in &self.runs {
            let (from, to) = (from.wrapping_add(bytes.start), to.wrapping_add(bytes.start));
            // SAFETY: the caller's promise.
            unsafe { from.copy_to(to, bytes.len()) };
        }
    }

    fn commit(&self, size: usize) -> Result<Handle> {
        let column = |cell: fn(&Run) -> i32| self.runs.iter().map(cell).collect::<Vec<_>>();
        // No type is larger than `isize::MAX`, which has 32 bits in a guest.
        let offsets = column(|run| run.bytes.start as i32);
        let (counts, basics) = (column(|run| run.count), column(|run| run.basic));
        let (mut fields, mut whole) = (MPI_DATATYPE_NULL, MPI_DATATYPE_NULL);
        // SAFETY: the three columns have one cell for each run, and the handles are locals.
        unsafe {
            check(sys::MPI_Type_create_struct(
                count(&self.runs)?,
                counts.as_ptr(),
                offsets.as_ptr(),
                basics.as_ptr(),
                &mut fields,
            ))?;
            check(sys::MPI_Type_create_resized(
                fields,
                0,
                size as i32,
                &mut whole,
            ))?;
            check(sys::MPI_Type_free(&mut fields))?;
            check(sys::MPI_Type_commit(&mut whole))?;
        }
        Ok(whole)
    }
}

/// A derived one is made on first use, and kept for good.
pub(crate) fn datatype<T: Element>() -> Result<Handle> {
    thread_local! {
        static MADE: RefCell<BTreeMap<TypeId, Handle>> = RefCell::default();
    }
    const { assert!(T::BYTES > 0, "an element must hold a number") };
    let id = TypeId::of::<T>();
    if let Some(handle) = T::BASIC.or_else(|| MADE.with_borrow(|made| made.get(&id).copied())) {
        return Ok(handle);
    }
    let handle = Layout::of::<T>().commit(size_of::<T>())?;
    MADE.with_borrow_mut(|made| made.insert(id, handle));
    Ok(handle)
}
