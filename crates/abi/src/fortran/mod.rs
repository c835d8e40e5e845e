//! MPI for Fortran 77, generated from the tables: `mpif.h`, and the C code behind its routines.
//!
//! A handle is the same 32 bits in both languages, and a status the same eight words.

mod bindings;
mod header;

pub use bindings::fortran_bindings;
pub use header::fortran_header;

use crate::constants::ConstantGroup;
use crate::functions::{Function, mpi_functions};
use crate::lookup::{Constant, mpi_constants};

/// In Fortran these are variables, known by their addresses. Each has this many INTEGERs.
const SENTINELS: [(&str, usize); 7] = [
    ("MPI_BOTTOM", 1),
    ("MPI_IN_PLACE", 1),
    ("MPI_UNWEIGHTED", 1),
    ("MPI_WEIGHTS_EMPTY", 1),
    ("MPI_ERRCODES_IGNORE", 1),
    ("MPI_STATUS_IGNORE", STATUS_WORDS),
    ("MPI_STATUSES_IGNORE", STATUS_WORDS),
];

const STATUS_WORDS: usize = crate::constants::STATUS_BYTES / 4;

/// All but the tool interface and the conversion of handles, which only C has.
fn functions() -> impl Iterator<Item = &'static Function> {
    mpi_functions().iter().filter(|function| {
        let name = &function.name;
        !name.starts_with("MPI_T_") && !name.ends_with("_c2f") && !name.ends_with("_f2c")
    })
}

/// The predefined callbacks, such as `MPI_COMM_DUP_FN`. In Fortran they are real subroutines.
fn callbacks() -> impl Iterator<Item = &'static Constant> {
    mpi_constants().iter().filter(|constant| {
        constant.group == ConstantGroup::Special && constant.c_type.ends_with("_function*")
    })
}
