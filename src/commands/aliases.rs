//! `gangway aliases`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use gangway_toolchain::Aliases;

use crate::terminal;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write mpicc, mpicxx, mpif77, mpirun, mpiexec, a modulefile and a CMake toolchain file
    #[arg(long, required_unless_present = "scheduler")]
    mpi: bool,
    /// Write sbatch, srun, salloc, squeue, sinfo, scancel, sacct, scontrol, qsub, qstat and qdel
    #[arg(long)]
    scheduler: bool,
    /// The folder to write them in, which is made if need be
    dir: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let gangway = std::env::current_exe().context("cannot tell where gangway is installed")?;
    let Args {
        mpi,
        scheduler,
        dir,
    } = args;
    let dir = gangway_toolchain::write_aliases(Aliases { mpi, scheduler }, &dir, &gangway)?;
    let (kinds, or_else) = match (mpi, scheduler) {
        (true, true) => ("MPI, Slurm and PBS", ", or load its modulefile"),
        (true, false) => ("MPI", ", or load its modulefile"),
        (false, _) => ("Slurm and PBS", ""),
    };
    terminal::say(format_args!(
        "wrote the {kinds} commands in {}; put it first in PATH{or_else}",
        dir.display()
    ));
    Ok(ExitCode::SUCCESS)
}
