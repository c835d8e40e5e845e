//! Compiles programs for Gangway, and installs what that takes, without root.
//!
//! The pinned zig release supplies clang, the linker and the source of the C and C++ libraries.
//! `gangway cc` drives that clang directly rather than through `zig cc`, whose defaults (NDEBUG,
//! UBSan, its own cache) and handling of `-E`, `-M` and `-S` would surprise a makefile written for
//! `mpicc`. Fortran 77 becomes C by way of f2c.
//!
//! - `toolchain`: the folder that holds everything, and how a part of it is built once.
//! - `install`: `gangway toolchain install`, over the parts: `zig`, `libc`, `libcxx`, `runtime`
//!   (the headers and the C runtime), `fortran::f2c` and `rust_target`. `library` builds an archive.
//! - `compile`: `gangway cc`, `c++` and `f77`; `arguments` reads a command line meant for `mpicc`;
//!   `implicit` declares what old C leaves undeclared; `fortran` translates; `link` finishes what
//!   the linker leaves undone; `tune` speeds the module up; `explain` adds to the tools' messages.
//! - `aliases`: `mpicc` and its relatives, as scripts; `autoconf` lets configure run its probes.
//! - `project`: `gangway new`, from `templates` and the Rust SDK's source, which `build.rs` lists.
//! - `barrier`: a guest that needs no compiler.
//! - `process`: runs a tool to its end.
//! - `error`: what can go wrong.

mod aliases;
mod arguments;
mod autoconf;
mod barrier;
mod compile;
mod error;
mod explain;
mod fortran;
mod implicit;
mod install;
mod libc;
mod libcxx;
mod library;
mod link;
mod process;
mod project;
mod runtime;
mod rust_target;
mod toolchain;
mod tune;
mod zig;

pub use aliases::{Aliases, write_aliases};
pub use barrier::barrier_module;
pub use compile::{Language, compile};
pub use error::Error;
pub use install::install;
pub use project::Project;
pub use toolchain::Toolchain;
