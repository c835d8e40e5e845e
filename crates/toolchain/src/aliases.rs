//! `gangway aliases`: the commands and files through which builds find an MPI, and people a scheduler.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gangway_abi::constants::{MPI_SUBVERSION, MPI_VERSION};

use crate::Error;

/// With the Fortran 90 names too, or a build would find another MPI's.
const MPI_COMMANDS: [(&str, &str); 8] = [
    ("mpicc", "cc"),
    ("mpicxx", "c++"),
    ("mpic++", "c++"),
    ("mpif77", "f77"),
    ("mpif90", "f77"),
    ("mpifort", "f77"),
    ("mpirun", "mpirun"),
    ("mpiexec", "mpirun"),
];

/// Each is a subcommand of the same name.
const SCHEDULER_COMMANDS: [&str; 11] = [
    "sbatch", "srun", "salloc", "squeue", "sinfo", "scancel", "sacct", "scontrol", "qsub", "qstat",
    "qdel",
];

/// In every file, so that only these are ever written over.
const MARK: &str = "# Written by `gangway aliases`.";

const MODULEFILE: &str = r#"module-whatis "Gangway: MPI programs as sandboxed WebAssembly"
prepend-path PATH $folder
setenv MPICC $folder/mpicc
setenv MPICXX $folder/mpicxx
setenv MPIF77 $folder/mpif77
setenv CMAKE_TOOLCHAIN_FILE $folder/toolchain.cmake
"#;

const CMAKE_TOOLCHAIN: &str = r#"set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm32)
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpicc")
set(CMAKE_CXX_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpicxx")
set(CMAKE_Fortran_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpif77")
set(MPIEXEC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/mpiexec" CACHE FILEPATH "Runs MPI programs")
set(CMAKE_CROSSCOMPILING_EMULATOR "${CMAKE_CURRENT_LIST_DIR}/mpiexec;--local")
# The host's own libraries are of no use to a guest.
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
# Projects look for libm and the like, which are built in. Empty archives stand for them.
list(APPEND CMAKE_LIBRARY_PATH "${CMAKE_CURRENT_LIST_DIR}/built-in")
# In the cache, since CMake clears the plain variable after it reads this file.
set(UNIX 1 CACHE INTERNAL "")
# FindMPI and FindOpenMP ask these in Fortran 90, which would fail.
set(MPI_Fortran_WORKS ON CACHE INTERNAL "")
set(MPI_Fortran_HAVE_F77_HEADER ON CACHE INTERNAL "")
set(MPI_Fortran_VERSION @VERSION@ CACHE INTERNAL "")
set(OpenMP_Fortran_FLAGS -fopenmp CACHE INTERNAL "")
set(OpenMP_Fortran_LIB_NAMES "" CACHE INTERNAL "")
set(OpenMP_Fortran_HAVE_OMPLIB_HEADER ON CACHE INTERNAL "")
set(OpenMP_Fortran_HAVE_OMPLIB_MODULE OFF CACHE INTERNAL "")
set(OpenMP_Fortran_SPEC_DATE 201511 CACHE INTERNAL "")
"#;

const BUILT_IN: [&str; 4] = [
    "built-in/libm.a",
    "built-in/libpthread.a",
    "built-in/librt.a",
    "built-in/libdl.a",
];
const EMPTY_ARCHIVE: &str = "!<arch>\n";

/// Which aliases to write.
#[derive(Clone, Copy, Debug)]
pub struct Aliases {
    pub mpi: bool,
    pub scheduler: bool,
}

/// Writes the aliases of the program `gangway` into `folder`, and gives that folder's full path.
pub fn write_aliases(wanted: Aliases, folder: &Path, gangway: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(folder).map_err(Error::delivering(folder))?;
    let folder = folder.canonicalize().map_err(Error::delivering(folder))?;
    let program = shell_word(gangway)?;
    let alias = |(name, command)| {
        let script = format!("#!/bin/sh\n{MARK}\nexec {program} {command} \"$@\"\n");
        (name, script, 0o755)
    };
    let mut files = Vec::new();
    if wanted.scheduler {
        files.extend(SCHEDULER_COMMANDS.map(|name| alias((name, name))));
    }
    if wanted.mpi {
        let for_tcl = tcl_word(text_of(&folder)?);
        let modulefile = format!("#%Module1.0\n{MARK}\nset folder {for_tcl}\n{MODULEFILE}");
        let version = format!("{MPI_VERSION}.{MPI_SUBVERSION}");
        let cmake = CMAKE_TOOLCHAIN.replace("@VERSION@", &version);
        files.extend(MPI_COMMANDS.map(alias));
        files.push(("modulefile", modulefile, 0o644));
        files.push(("toolchain.cmake", format!("{MARK}\n{cmake}"), 0o644));
        files.extend(BUILT_IN.map(|name| (name, EMPTY_ARCHIVE.to_owned(), 0o644)));
    }

    let mut paths = files.iter().map(|(name, ..)| folder.join(name));
    if let Some(foreign) = paths.find(|path| is_foreign(path)) {
        return Err(Error::NotAnAlias(foreign));
    }
    for (name, text, mode) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&folder))
            .and_then(|()| fs::write(&path, text))
            .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)))
            .map_err(Error::delivering(&path))?;
    }
    Ok(folder)
}

fn text_of(path: &Path) -> Result<&str, Error> {
    path.to_str().ok_or_else(|| Error::NotText(path.to_owned()))
}

fn is_foreign(path: &Path) -> bool {
    let is_marked =
        || fs::read_to_string(path).is_ok_and(|text| text.contains(MARK) || text == EMPTY_ARCHIVE);
    (path.symlink_metadata()).is_ok_and(|found| !found.is_file() || !is_marked())
}

pub(crate) fn shell_word(path: &Path) -> Result<String, Error> {
    let quoted = shlex::try_quote(text_of(path)?);
    Ok(quoted
        .map_err(|_| Error::NotText(path.to_owned()))?
        .into_owned())
}

fn tcl_word(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '"' | '$' | '[' | ']' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
