//! What can go wrong in a call.

use std::fmt;

use gangway_abi::constants::{MPI_MAX_ERROR_STRING, MPI_SUCCESS};

use crate::sys;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// A collective that one rank refuses leaves the others waiting for it. Returning the error from
/// `main` ends the whole gang.
#[non_exhaustive]
pub enum Error {
    /// [`init`](crate::init) was called for a second time.
    AlreadyInitialised,
    /// The rank is not in the communicator.
    NoSuchRank {
        /// The rank that was named.
        rank: usize,
        /// The number of ranks.
        size: usize,
    },
    /// A slice has the wrong length for the operation.
    Length {
        /// The parameter's name.
        argument: &'static str,
        /// Its length.
        found: usize,
        /// The length that it must have.
        needed: usize,
    },
    /// A matrix has the wrong shape for the operation.
    Shape {
        /// The parameter's name.
        argument: &'static str,
        /// Its rows and columns.
        found: (usize, usize),
        /// Those that it must have.
        needed: (usize, usize),
    },
    /// One matrix is stored by rows and another by columns, and the routine cannot take that.
    Layouts {
        /// The parameters' names.
        arguments: [&'static str; 2],
    },
    /// A count, tag or colour does not fit MPI's 31 bits.
    TooLarge {
        /// What kind of number it is.
        what: &'static str,
        /// The number.
        value: u64,
    },
    /// A message is not a whole number of the elements that were asked for.
    WrongType {
        /// The message's size.
        bytes: usize,
        /// The type that was asked for.
        element: &'static str,
    },
    /// A serde value could not be encoded, or the message is not one of the type asked for.
    Value {
        /// The value's type.
        type_name: &'static str,
        /// What serde reported.
        cause: String,
    },
    /// The host refused the call, for instance because a message did not fit its buffer.
    Mpi {
        /// The MPI error code.
        code: i32,
        /// The host's explanation.
        message: String,
    },
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AlreadyInitialised => {
                f.write_str("init was called twice; pass the first World around instead")
            }
            Self::NoSuchRank { rank, size } => {
                write!(f, "there is no rank {rank} in a communicator of {size}")
            }
            Self::Length {
                argument,
                found,
                needed,
            } => write!(
                f,
                "`{argument}` has {found} elements, but this call needs {needed}"
            ),
            Self::Shape {
                argument,
                found,
                needed,
            } => write!(
                f,
                "`{argument}` is {} by {}, but this call needs {} by {}",
                found.0, found.1, needed.0, needed.1
            ),
            Self::Layouts {
                arguments: [first, second],
            } => write!(
                f,
                "`{first}` and `{second}` must both be stored by rows, or both by columns"
            ),
            Self::TooLarge { what, value } => {
                write!(f, "the {what} {value} is over MPI's limit of {}", i32::MAX)
            }
            Self::WrongType { bytes, element } => write!(
                f,
                "a message of {bytes} bytes is not made of {element}; receive the type that was sent"
            ),
            Self::Value { type_name, cause } => {
                write!(f, "cannot pass a {type_name} as a message: {cause}")
            }
            Self::Mpi { message, .. } => f.write_str(message),
        }
    }
}

/// The same as `Display`, because this is what `main` prints when it returns an error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Turns an MPI return code into a result.
pub(crate) fn check(code: i32) -> Result<()> {
    if code == MPI_SUCCESS {
        Ok(())
    } else {
        Err(explain(code))
    }
}

#[cold]
fn explain(code: i32) -> Error {
    let mut text = [0; MPI_MAX_ERROR_STRING as usize];
    let mut length = 0;
    // SAFETY: `text` has the size that the function may fill.
    unsafe { sys::MPI_Error_string(code, text.as_mut_ptr(), &mut length) };
    let message = String::from_utf8_lossy(&text[..length as usize]).into_owned();
    Error::Mpi { code, message }
}

pub(crate) fn to_int(what: &'static str, value: u64) -> Result<i32> {
    i32::try_from(value).map_err(|_| Error::TooLarge { what, value })
}

pub(crate) fn expect_length<T>(argument: &'static str, slice: &[T], needed: usize) -> Result<()> {
    match slice.len() {
        found if found == needed => Ok(()),
        found => Err(Error::Length {
            argument,
            found,
            needed,
        }),
    }
}
