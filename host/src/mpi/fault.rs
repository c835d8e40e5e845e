//! How an MPI call fails.

use gangway_abi::constants::*;
use gangway_mpi::Error;
use rustix::io::Errno;

use crate::sandbox::BadAddress;

pub(super) type Result<T = ()> = std::result::Result<T, Fault>;

/// MPI ended the rank: by `MPI_Abort`, or by an error that its handler does not return.
#[derive(Debug, thiserror::Error)]
#[error("{summary}")]
pub(crate) struct Fatal {
    pub(crate) exit_code: u8,
    pub(crate) summary: String,
}

pub(super) enum Fault {
    /// Goes to the error handler.
    Mpi { class: i32, cause: Box<str> },
    /// Ends the rank whatever the handler: an abort, or a trap in a callback.
    End(wasmtime::Error),
}

impl Fault {
    #[cold]
    pub fn new(class: i32, cause: impl ToString) -> Self {
        Self::Mpi {
            class,
            cause: cause.to_string().into(),
        }
    }
}

/// Refuses an argument unless `holds`.
#[inline]
pub(super) fn require(holds: bool, class: i32, cause: impl ToString) -> Result {
    match holds {
        true => Ok(()),
        false => Err(Fault::new(class, cause)),
    }
}

/// What a guest's callback returned.
pub(super) fn callback_result(code: i32) -> Result {
    match code {
        MPI_SUCCESS => Ok(()),
        _ => Err(Error::Callback(code).into()),
    }
}

pub(super) fn class_of(error: Error) -> i32 {
    match error {
        Error::Truncated { .. } => MPI_ERR_TRUNCATE,
        Error::NoSuchRank { .. } | Error::RepeatedRank(_) => MPI_ERR_RANK,
        Error::NotASubgroup => MPI_ERR_GROUP,
        Error::Overflow | Error::TooDeep => MPI_ERR_TYPE,
        Error::UndefinedReduction => MPI_ERR_OP,
        Error::NoMemory(_) => MPI_ERR_NO_MEM,
        Error::GroupsOverlap => MPI_ERR_COMM,
        Error::MixedCollectives => MPI_ERR_NOT_SAME,
        Error::OutsideWindow => MPI_ERR_RMA_RANGE,
        Error::AlreadyAttached => MPI_ERR_RMA_ATTACH,
        Error::NotAttached => MPI_ERR_BASE,
        Error::Epoch(_) => MPI_ERR_RMA_SYNC,
        Error::File(errno) => class_of_errno(errno),
        Error::Callback(code) => code,
        Error::Deadlock => MPI_ERR_OTHER,
    }
}

fn class_of_errno(errno: i32) -> i32 {
    let error = std::io::Error::from_raw_os_error(errno);
    match Errno::from_io_error(&error).unwrap_or(Errno::IO) {
        Errno::NOENT => MPI_ERR_NO_SUCH_FILE,
        Errno::EXIST => MPI_ERR_FILE_EXISTS,
        Errno::ACCESS | Errno::PERM => MPI_ERR_ACCESS,
        Errno::ROFS => MPI_ERR_READ_ONLY,
        Errno::NOSPC => MPI_ERR_NO_SPACE,
        Errno::DQUOT => MPI_ERR_QUOTA,
        Errno::NOMEM => MPI_ERR_NO_MEM,
        Errno::INVAL => MPI_ERR_ARG,
        Errno::ISDIR | Errno::NOTDIR | Errno::NAMETOOLONG | Errno::LOOP => MPI_ERR_BAD_FILE,
        _ => MPI_ERR_IO,
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Deadlock => Self::End(wasmtime::Error::new(error)),
            _ => Self::new(class_of(error), error),
        }
    }
}

impl From<BadAddress> for Fault {
    fn from(error: BadAddress) -> Self {
        Self::new(MPI_ERR_ARG, error)
    }
}

/// A count or length from the guest.
#[inline]
pub(super) fn natural(count: i32) -> Result<usize> {
    usize::try_from(count)
        .map_err(|_| Fault::new(MPI_ERR_COUNT, format_args!("the count {count} is negative")))
}
