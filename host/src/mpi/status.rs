//! `MPI_Status` in the guest: source, tag and error, then the length in bytes and whether it
//! was cancelled.

use gangway_abi::constants::*;
use gangway_mpi::{Error, Mark, Status};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, class_of};

const WORDS: usize = STATUS_BYTES / 4;
const ERROR_WORD: usize = 2;
const LEN_OFFSET: Pointer = 12;
const CANCELLED_OFFSET: Pointer = 20;

/// The status of a receive from `MPI_PROC_NULL`.
pub(super) const FROM_NOBODY: Status = Status {
    origin: Some((MPI_PROC_NULL as usize, MPI_ANY_TAG)),
    len: 0,
    error: None,
    cancelled: false,
    mark: Mark::ANY,
};

#[inline]
pub(super) fn encode(status: &Status) -> [i32; WORDS] {
    let (source, tag) = status
        .origin
        .map_or((MPI_ANY_SOURCE, MPI_ANY_TAG), |(source, tag)| {
            (source as i32, tag)
        });
    let len = status.len as u64;
    [
        source,
        tag,
        status.error.map_or(MPI_SUCCESS, class_of),
        len as i32,
        (len >> 32) as i32,
        status.cancelled.into(),
        0,
        0,
    ]
}

impl Call<'_> {
    /// Writes the status unless it is ignored, and fails with its error, if it has one.
    #[inline]
    pub(super) fn report(&self, at: Pointer, status: Status) -> Result {
        if at != MPI_STATUS_IGNORE as Pointer {
            let mut words = encode(&status);
            if status.origin.is_some() {
                // A call that returns one status leaves this field alone.
                words[ERROR_WORD] = self.read::<[i32; WORDS]>(at)?[ERROR_WORD];
            }
            self.write(at, words)?;
        }
        status.error.map_or(Ok(()), |error| Err(error.into()))
    }

    pub(super) fn write_statuses(&self, at: Pointer, statuses: &[Status]) -> Result {
        if at == MPI_STATUSES_IGNORE as Pointer {
            return Ok(());
        }
        self.write_array(at, &statuses.iter().map(encode).collect::<Vec<_>>())
    }

    fn read_status(&self, at: Pointer) -> Result<Status> {
        self.read(at).map(decode)
    }
}

/// All but the error, which a guest need not have set.
pub(super) fn decode(words: [i32; WORDS]) -> Status {
    let [source, tag, _, low, high, cancelled, ..] = words;
    Status {
        origin: Some((source as usize, tag)),
        len: bytemuck::cast::<_, u64>([low, high]) as usize,
        error: None,
        cancelled: cancelled != 0,
        mark: Mark::ANY,
    }
}

pub(super) fn get_count(call: &mut Call, status: Pointer, datatype: i32, count: Pointer) -> Result {
    let (len, size) = (
        call.read_status(status)?.len,
        call.datatype(datatype)?.size(),
    );
    call.write_or_undefined(count, len.is_multiple_of(size).then(|| len / size.max(1)))
}

fn elements(call: &Call, status: Pointer, datatype: i32) -> Result<Option<usize>> {
    Ok((call.datatype(datatype)?).values_in(call.read_status(status)?.len))
}

pub(super) fn get_elements(call: &mut Call, status: Pointer, datatype: i32, at: Pointer) -> Result {
    call.write_or_undefined(at, elements(call, status, datatype)?)
}

pub(super) fn get_elements_x(
    call: &mut Call,
    status: Pointer,
    datatype: i32,
    at: Pointer,
) -> Result {
    let count = elements(call, status, datatype)?.and_then(|count| i64::try_from(count).ok());
    call.write(at, count.unwrap_or(MPI_UNDEFINED.into()))
}

pub(super) fn set_elements<N: Into<i64>>(
    call: &mut Call,
    status: Pointer,
    datatype: i32,
    count: N,
) -> Result {
    call.read_status(status)?;
    let count = usize::try_from(count.into())
        .map_err(|_| Fault::new(MPI_ERR_COUNT, "the count is negative"))?;
    let len = call.datatype(datatype)?.len_of_values(count);
    call.write(status + LEN_OFFSET, len.ok_or(Error::Overflow)? as u64)
}

pub(super) fn test_cancelled(call: &mut Call, status: Pointer, flag: Pointer) -> Result {
    call.write_flag(flag, call.read_status(status)?.cancelled)
}

pub(super) fn set_cancelled(call: &mut Call, status: Pointer, flag: i32) -> Result {
    call.read_status(status)?;
    call.write_flag(status + CANCELLED_OFFSET, flag != 0)
}

/// Between C and Fortran, which lay it out alike.
pub(super) fn copy(call: &mut Call, from: Pointer, to: Pointer) -> Result {
    call.write(to, call.read::<[i32; WORDS]>(from)?)
}
