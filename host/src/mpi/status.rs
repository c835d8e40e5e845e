//! `MPI_Status` in the guest: source, tag and error, then the length in bytes.

use gangway_abi::constants::*;
use gangway_mpi::Status;

use super::call::{Call, Pointer};
use super::fault::{Result, class_of};

const WORDS: usize = STATUS_BYTES / 4;
const ERROR_WORD: usize = 2;

/// The status of a receive from `MPI_PROC_NULL`.
pub(super) const FROM_NOBODY: Status = Status {
    origin: Some((MPI_PROC_NULL as usize, MPI_ANY_TAG)),
    len: 0,
    error: None,
};

#[inline]
fn encode(status: &Status) -> [i32; WORDS] {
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
        0,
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
        Ok(status.check().map(drop)?)
    }

    pub(super) fn write_statuses(&self, at: Pointer, statuses: &[Status]) -> Result {
        if at == MPI_STATUSES_IGNORE as Pointer {
            return Ok(());
        }
        self.write_array(at, &statuses.iter().map(encode).collect::<Vec<_>>())
    }

    fn received_len(&self, status: Pointer) -> Result<usize> {
        let [_, _, _, low, high, ..] = self.read::<[u32; WORDS]>(status)?;
        Ok((u64::from(high) << 32 | u64::from(low)) as usize)
    }
}

pub(super) fn get_count(call: &mut Call, status: Pointer, datatype: i32, count: Pointer) -> Result {
    let (len, size) = (call.received_len(status)?, call.datatype(datatype)?.size());
    call.write_or_undefined(count, len.is_multiple_of(size).then(|| len / size.max(1)))
}

pub(super) fn get_elements(
    call: &mut Call,
    status: Pointer,
    datatype: i32,
    count: Pointer,
) -> Result {
    call.write_or_undefined(
        count,
        call.datatype(datatype)?
            .values_in(call.received_len(status)?),
    )
}
