//! Adds to the messages of clang and the linker, where their cause is Gangway or Wasm.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;

const MISMATCH: &str = "function signature mismatch: ";
const UNDEFINED: &str = "undefined symbol: ";
const REBUILD: &str = "compile its source again with gangway cc, c++ or f77";

/// f2c takes these for the program's own routines, so the linker is the first to miss them.
const LATER_INTRINSICS: &[&str] = &[
    "adjustl",
    "adjustr",
    "ceiling",
    "cpu_time",
    "date_and_time",
    "dot_product",
    "epsilon",
    "floor",
    "huge",
    "matmul",
    "maxval",
    "minval",
    "modulo",
    "random_number",
    "random_seed",
    "size",
    "sum",
    "system_clock",
    "tiny",
    "trim",
];

/// A sign in the messages, and what it means.
const HINTS: [(&[&str], &str); 5] = [
    (
        &[
            "error: unclassifiable statement",
            "error: syntax error",
            "error: wrong number of subscripts",
            "nonconstant array size",
            "unknown iocontrol",
        ],
        "Gangway compiles Fortran 77 only, not Fortran 90 or its array syntax; a line ends at column 72",
    ),
    (
        &[MISMATCH],
        "a call with the wrong signature traps; declare the function where it is called",
    ),
    (
        &["unable to find library"],
        "only static libraries built with Gangway can be linked, not the host's own",
    ),
    (
        &[
            "array is too large",
            "memory too large",
            "memory too small",
            "section size does not fit",
            "LEB is outside Varint32 range",
        ],
        "static data must stay under 2 GiB, and a rank has at most 4 GiB; \
         allocate large arrays, or spread them over more ranks",
    ),
    (
        &["undeclared identifier 'MPI'"],
        "MPI 3 removed the C++ bindings, such as MPI::COMM_WORLD; call the C functions",
    ),
];

/// What Gangway has to say after `messages`.
pub(crate) fn remarks(messages: &str) -> Vec<String> {
    let after = |sign| ends_after(messages, sign);
    let mut remarks = Vec::new();
    let missing: BTreeSet<_> = after(UNDEFINED).filter_map(mpi_name).collect();
    if !missing.is_empty() {
        remarks.push(format!(
            "this program calls {}, which Gangway does not offer; \
             docs/mpi-functions.md lists what it does",
            Vec::from_iter(missing).join(", ")
        ));
    }
    for name in LATER_INTRINSICS {
        if after(UNDEFINED).any(|symbol| symbol.strip_suffix('_') == Some(name)) {
            let name = name.to_uppercase();
            remarks.push(format!(
                "{name} is Fortran 90 or later; Gangway compiles Fortran 77 only"
            ));
        }
    }
    for file in after("unknown file type: ").filter(|file| is_native(file)) {
        remarks.push(format!(
            "{file} is a native object file, not WebAssembly; {REBUILD}"
        ));
    }
    let archives: BTreeSet<_> = after("warning: ")
        .filter(|warning| warning.contains("is neither Wasm object file"))
        .filter_map(|warning| Some(warning.split_once(": archive member")?.0))
        .collect();
    for archive in archives {
        remarks.push(format!(
            "{archive} holds native object files, not WebAssembly; {REBUILD}"
        ));
    }
    let hints = HINTS
        .iter()
        .filter(|(signs, _)| signs.iter().any(|sign| messages.contains(sign)));
    remarks.extend(hints.map(|(_, hint)| (*hint).to_owned()));
    remarks
}

/// Whether the linker missed a function that MPI has, as happens if `mpi.h` is not included.
pub(crate) fn lacks_mpi_header(messages: &str) -> bool {
    let signs = [UNDEFINED, "import module mismatch for symbol: "];
    let mut symbols = signs.iter().flat_map(|sign| ends_after(messages, sign));
    symbols.any(|symbol| {
        let name = symbol.strip_prefix('P').unwrap_or(symbol);
        gangway_abi::mpi_functions()
            .iter()
            .any(|it| it.name == name)
    })
}

pub(crate) fn lacks_fortran_symbol(messages: &str) -> bool {
    ends_after(messages, UNDEFINED).any(|symbol| symbol.ends_with('_'))
}

/// The rest of each line that has `sign`.
fn ends_after<'a>(messages: &'a str, sign: &'a str) -> impl Iterator<Item = &'a str> {
    (messages.lines()).filter_map(move |line| Some(line.split_once(sign)?.1.trim()))
}

/// The name as the program has it, if `symbol` is MPI's in C or Fortran.
fn mpi_name(symbol: &str) -> Option<String> {
    let name = symbol
        .strip_suffix('_')
        .map_or_else(|| symbol.to_owned(), str::to_uppercase);
    let is_mpi = ["MPI_", "PMPI_", "MPIX_"]
        .iter()
        .any(|start| name.starts_with(start));
    is_mpi.then_some(name)
}

fn is_native(file: &str) -> bool {
    let mut magic = [0; 4];
    let read = File::open(file).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && matches!(&magic, b"\x7fELF" | b"\xcf\xfa\xed\xfe")
}

/// Drops the linker's warnings of mismatched calls, but for those that still trap.
pub(crate) fn without_mended_calls(messages: &str, trapping: &[String]) -> String {
    let mut is_dropping = false;
    let kept = messages.split_inclusive('\n').filter(|line| {
        if let Some((kind, name)) = line.split_once(MISMATCH) {
            // The linker demangles a C++ name, so those cannot be told apart.
            let is_named = |it: &String| it == name.trim() || it.starts_with("_Z");
            is_dropping = kind.contains("warning") && !trapping.iter().any(is_named);
        } else if !line.starts_with(">>>") && !line.trim().is_empty() {
            is_dropping = false;
        }
        !is_dropping
    });
    kept.collect()
}
