//! All that a script can call, from the tables in `gangway_abi`, with what each parameter means.

use std::sync::LazyLock;

use gangway_abi::ValueType::I32;
use gangway_abi::{Import, blas, blas_imports, mpi_functions, mpi_imports, wasi_imports};

/// The module of those that the guest defines itself.
pub const OWN: &str = "own";
pub const KEY: &str = "int";
pub const DESCRIPTOR: &str = "descriptor";

pub struct Function {
    pub import: Import,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Number,
    /// A number that is usually this.
    Usually(i64),
    /// Of this C type.
    Handle(&'static str),
    Handles(&'static str),
    /// Numbers that the call reads.
    Numbers,
    /// Numbers that the call writes, and may read first.
    Results,
    Buffer,
    /// What is there stays from one call to the next.
    Status,
    Text,
    /// Of the text before it.
    Length,
    /// Addresses and lengths.
    Vectors,
    Callback,
}

const HANDLES: [&str; 10] = [
    "MPI_Comm",
    "MPI_Datatype",
    "MPI_Errhandler",
    "MPI_File",
    "MPI_Group",
    "MPI_Info",
    "MPI_Message",
    "MPI_Op",
    "MPI_Request",
    "MPI_Win",
];

/// Each letter is a parameter, as [`wasi_parameter`] reads it. The rest take a descriptor and numbers.
const WASI: &str = "args_get:bb args_sizes_get:bb clock_res_get:nb clock_time_get:nnb \
    environ_get:bb environ_sizes_get:bb fd_fdstat_get:fb fd_filestat_get:fb fd_pread:fvnnb \
    fd_prestat_dir_name:dbs fd_prestat_get:db fd_pwrite:fvnnb fd_read:fvnb fd_readdir:dbsnb \
    fd_renumber:ff fd_seek:fnnb fd_tell:fb fd_write:fvnb path_create_directory:dtl \
    path_filestat_get:dntlb path_filestat_set_times:dntlnnn path_link:dntldtl \
    path_open:dntlnrrno path_readlink:dtlbsb path_remove_directory:dtl path_rename:dtldtl \
    path_symlink:tldtl path_unlink_file:dtl poll_oneoff:vbnb random_get:bs";

pub static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let mpi = mpi_functions().iter().zip(mpi_imports());
    let mpi = mpi.map(|(function, import)| {
        let meaning = |c_type: &String| mpi_parameter(import.name, c_type);
        (function.params.iter().map(meaning).collect(), import)
    });
    let blas = blas::routines().iter().zip(blas_imports());
    let blas = blas.map(|(it, import)| (it.params.iter().map(blas_parameter).collect(), import));
    let wasi = (wasi_imports().into_iter()).map(|import| (wasi_parameters(&import), import));
    let own = [
        ("grow", Parameter::Number),
        ("move_heap", Parameter::Buffer),
        ("hook_allocator", Parameter::Callback),
        ("answer_callbacks", Parameter::Number),
    ];
    let own = own.map(|(name, parameter)| {
        let import = Import {
            module: OWN,
            name,
            params: vec![I32],
            results: Vec::new(),
        };
        (vec![parameter], import)
    });
    let all = mpi.chain(blas).chain(wasi).chain(own);
    all.map(|(parameters, import)| Function { import, parameters })
        .collect()
});

fn mpi_parameter(function: &str, c_type: &str) -> Parameter {
    let is_pointer = c_type.contains(['*', '[']);
    let mut words = c_type.split([' ', '*', '[']);
    let base = words.find(|&word| word != "const").unwrap_or_default();
    let handle = HANDLES.into_iter().find(|&handle| handle == base);
    let takes_key = function.to_lowercase().contains("attr");
    let frees_key = function.contains("free_keyval") || function == "MPI_Keyval_free";
    match (handle, base, is_pointer) {
        (Some(handle), _, false) => Parameter::Handle(handle),
        (Some(handle), _, true) => Parameter::Handles(handle),
        (_, "int", false) if takes_key => Parameter::Handle(KEY),
        (_, "int", true) if frees_key || function.ends_with("_keyval") => Parameter::Handles(KEY),
        (_, _, false) => Parameter::Number,
        (_, "char", _) if c_type.starts_with("const") => Parameter::Text,
        (_, "char" | "void", _) => Parameter::Buffer,
        (_, "MPI_Status", _) => Parameter::Status,
        _ if base.ends_with("_function") => Parameter::Callback,
        _ if c_type.contains('[') => Parameter::Numbers,
        _ => Parameter::Results,
    }
}

fn blas_parameter(parameter: &blas::Parameter) -> Parameter {
    match parameter.choices().next() {
        Some(flag) => Parameter::Usually(flag.value.into()),
        None if parameter.c_type.contains('*') => Parameter::Buffer,
        None if parameter.name.starts_with("ld") => Parameter::Usually(16),
        None => Parameter::Number,
    }
}

fn wasi_parameters(import: &Import) -> Vec<Parameter> {
    let listed = |row: &'static str| row.strip_prefix(import.name)?.strip_prefix(':');
    let letters = WASI.split(' ').find_map(listed).unwrap_or("fnnnnn");
    let letters = letters.chars().take(import.params.len());
    letters.map(wasi_parameter).collect()
}

fn wasi_parameter(letter: char) -> Parameter {
    const WORKING_DIRECTORY: i64 = 3;
    const ALL_RIGHTS: i64 = (1 << 30) - 1;
    match letter {
        'b' => Parameter::Buffer,
        'd' => Parameter::Usually(WORKING_DIRECTORY),
        'f' => Parameter::Handle(DESCRIPTOR),
        'l' => Parameter::Length,
        'o' => Parameter::Handles(DESCRIPTOR),
        'r' => Parameter::Usually(ALL_RIGHTS),
        's' => Parameter::Usually(100),
        't' => Parameter::Text,
        'v' => Parameter::Vectors,
        _ => Parameter::Number,
    }
}
