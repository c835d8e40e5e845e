//! Communicators: their ranks, and making new ones.

use std::marker::PhantomData;

use gangway_abi::constants::*;

use crate::error::{check, to_int};
use crate::sys::{self, Handle};
use crate::{Error, Result};

/// A set of ranks, numbered from 0, whose messages match only each other's.
///
/// One that is made from another borrows it, so none outlives the [`World`](crate::World):
///
/// ```compile_fail,E0505
/// let world = gangway_sdk::init().unwrap();
/// let copy = world.duplicate().unwrap();
/// drop(world);
/// copy.barrier().unwrap();
/// ```
#[derive(Debug)]
pub struct Communicator<'parent> {
    pub(crate) handle: Handle,
    rank: usize,
    size: usize,
    /// The pointer keeps it on the thread that called `init`.
    parent: PhantomData<(&'parent (), *const ())>,
}

impl Communicator<'_> {
    pub(crate) fn adopt(handle: Handle) -> Result<Self> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: each call writes at most one integer, to a local.
        unsafe {
            check(sys::MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN))?;
            check(sys::MPI_Comm_rank(handle, &mut rank))?;
            check(sys::MPI_Comm_size(handle, &mut size))?;
        }
        Ok(Self {
            handle,
            rank: rank as usize,
            size: size as usize,
            parent: PhantomData,
        })
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A communicator of the same ranks, with messages of its own. Every rank must call it.
    pub fn duplicate(&self) -> Result<Communicator<'_>> {
        let mut new = MPI_COMM_NULL;
        // SAFETY: writes one handle, to a local.
        check(unsafe { sys::MPI_Comm_dup(self.handle, &mut new) })?;
        Communicator::adopt(new)
    }

    /// The communicator of the ranks that give the same `colour`, in order of `key` and then of
    /// their ranks here. Every rank must call it.
    pub fn split(&self, colour: usize, key: i32) -> Result<Communicator<'_>> {
        let colour = to_int("colour", colour as u64)?;
        let mut new = MPI_COMM_NULL;
        // SAFETY: writes one handle, to a local.
        check(unsafe { sys::MPI_Comm_split(self.handle, colour, key, &mut new) })?;
        Communicator::adopt(new)
    }

    /// The communicator of the ranks on this rank's node. Every rank must call it.
    pub fn split_by_node(&self) -> Result<Communicator<'_>> {
        let mut new = MPI_COMM_NULL;
        // SAFETY: writes one handle, to a local.
        check(unsafe {
            sys::MPI_Comm_split_type(
                self.handle,
                MPI_COMM_TYPE_SHARED,
                0,
                MPI_INFO_NULL,
                &mut new,
            )
        })?;
        Communicator::adopt(new)
    }

    /// A rank's number as MPI takes it.
    pub(crate) fn peer(&self, rank: usize) -> Result<i32> {
        if rank < self.size {
            Ok(rank as i32)
        } else {
            Err(Error::NoSuchRank {
                rank,
                size: self.size,
            })
        }
    }
}

impl Drop for Communicator<'_> {
    fn drop(&mut self) {
        if self.handle != MPI_COMM_WORLD {
            // SAFETY: writes one handle, to our own field.
            unsafe { sys::MPI_Comm_free(&mut self.handle) };
        }
    }
}
