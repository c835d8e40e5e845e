//! Gangway's message engine: MPI's semantics for ranks that are threads. It knows no Wasm.
//!
//! A runner makes one [`Fabric`]. Each rank takes its [`Port`] from it, and talks through
//! [`Comm`]s. Operations start at once and are waited for through the port; collectives are
//! futures, so the same algorithm serves the blocking and the non-blocking form.
//!
//! | Module | Job |
//! |---|---|
//! | `datatype`, `buffer` | describe memory, and copy between descriptions |
//! | `group`, `comm`, `request` | what a rank holds |
//! | `port` | one rank's sends, receives, progress and waiting |
//! | `fabric` | what the ranks of a node share |
//! | `matching` | pairs messages with receives, in MPI's order |
//! | `local` | rings, doorbells, boards and shared copies between the ranks of a node |
//! | `net` | QUIC between nodes |
//! | `collective`, `reduce` | the collective algorithms, and their arithmetic |
//! | `window`, `file` | one-sided communication, and files that ranks share |
//! | `agent` | serves both to the ranks of other nodes |
//! | `watch` | where the ranks' time goes, and whether they are deadlocked |

mod agent;
mod buffer;
mod collective;
mod comm;
mod datatype;
mod error;
mod fabric;
mod file;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod group;
mod local;
mod matching;
mod net;
mod port;
mod reduce;
mod request;
mod watch;
mod window;

pub use buffer::Buffer;
pub use comm::{Comm, SendMode};
pub use datatype::{Block, Datatype, Element, MAX_DEPTH, Mark, Scalar};
pub use error::{Error, Result};
pub use fabric::{Fabric, FabricConfig};
pub use file::{FileSystem, Opening, SharedFile, Storage, View};
pub use group::{Group, Likeness};
pub use net::{NetworkConfig, NetworkError, Socket, network_memory};
pub use port::{BuiltinOnly, Claimed, Port, Upcalls};
pub use reduce::{Builtin, Operation, Reduction, UserReduction};
pub use request::{Request, Status};
pub use watch::{Declaration, Function, Gauge, Observer, Outer, Quest};
pub use window::{Access, Action, Lock, Window};
