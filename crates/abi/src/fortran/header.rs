//! `mpif.h`.

use super::{SENTINELS, STATUS_WORDS, callbacks, functions};
use crate::constants::{self, ConstantGroup};
use crate::lookup::mpi_constants;

/// The constants that C lacks. Indices count from 1, and a kind is a size in bytes.
const FORTRAN_ONLY: [(&str, i32); 8] = [
    ("MPI_STATUS_SIZE", STATUS_WORDS as i32),
    ("MPI_SOURCE", constants::MPI_F_SOURCE + 1),
    ("MPI_TAG", constants::MPI_F_TAG + 1),
    ("MPI_ERROR", constants::MPI_F_ERROR + 1),
    ("MPI_INTEGER_KIND", 4),
    ("MPI_ADDRESS_KIND", 4),
    ("MPI_OFFSET_KIND", 8),
    ("MPI_COUNT_KIND", 8),
];

/// The text of `mpif.h`, in fixed form.
pub fn fortran_header() -> String {
    let mut statements = Vec::new();
    let mut parameter = |of_type: &str, name: &str, value: &dyn std::fmt::Display| {
        statements.push(format!("{of_type} {name}"));
        statements.push(format!("PARAMETER ({name}={value})"));
    };
    for constant in mpi_constants() {
        match (constant.group, constant.c_type) {
            (_, "MPI_Offset") => parameter("INTEGER*8", constant.name, &constant.value),
            (ConstantGroup::Special | ConstantGroup::Tool | ConstantGroup::FortranStatus, _) => {}
            _ => parameter("INTEGER", constant.name, &constant.value),
        }
    }
    for (name, value) in FORTRAN_ONLY {
        parameter("INTEGER", name, &value);
    }
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        parameter("LOGICAL", name, &".FALSE.");
    }
    for (name, words) in SENTINELS {
        statements.push(match words {
            1 => format!("INTEGER {name}"),
            _ => format!("INTEGER {name}({words})"),
        });
        statements.push(format!("COMMON /MPI_SENTINELS/ {name}"));
    }
    statements.push("CHARACTER*1 MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1,1)".to_owned());
    statements.push("COMMON /MPI_NO_ARGUMENTS/ MPI_ARGV_NULL, MPI_ARGVS_NULL".to_owned());
    statements.extend(callbacks().map(|callback| format!("EXTERNAL {}", callback.name)));
    for function in functions() {
        let of_type = match function.result.as_str() {
            "int" => continue,
            "double" => "DOUBLE PRECISION",
            _ => "INTEGER",
        };
        let name = function.name.to_uppercase();
        statements.push(format!("{of_type} {name}, P{name}"));
        statements.push(format!("EXTERNAL {name}, P{name}"));
    }
    let lines: String = statements.iter().map(|s| format!("      {s}\n")).collect();
    format!("! MPI 3.1 for Gangway.\n{lines}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_fits_fixed_form() {
        let header = super::fortran_header();
        assert_eq!(header.lines().find(|line| line.len() > 72), None);
    }
}
