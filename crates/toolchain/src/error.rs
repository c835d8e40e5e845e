//! What can go wrong while installing or compiling.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// Why the toolchain could not be installed or used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no home directory for the toolchain; set GANGWAY_TOOLCHAIN to a folder")]
    NoHome,
    #[error("the C toolchain is not in {}; run `gangway toolchain install`", .0.display())]
    NotInstalled(PathBuf),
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
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::Write { path, cause }
    }
}
