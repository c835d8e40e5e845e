//! One MPI call in progress: its checked way to the guest's memory and objects.

use std::borrow::Cow;

use bytemuck::Pod;
use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};
use gangway_mpi::{Buffer, Comm, Datatype, Declaration, Function};
use wasmtime::Caller;

use super::communicators::Communicator;
use super::fault::{Fault, Result, natural, require};
use super::{Phase, Rank, predefined};
use crate::sandbox::{Guest, GuestMemory};

/// An address in the guest.
pub(super) type Pointer = u32;

pub(super) const IN_PLACE: Pointer = MPI_IN_PLACE as Pointer;

pub(super) struct Call<'a> {
    pub caller: Caller<'a, Guest>,
    pub rank: &'a Rank,
    pub memory: GuestMemory,
    pub function: Function,
    /// The last communicator, window or file that the call looked at; at first, the world.
    pub blame: Blame,
}

/// The object that an error is raised on, and its error handler.
#[derive(Clone, Copy)]
pub(super) struct Blame {
    pub object: i32,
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
        function: Function,
        when: When,
        body: impl FnOnce(&mut Call<'_>) -> Result,
    ) -> wasmtime::Result<i32> {
        let (rank, memory) = (caller.data().mpi.0.clone(), caller.data().memory);
        let mut call = Call {
            caller,
            rank: &rank,
            memory,
            function,
            blame: Blame {
                object: MPI_COMM_WORLD,
                errhandler: rank.world.errhandler.get(),
            },
        };
        let outer = rank.gauge.enter(function);
        let result = match rank.phase.get() {
            Phase::Fresh if when == When::Running => {
                Err(Fault::new(MPI_ERR_OTHER, "MPI_Init has not been called"))
            }
            Phase::Finalized if when == When::Running => {
                Err(Fault::new(MPI_ERR_OTHER, "MPI_Finalize has been called"))
            }
            _ => body(&mut call),
        };
        rank.gauge.leave(outer);
        result.map_or_else(
            |fault| call.raise(function.name(), fault),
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

    /// A C string, or `None` if it is longer than `limit`.
    pub fn read_text(&self, at: Pointer, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut text = self.read_start_of_text(at, limit + 1)?;
        text.shrink_to_fit();
        Ok((text.len() <= limit).then_some(text))
    }

    /// Up to `limit` bytes of a C string.
    pub fn read_start_of_text(&self, at: Pointer, limit: usize) -> Result<Vec<u8>> {
        let left = self.memory.size().saturating_sub(at as usize);
        let mut text = self.read_array(at, limit.min(left).max(1))?;
        text.truncate(memchr::memchr(0, &text).unwrap_or(limit));
        Ok(text)
    }

    /// Writes as much of `text` as fits into `room` bytes, with a NUL. Gives its length.
    pub fn write_string(&self, at: Pointer, text: &[u8], room: usize) -> Result<usize> {
        let text = &text[..text.len().min(room.saturating_sub(1))];
        self.write_array(at, &[text, b"\0"].concat())?;
        Ok(text.len())
    }

    /// Like [`Self::write_string`], and writes the length too.
    pub fn write_text(
        &self,
        at: Pointer,
        len_at: Pointer,
        text: impl AsRef<[u8]>,
        room: i32,
    ) -> Result {
        let len = self.write_string(at, text.as_ref(), room as usize)?;
        self.write(len_at, len as i32)
    }

    /// Writes `MPI_UNDEFINED` for a value that does not fit.
    pub fn write_aint(&self, at: Pointer, value: i64) -> Result {
        self.write(at, i32::try_from(value).unwrap_or(MPI_UNDEFINED))
    }

    #[inline]
    pub fn with_communicator<R>(
        &mut self,
        handle: i32,
        act: impl FnOnce(&Communicator) -> R,
    ) -> Result<R> {
        let act = |communicator: &Communicator| (communicator.errhandler.get(), act(communicator));
        let (errhandler, result) = match handle {
            MPI_COMM_WORLD => act(&self.rank.world),
            MPI_COMM_SELF => act(&self.rank.alone),
            _ => self
                .rank
                .communicators
                .with(handle, |communicator| act(communicator))?,
        };
        self.blame = Blame {
            object: handle,
            errhandler,
        };
        Ok(result)
    }

    #[inline]
    pub fn comm(&mut self, handle: i32) -> Result<Comm> {
        self.with_communicator(handle, |communicator| communicator.comm.clone())
    }

    /// Begins a call that is collective over `comm`, and has nothing else to agree on.
    pub fn declare(&self, comm: &Comm) {
        self.declare_as(comm, Declaration::new(self.function, None, None, None));
    }

    #[inline]
    pub fn declare_as(&self, comm: &Comm, declaration: Declaration) {
        // A guest can find two declarations with one hash, so the guards behind it are fuzzed too.
        #[cfg(feature = "fuzzing")]
        if crate::fuzzing::is_driven() {
            return;
        }
        comm.declare(declaration);
    }

    #[inline]
    pub fn intracomm(&mut self, handle: i32) -> Result<Comm> {
        let comm = self.comm(handle)?;
        if comm.is_inter() {
            let cause = "an intercommunicator is not allowed here";
            return Err(Fault::new(MPI_ERR_COMM, cause));
        }
        Ok(comm)
    }

    /// Any datatype, committed or not.
    pub fn datatype(&self, handle: i32) -> Result<Cow<'static, Datatype>> {
        match predefined::datatype(handle) {
            Some(datatype) => Ok(Cow::Borrowed(datatype)),
            None => Ok(Cow::Owned(self.rank.datatypes.get(handle)?.ty.layout)),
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
        Ok(Cow::Owned(derived.ty.layout))
    }

    #[inline(always)]
    pub fn buffer(&self, at: Pointer, count: i32, datatype: i32) -> Result<Buffer> {
        match self.plain_buffer(at, count, datatype) {
            Some(buffer) => Ok(buffer),
            None => self.any_buffer(at, count, datatype),
        }
    }

    fn any_buffer(&self, at: Pointer, count: i32, datatype: i32) -> Result<Buffer> {
        // Programs leave the type of an empty message null.
        if count == 0 && datatype == MPI_DATATYPE_NULL {
            return Ok(Buffer::EMPTY);
        }
        self.buffer_at(
            at.into(),
            natural(count)?,
            &*self.committed_at(at, datatype)?,
        )
    }

    /// A committed datatype whose origin is the address `origin`, here or on another rank.
    #[inline]
    pub fn committed_at(&self, origin: Pointer, handle: i32) -> Result<Cow<'static, Datatype>> {
        match self.committed(handle)? {
            Cow::Owned(layout) if layout.span(1)?.start < -i64::from(origin) => {
                self.type_of(handle)?.wrapped_at(origin).map(Cow::Owned)
            }
            layout => Ok(layout),
        }
    }

    pub fn bytes(&self, at: Pointer, len: usize) -> Result<Buffer> {
        self.buffer_at(at.into(), len, &*self.committed(MPI_BYTE)?)
    }

    /// The guest's memory from its start, through `len` bytes at `at`.
    pub fn memory_through(&self, at: Pointer, len: usize) -> Result<Buffer> {
        let len = at as usize + self.bytes(at, len)?.len();
        let start = self.memory.range(0, len as u64)?;
        // SAFETY: the guest's memory stays in place until the process exits, and is never borrowed.
        Ok(unsafe { Buffer::from_raw(start, len) })
    }

    /// Every guest buffer that is not a plain one is made here.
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
        #[cfg(feature = "fuzzing")]
        crate::fuzzing::bound_message(buffer.len()).map_err(Fault::End)?;
        Ok(buffer)
    }

