//! `mpi.h`, generated from the tables.

use crate::functions::{Function, mpi_functions};
use crate::lookup::{Constant, mpi_constants};

/// The text of `mpi.h`, for C89 and later and for C++.
///
/// It declares every function of MPI 3.1, but only those on offer are Wasm imports. A program
/// that calls another one compiles, and the linker then names it.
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
        offered,
    } = function;
    let params = if params.is_empty() {
        "void".to_owned()
    } else {
        params.join(", ")
    };
    if *offered {
        format!("{result} {name}({params}) GANGWAY_IMPORT(\"mpi\", \"{name}\");\n")
    } else {
        format!("{result} {name}({params});\n")
    }
}
