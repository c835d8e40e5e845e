//! `mpi.h`, generated from the tables.

use crate::functions::{Function, mpi_functions};
use crate::lookup::{Constant, mpi_constants};

/// The text of `mpi.h`, for C89 and later and for C++.
///
/// `MPI_Send` and `PMPI_Send` are one import. A program that defines the first gets its own, which
/// is all that the profiling interface needs.
pub fn header() -> String {
    let constants: String = mpi_constants().iter().map(define).collect();
    let functions: String = mpi_functions().iter().map(declare).collect();
    include_str!("mpi.h.in")
        .replace("@CONSTANTS@\n", &constants)
        .replace("@FUNCTIONS@\n", &functions)
}

fn define(constant: &Constant) -> String {
    let Constant {
        name,
        c_type,
        value,
        ..
    } = *constant;
    match c_type {
        // Without a cast, so that `#if` can read it, and bare, since build tools search for
        // `MPI_VERSION 3`.
        "int" if value >= 0 => format!("#define {name} {value}\n"),
        "int" => format!("#define {name} ({value})\n"),
        _ => format!("#define {name} (({c_type}){value})\n"),
    }
}

fn declare(function: &Function) -> String {
    let Function {
        name,
        result,
        params,
        ..
    } = function;
    let params = if params.is_empty() {
        "void".to_owned()
    } else {
        params.join(", ")
    };
    let prototype = format!("{name}({params}) GANGWAY_IMPORT(\"mpi\", \"{name}\");\n");
    format!("{result} {prototype}{result} P{prototype}")
}
