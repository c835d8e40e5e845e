//! What a request holds while the host writes to it, and gives back afterwards.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::element::start_mut;
use crate::{Element, Result, Status};

/// What a [`Request`](crate::Request) holds until it completes.
pub trait Held {
    /// What waiting for the request yields.
    type Output;

    /// Gives it back.
    ///
    /// # Safety
    ///
    /// The operation that used it must have completed, with `status`.
    #[doc(hidden)]
    unsafe fn release(self, status: Status) -> Result<Self::Output>;
}

impl Held for () {
    type Output = ();

    unsafe fn release(self, _: Status) -> Result<()> {
        Ok(())
    }
}

/// A buffer that a collective is filling.
#[derive(Debug)]
pub struct Lent<'env, T> {
    /// Not a reference, which would let the compiler assume that nothing else writes to it.
    pub(crate) start: *mut c_void,
    length: usize,
    borrow: PhantomData<&'env mut [T]>,
}

impl<'env, T: Element> Lent<'env, T> {
    pub(crate) fn new(buffer: &'env mut [T]) -> Self {
        Self {
            length: buffer.len(),
            start: start_mut(buffer),
            borrow: PhantomData,
        }
    }
}

impl<'env, T: Element> Held for Lent<'env, T> {
    type Output = &'env mut [T];

    unsafe fn release(self, _: Status) -> Result<Self::Output> {
        if self.length == 0 {
            // Its start stands in for the slice's own, and may not be aligned for `T`.
            return Ok(&mut []);
        }
        // SAFETY: these are the parts of a slice borrowed for 'env, which the host is done with.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.start.cast(), self.length) })
    }
}

/// A buffer that a message is arriving in.
#[derive(Debug)]
pub struct Receiving<'env, T>(pub(crate) Lent<'env, T>);

impl<'env, T: Element> Held for Receiving<'env, T> {
    type Output = (&'env mut [T], Status);

    unsafe fn release(self, status: Status) -> Result<Self::Output> {
        // SAFETY: the caller's promise is the same.
        let buffer = unsafe { self.0.release(status) }?;
        Ok((&mut buffer[..status.count::<T>()?], status))
    }
}
