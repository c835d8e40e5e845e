//! One MPI call in progress: its checked way to the guest's memory and objects.

use std::borrow::Cow;

use bytemuck::Pod;
use gangway_abi::constants::*;
use gangway_mpi::{Buffer, Comm, Datatype};
use wasmtime::Caller;

use super::communicators::Communicator;
use super::fault::{Fault, Result, natural};
use super::{Phase, Rank, predefined};
use crate::sandbox::{Guest, GuestMemory};

/// An address in the guest.
pub(super) type Pointer = u32;

pub(super) const IN_PLACE: Pointer = MPI_IN_PLACE as Pointer;

pub(super) struct Call<'a> {
    pub caller: Caller<'a, Guest>,
    pub rank: &'a Rank,
    pub memory: GuestMemory,
    /// That of the last communicator that the call looked at; at first, the world's.
    pub errhandler: i32,
}

/// When a function may be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Running,
    Always,
}

impl Call<'_> {
    #[inline]
    pub fn run(
        caller: Caller<'_, Guest>,
        function: &str,
        when: When,
        body: impl FnOnce(&mut Call<'_>) -> Result,
    ) -> wasmtime::Result<i32> {
        let (rank, memory) = (caller.data().mpi.0.clone(), caller.data().memory);
        let mut call = Call {
            caller,
            rank: &rank,
            memory,
            errhandler: rank.world.errhandler.get(),
        };
        let result = match rank.phase.get() {
            Phase::Fresh if when == When::Running => {
                Err(Fault::new(MPI_ERR_OTHER, "MPI_Init has not been called"))
            }
            Phase::Finalized if when == When::Running => {
                Err(Fault::new(MPI_ERR_OTHER, "MPI_Finalize has been called"))
            }
            _ => body(&mut call),
        };
        result.map_or_else(
            |fault| fault.resolve(function, call.errhandler),
            |()| Ok(MPI_SUCCESS),
        )
    }

    #[inline]
    pub fn read<T: Pod>(&self, at: Pointer) -> Result<T> {
        Ok(self.memory.read(not_null(at)?)?)
    }

    #[inline]
    pub fn write<T: Pod>(&self, at: Pointer, value: T) -> Result {
        Ok(self.memory.write(not_null(at)?, value)?)
    }

    pub fn write_flag(&self, at: Pointer, flag: bool) -> Result {
        self.write(at, i32::from(flag))
    }

    /// Writes a count or rank, or `MPI_UNDEFINED` if there is none or it does not fit an `int`.
    pub fn write_or_undefined(&self, at: Pointer, value: Option<usize>) -> Result {
        self.write(
            at,
            value
                .and_then(|value| i32::try_from(value).ok())
                .unwrap_or(MPI_UNDEFINED),
        )
    }

    pub fn read_array<T: Pod>(&self, at: Pointer, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        Ok(self.memory.read_vec(not_null(at)?, count as u32)?)
    }

    pub fn write_array<T: Pod>(&self, at: Pointer, values: &[T]) -> Result {
        if values.is_empty() {
            return Ok(());
        }
        Ok(self.memory.write_slice(not_null(at)?, values)?)
    }

    /// Writes `text` into `room` bytes with its NUL, and its length.
    pub fn write_text(&self, at: Pointer, len_at: Pointer, text: &str, room: i32) -> Result {
        let text = &text[..text.floor_char_boundary(room as usize - 1)];
        self.write_array(at, &[text.as_bytes(), b"\0"].concat())?;
        self.write(len_at, text.len() as i32)
    }

    #[inline]
    pub fn with_communicator<R>(
        &mut self,
        handle: i32,
        act: impl FnOnce(&Communicator) -> R,
    ) -> Result<R> {
        let act = |communicator: &Communicator| (communicator.errhandler.get(), act(communicator));
        let result;
        (self.errhandler, result) = match handle {
            MPI_COMM_WORLD => act(&self.rank.world),
            MPI_COMM_SELF => act(&self.rank.alone),
            _ => self
                .rank
                .communicators
                .with(handle, |communicator| act(communicator))?,
        };
        Ok(result)
    }

    #[inline]
    pub fn comm(&mut self, handle: i32) -> Result<Comm> {
        self.with_communicator(handle, |communicator| communicator.comm.clone())
    }

    /// Any datatype, committed or not.
    pub fn datatype(&self, handle: i32) -> Result<Cow<'static, Datatype>> {
        match predefined::datatype(handle) {
            Some(datatype) => Ok(Cow::Borrowed(datatype)),
            None => Ok(Cow::Owned(self.rank.datatypes.get(handle)?.datatype)),
        }
    }

    #[inline]
    pub fn committed(&self, handle: i32) -> Result<Cow<'static, Datatype>> {
        if let Some(datatype) = predefined::datatype(handle) {
            return Ok(Cow::Borrowed(datatype));
        }
        let derived = self.rank.datatypes.get(handle)?;
        if !derived.committed {
            return Err(Fault::new(
                MPI_ERR_TYPE,
                "the datatype has not been committed with MPI_Type_commit",
            ));
        }
        Ok(Cow::Owned(derived.datatype))
    }

    #[inline]
    pub fn buffer(&self, at: Pointer, count: i32, datatype: i32) -> Result<Buffer> {
        self.buffer_at(at.into(), natural(count)?, &*self.committed(datatype)?)
    }

    /// `None` for `MPI_IN_PLACE`.
    pub fn buffer_unless_in_place(
        &self,
        at: Pointer,
        count: i32,
        datatype: i32,
    ) -> Result<Option<Buffer>> {
        (at != IN_PLACE)
            .then(|| self.buffer(at, count, datatype))
            .transpose()
    }

    /// Every guest buffer that the engine sees is made here.
    #[inline]
    pub fn buffer_at(&self, origin: i64, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let span = datatype.span(count)?;
        if span.is_empty() {
            return Ok(Buffer::EMPTY);
        }
        // The guest's own address arithmetic wraps, and to it an `MPI_Aint` above 2 GiB is negative.
        let start = origin.wrapping_add(span.start) as Pointer;
        if start <= IN_PLACE {
            let cause = if start == 0 {
                "a buffer is NULL"
            } else {
                "MPI_IN_PLACE is not allowed for this buffer"
            };
            return Err(Fault::new(MPI_ERR_BUFFER, cause));
        }
        let len = span.end.abs_diff(span.start);
        let first = self
            .memory
            .range(start, len)
            .map_err(|error| Fault::new(MPI_ERR_BUFFER, error))?;
        let origin = first.wrapping_offset(span.start.wrapping_neg() as isize);
        // SAFETY: the whole span lies in the guest's memory, which stays in place until the process
        // exits and is never borrowed.
        let buffer = unsafe { Buffer::typed(origin, count, datatype)? };
        if u32::try_from(buffer.len()).is_err() {
            return Err(Fault::new(
                MPI_ERR_COUNT,
                "a message must be smaller than 4 GiB",
            ));
        }
        Ok(buffer)
    }

    #[inline]
    pub fn wait_until<T>(&mut self, ready: impl FnMut() -> Option<T>) -> Result<T> {
        self.rank.port.block_until(self, ready)
    }

    #[inline]
    pub fn finish<T>(
        &mut self,
        operation: impl Future<Output = gangway_mpi::Result<T>>,
    ) -> Result<T> {
        Ok(self.rank.port.block_on(self, operation)??)
    }

    /// Makes progress, and looks once.
    pub fn test<T>(&mut self, ready: impl FnOnce() -> Option<T>) -> Result<Option<T>> {
        self.rank.port.progress(self)?;
        let value = ready();
        if value.is_none() {
            self.rank.port.relax();
        }
        Ok(value)
    }
}

/// Address 0 is real memory in Wasm, so nothing else would catch this mistake.
#[inline]
fn not_null(pointer: Pointer) -> Result<Pointer> {
    if pointer == 0 {
        return Err(Fault::new(MPI_ERR_ARG, "a pointer argument is NULL"));
    }
    Ok(pointer)
}
