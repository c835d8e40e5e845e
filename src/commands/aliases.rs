//! `gangway aliases`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write mpicc, mpicxx, mpif77, mpirun, mpiexec, a modulefile and a CMake toolchain file
    #[arg(long, required = true)]
    mpi: bool,
    /// The folder to write them in, which is made if need be
    dir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let gangway = std::env::current_exe().context("cannot tell where gangway is installed")?;
    let dir = gangway_toolchain::write_mpi_aliases(&args.dir, &gangway)?;
    terminal::say(format_args!(
        "wrote the MPI commands in {}; put it first in PATH, or load its modulefile",
        dir.display()
    ));
    Ok(ExitCode::SUCCESS)
}
