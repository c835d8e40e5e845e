//! The contract between a guest and Gangway: the MPI 5.0 standard ABI on wasm32, WASI preview 1,
//! the real BLAS, and Gangway's own calls.
//!
//! Three tables feed everything else, so that the header, the SDK and the host cannot drift.
//!
//! - [`constants`]: the table of constants; `lookup` names a value.
//! - `functions`: the table of MPI functions, read from `functions.txt`.
//! - [`blas`]: the table of BLAS routines, with `cblas.h` and the library behind it.
//! - `imports`: all that a module may import, as Wasm types.
//! - `header`: `mpi.h`, generated from the tables.
//! - `fortran`: `mpif.h` and the Fortran bindings, generated from the tables.
//! - `manual`: the manual's page of functions, likewise.
//! - `check`: refuses a file that could not run, with the cause (feature `check`).

pub mod blas;
#[cfg(feature = "check")]
mod check;
pub mod constants;
mod fortran;
mod functions;
mod header;
mod imports;
mod lookup;
mod manual;

pub use blas::{blas_library, cblas_header};
#[cfg(feature = "check")]
pub use check::{MAX_MODULE_BYTES, ModuleError, Needs, check_module};
pub use constants::ConstantGroup;
pub use fortran::{fortran_bindings, fortran_header};
pub use functions::{Function, Support, mpi_functions};
pub use header::header;
pub use imports::{Import, ValueType, blas_imports, gangway_imports, mpi_imports, wasi_imports};
pub use lookup::{Constant, constant_name, mpi_constants};
pub use manual::functions_page;
