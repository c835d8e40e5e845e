//! `docs/mpi-functions.md`, generated from the table of functions.

use crate::functions::{Function, Support, mpi_functions};

const INTRODUCTION: &str = "\
# MPI functions

This is every C function of MPI 3.1, and those of MPI-1 that it removed. All of them link, under
their `PMPI_` names too. One that is left out gives an MPI error. [How MPI behaves](mpi.md#what-is-left-out)
says which, and what the functions that work in part lack.

The page is generated from `crates/abi/src/functions.txt`, as `mpi.h` is:
`UPDATE_DOCS=1 cargo test --package gangway-abi --test docs`.
";

/// The text of the page.
pub fn functions_page() -> String {
    let chapters = mpi_functions().chunk_by(|a, b| a.chapter == b.chapter);
    INTRODUCTION.to_owned() + &chapters.map(chapter).collect::<String>()
}

fn chapter(functions: &[Function]) -> String {
    let statuses = [
        (Support::Full, "Works"),
        (Support::Partial, "In part"),
        (Support::LeftOut, "Left out"),
    ];
    let row = |(support, status)| {
        let with_it = functions.iter().filter(|it| it.support == support);
        let names: Vec<_> = with_it.map(|it| format!("`{}`", it.name)).collect();
        (!names.is_empty()).then(|| format!("| {status} | {} |\n", names.join(", ")))
    };
    let rows: String = statuses.into_iter().filter_map(row).collect();
    let heading = functions[0].chapter;
    format!("\n## {heading}\n\n| Status | Functions |\n|---|---|\n{rows}")
}
