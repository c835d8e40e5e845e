//! Gangway's node daemon, runner and sandbox: everything that runs on a compute node.
//!
//! - [`node`]: the daemon, which dials the controller and starts runners.
//! - [`compiler`]: compiles each module once, in a confined child, and caches the code.
//! - [`discovery`]: finds the machine's GPUs, in a child.
//! - [`trials`]: tries the BLAS and the confinement, in a child.
//! - [`runner`]: the process that runs a step's ranks, and the node's handle on it.
//! - `sandbox`: one rank in its own wasmtime store, with its memory, limits and failures.
//! - `wasi`, `mpi` and `blas`: the calls that a rank can make.
//! - `turns`: keeps two tasks from doing the same work.
//! - `child` and `confine`: starting this executable again, and locking it in.
//! - `budget`: counts the memory and disk that such a child spends.

mod blas;
mod budget;
mod child;
pub mod compiler;
mod confine;
pub mod discovery;
mod mpi;
pub mod node;
pub mod runner;
mod sandbox;
pub mod trials;
mod turns;
mod wasi;

pub use child::run_child_if_asked;
pub use confine::gaps as confinement_gaps;
#[cfg(feature = "fuzzing")]
pub use sandbox::fuzzing;
