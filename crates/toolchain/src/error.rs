//! What can go wrong while installing or compiling.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use crate::Language;

/// Why the toolchain could not be installed or used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no home directory for the toolchain; set GANGWAY_TOOLCHAIN to a folder")]
    NoHome,
    #[error("the {language} toolchain is not in {}; run `gangway toolchain install`", root.display())]
    NotInstalled { language: Language, root: PathBuf },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Output { path: PathBuf, cause: io::Error },
    #[error(
        "cannot write {}: {cause}; GANGWAY_TOOLCHAIN can name another folder for the toolchain",
        path.display()
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot start {program}: {cause}; {advice}")]
    Start {
        program: String,
        cause: io::Error,
        advice: &'static str,
    },
    #[error("{task} failed ({status}); {advice}\n{output}")]
    Failed {
        task: &'static str,
        status: ExitStatus,
        output: String,
        advice: &'static str,
    },
    #[error("zig built no {0}; remove the toolchain's folder and install again")]
    MissingLibrary(&'static str),
    #[error("cannot read the arguments in {}: {cause}", path.display())]
    ArgumentFile { path: PathBuf, cause: io::Error },
    #[error(
        "-shared is not possible, since a guest is one module; \
         compile with -c and make a static library with `ar`"
    )]
    SharedLibrary,
    #[error(
        "{0} is Fortran 90 or later; Gangway compiles Fortran 77 only, in fixed form and with \
         INCLUDE 'mpif.h'"
    )]
    Fortran90(String),
    #[error(
        "{0} is not possible: INTEGER has 4 bytes, as in mpif.h; declare INTEGER*8 where needed"
    )]
    WideIntegers(String),
    #[error("{option} is not possible: {reason}")]
    FortranOption {
        option: String,
        reason: &'static str,
    },
    #[error("{place}: cannot include '{name}': {cause}")]
    Include {
        place: String,
        name: String,
        cause: &'static str,
    },
    #[error("-o names one file, but there are several sources; compile each by itself")]
    SeveralOutputs,
    #[error("a program with COMMON blocks cannot be linked from or to `-`; name the files")]
    PipedCommons,
    #[error(
        "the COMMON blocks pass the limit of 2 GiB of static data; spread them over more ranks"
    )]
    CommonsTooLarge,
    #[error("cannot read the linked module: {0}")]
    Linked(#[from] wasmparser::BinaryReaderError),
    #[error("{} exists and is not one of Gangway's aliases; choose another folder", .0.display())]
    NotAnAlias(PathBuf),
    #[error("{} is not UTF-8, so it cannot be written into the aliases", .0.display())]
    NotText(PathBuf),
    #[error("cannot name a project '{name}': {reason}")]
    ProjectName { name: String, reason: &'static str },
    #[error("{} exists already; choose another name", .0.display())]
    ProjectExists(PathBuf),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Read { path, cause }
    }

    /// For a file of the user's, where `writing` is for one of the toolchain's.
    pub(crate) fn delivering(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Output { path, cause }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Write { path, cause }
    }
}
