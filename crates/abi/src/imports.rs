//! All that a module may import, as Wasm types.

use std::fmt;

use crate::blas;
use crate::functions::mpi_functions;
use ValueType::{F32, F64, I32, I64};

/// The Wasm types that cross the boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    I32,
    I64,
    F32,
    F64,
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            I32 => "i32",
            I64 => "i64",
            F32 => "f32",
            F64 => "f64",
        })
    }
}

/// A function that the host provides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub module: &'static str,
    pub name: &'static str,
    pub params: Vec<ValueType>,
    pub results: Vec<ValueType>,
}

/// The MPI functions, from module `mpi` under their C names.
pub fn mpi_imports() -> Vec<Import> {
    mpi_functions()
        .iter()
        .map(|function| Import {
            module: "mpi",
            name: &function.name,
            params: function.params.iter().map(|param| lower(param)).collect(),
            results: vec![lower(&function.result)],
        })
        .collect()
}

/// The BLAS routines, with CBLAS's signatures.
pub fn blas_imports() -> Vec<Import> {
    let import = |routine: &'static blas::Routine| Import {
        module: blas::MODULE,
        name: &routine.name,
        params: routine.params.iter().map(|it| lower(&it.c_type)).collect(),
        results: Vec::from_iter((routine.result != "void").then(|| lower(&routine.result))),
    };
    blas::routines().iter().map(import).collect()
}

/// How clang passes a C type on wasm32.
fn lower(c_type: &str) -> ValueType {
    match c_type {
        "float" => F32,
        "double" => F64,
        "MPI_Offset" | "MPI_Count" => I64,
        _ => I32,
    }
}

/// Gangway's own calls. `time_left` gives the seconds until the walltime.
pub fn gangway_imports() -> Vec<Import> {
    vec![Import {
        module: "gangway",
        name: "time_left",
        params: Vec::new(),
        results: vec![F64],
    }]
}

/// All of WASI preview 1.
pub fn wasi_imports() -> Vec<Import> {
    WASI.iter()
        .map(|&(name, params)| Import {
            module: "wasi_snapshot_preview1",
            name,
            params: params.to_vec(),
            results: if name == "proc_exit" {
                vec![]
            } else {
                vec![I32]
            },
        })
        .collect()
}

const WASI: &[(&str, &[ValueType])] = &[
    ("args_get", &[I32; 2]),
    ("args_sizes_get", &[I32; 2]),
    ("clock_res_get", &[I32; 2]),
    ("clock_time_get", &[I32, I64, I32]),
    ("environ_get", &[I32; 2]),
    ("environ_sizes_get", &[I32; 2]),
    ("fd_advise", &[I32, I64, I64, I32]),
    ("fd_allocate", &[I32, I64, I64]),
    ("fd_close", &[I32]),
    ("fd_datasync", &[I32]),
    ("fd_fdstat_get", &[I32; 2]),
    ("fd_fdstat_set_flags", &[I32; 2]),
    ("fd_fdstat_set_rights", &[I32, I64, I64]),
    ("fd_filestat_get", &[I32; 2]),
    ("fd_filestat_set_size", &[I32, I64]),
    ("fd_filestat_set_times", &[I32, I64, I64, I32]),
    ("fd_pread", &[I32, I32, I32, I64, I32]),
    ("fd_prestat_dir_name", &[I32; 3]),
    ("fd_prestat_get", &[I32; 2]),
    ("fd_pwrite", &[I32, I32, I32, I64, I32]),
    ("fd_read", &[I32; 4]),
    ("fd_readdir", &[I32, I32, I32, I64, I32]),
    ("fd_renumber", &[I32; 2]),
    ("fd_seek", &[I32, I64, I32, I32]),
    ("fd_sync", &[I32]),
    ("fd_tell", &[I32; 2]),
    ("fd_write", &[I32; 4]),
    ("path_create_directory", &[I32; 3]),
    ("path_filestat_get", &[I32; 5]),
    (
        "path_filestat_set_times",
        &[I32, I32, I32, I32, I64, I64, I32],
    ),
    ("path_link", &[I32; 7]),
    ("path_open", &[I32, I32, I32, I32, I32, I64, I64, I32, I32]),
    ("path_readlink", &[I32; 6]),
    ("path_remove_directory", &[I32; 3]),
    ("path_rename", &[I32; 6]),
    ("path_symlink", &[I32; 5]),
    ("path_unlink_file", &[I32; 3]),
    ("poll_oneoff", &[I32; 4]),
    ("proc_exit", &[I32]),
    ("proc_raise", &[I32]),
    ("random_get", &[I32; 2]),
    ("sched_yield", &[]),
    ("sock_accept", &[I32; 3]),
    ("sock_recv", &[I32; 6]),
    ("sock_send", &[I32; 5]),
    ("sock_shutdown", &[I32; 2]),
];
