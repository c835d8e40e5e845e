//! How an MPI call fails.

use gangway_abi::constants::*;
use gangway_abi::{ConstantGroup, constant_name};
use gangway_mpi::Error;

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

    /// The code for the guest, or else the end of the rank, with the error class as its exit code.
    #[cold]
    pub fn resolve(self, function: &str, errhandler: i32) -> wasmtime::Result<i32> {
        match self {
            Self::End(error) => Err(error),
            Self::Mpi { class, .. } if errhandler == MPI_ERRORS_RETURN => Ok(class),
            Self::Mpi { class, cause } => {
                let name =
                    constant_name(ConstantGroup::ErrorClass, class).unwrap_or("MPI_ERR_UNKNOWN");
                let summary = format!("failed in {function}: {cause} ({name})");
                Err(wasmtime::Error::new(Fatal {
                    exit_code: class as u8,
                    summary,
                }))
            }
        }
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
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(class_of(error), error)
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
