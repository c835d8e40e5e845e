//! Why an operation was refused or went wrong.

use crate::datatype::MAX_DEPTH;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a message of {sent} bytes does not fit the receive buffer of {room} bytes")]
    Truncated { sent: usize, room: usize },
    #[error("rank {rank} is outside a group of {size}")]
    NoSuchRank { rank: i64, size: usize },
    #[error("rank {0} is named twice")]
    RepeatedRank(usize),
    #[error("the group has members that the communicator lacks")]
    NotASubgroup,
    #[error("the datatype's size or extent overflows")]
    Overflow,
    #[error("datatypes may be nested at most {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the operation is not defined for this datatype")]
    UndefinedReduction,
    #[error("the node has no memory for a work buffer of {0} bytes")]
    NoMemory(usize),
    #[error("the two groups of an intercommunicator must have no rank in common")]
    GroupsOverlap,
    #[error("the ranks that made the window or opened the file were in different collective calls")]
    MixedCollectives,
    #[error("the access lies outside the target's window")]
    OutsideWindow,
    #[error("the memory overlaps some that is already attached")]
    AlreadyAttached,
    #[error("no memory is attached at that address")]
    NotAttached,
    /// The calls that open and close a window's epochs came in a wrong order.
    #[error("{0}")]
    Epoch(&'static str),
    /// An `errno` from the file's node.
    #[error("{}", std::io::Error::from_raw_os_error(*.0))]
    File(i32),
    #[error("a callback returned the error code {0}")]
    Callback(i32),
    #[error("every rank is blocked, and nothing is in flight")]
    Deadlock,
}