    #[inline]
    pub fn wait_until<T>(&mut self, ready: impl FnMut() -> Option<T>) -> Result<T> {
        #[cfg(feature = "fuzzing")]
        if crate::fuzzing::is_driven() {
            return self.wait_in_turn(ready);
        }
        self.rank.port.block_until(self, ready)
    }

    /// Under a fuzz target the ranks take turns, and one that would wait for ever ends.
    #[cfg(feature = "fuzzing")]
    fn wait_in_turn<T>(&mut self, mut ready: impl FnMut() -> Option<T>) -> Result<T> {
        loop {
            if let Some(value) = ready() {
                return Ok(value);
            }
            crate::fuzzing::wait().map_err(Fault::End)?;
            self.rank.port.progress(self)?;
        }
    }

    #[inline]
    pub fn finish<T>(
        &mut self,
        operation: impl Future<Output = gangway_mpi::Result<T>>,
    ) -> Result<T> {
        Ok(self.rank.port.block_on(self, operation)??)
    }

    /// Has a collective call fail on every rank if its arguments are wrong on any, so that none is
    /// left waiting. `same` must be equal on all.
    pub fn agree<T>(&mut self, comm: &Comm, same: i64, checked: Result<T>) -> Result<T> {
        let class = match &checked {
            Ok(_) => MPI_SUCCESS,
            Err(Fault::Mpi { class, .. }) if self.blame.errhandler != MPI_ERRORS_ARE_FATAL => {
                *class
            }
            Err(_) => return checked,
        };
        self.declare(comm);
        let all = self.finish(comm.collect([class.into(), same]))?;
        let checked = checked?;
        if let Some(rank) = all.iter().position(|[class, _]| *class != 0) {
            let cause = format_args!("the call failed on rank {rank} of its group");
            // A rank that is in another collective could have sent anything.
            let class = i32::try_from(all[rank][0]).ok();
            let class = class.filter(|&it| constant_name(ConstantGroup::ErrorClass, it).is_some());
            return Err(Fault::new(class.unwrap_or(MPI_ERR_NOT_SAME), cause));
        }
        let is_same = all.iter().all(|[_, theirs]| *theirs == same);
        require(is_same, MPI_ERR_NOT_SAME, "the ranks' arguments differ").map(|()| checked)
    }

    /// Waits, or else tests once.
    pub fn look<T>(
        &mut self,
        blocking: bool,
        ready: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        if blocking {
            self.wait_until(ready).map(Some)
        } else {
            self.test(ready)
        }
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
