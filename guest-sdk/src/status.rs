//! Which messages a receive accepts, and which one it got.

use gangway_abi::constants::{MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_BYTE};

use crate::error::{check, to_int};
use crate::sys::{self, RawStatus};
use crate::{Communicator, Element, Error, Result};

/// In place of a rank or a tag, accepts every one.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// Whose messages to accept: made from a rank, or from [`Any`].
#[derive(Clone, Copy, Debug)]
pub struct Source(Option<usize>);

impl From<usize> for Source {
    fn from(rank: usize) -> Self {
        Self(Some(rank))
    }
}

impl From<Any> for Source {
    fn from(_: Any) -> Self {
        Self(None)
    }
}

impl Source {
    pub(crate) fn raw(self, comm: &Communicator<'_>) -> Result<i32> {
        self.0.map_or(Ok(MPI_ANY_SOURCE), |rank| comm.peer(rank))
    }
}

/// Which tags to accept: made from a `u32`, or from [`Any`].
#[derive(Clone, Copy, Debug)]
pub struct Tag(Option<u32>);

impl From<u32> for Tag {
    fn from(tag: u32) -> Self {
        Self(Some(tag))
    }
}

impl From<Any> for Tag {
    fn from(_: Any) -> Self {
        Self(None)
    }
}

impl Tag {
    pub(crate) fn raw(self) -> Result<i32> {
        self.0
            .map_or(Ok(MPI_ANY_TAG), |tag| to_int("tag", tag.into()))
    }
}

/// Describes a message that was received or probed.
#[derive(Clone, Copy, Debug)]
pub struct Status(pub(crate) RawStatus);

impl Status {
    /// The rank that sent it.
    pub fn source(&self) -> usize {
        self.0.source as usize
    }

    /// The tag that it was sent with.
    pub fn tag(&self) -> u32 {
        self.0.tag as u32
    }

    /// How many elements of type `T` it holds.
    pub fn count<T: Element>(&self) -> Result<usize> {
        const { assert!(T::BYTES > 0, "an element must hold a number") };
        let mut bytes = 0;
        // SAFETY: reads our status and writes one integer, to a local.
        check(unsafe { sys::MPI_Get_count(&self.0, MPI_BYTE, &mut bytes) })?;
        let bytes = bytes as usize;
        if !bytes.is_multiple_of(T::BYTES) {
            return Err(Error::WrongType {
                bytes,
                element: std::any::type_name::<T>(),
            });
        }
        Ok(bytes / T::BYTES)
    }
}
