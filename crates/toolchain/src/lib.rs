//! Compiles programs for Gangway, and installs what that takes, without root.
//!
//! The pinned zig release supplies clang, the linker and libc's source. `gangway cc` drives that
//! clang directly rather than through `zig cc`, whose defaults (NDEBUG, UBSan, its own cache) and
//! handling of `-E`, `-M` and `-S` would surprise a makefile written for `mpicc`.
//!
//! - `toolchain`: the folder that holds everything, and how a part of it is built once.
//! - `install`: `gangway toolchain install`, over the four parts:
//!   `zig`, `libc`, `runtime` (`mpi.h` and the C runtime) and `rust_target`.
//! - `cc`: `gangway cc`; `arguments` reads a command line meant for `mpicc`;
//!   `implicit` declares what old C leaves undeclared.
//! - `process`: runs a tool to its end.
//! - `error`: what can go wrong.

mod arguments;
mod cc;
mod error;
mod implicit;
mod install;
mod libc;
mod process;
mod runtime;
mod rust_target;
mod toolchain;
mod zig;

pub use cc::cc;
pub use error::Error;
pub use install::install;
pub use toolchain::Toolchain;
