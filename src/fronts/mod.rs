//! Slurm's and PBS's commands, one to a file. `gangway aliases --scheduler` gives them their names.

mod qsub;
mod salloc;
mod sbatch;
mod srun;
mod scontrol;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Front {
    /// Queue a job script, like PBS's qsub
    #[command(hide = true)]
    Qsub(qsub::Args),
    /// Hold nodes while a command or a shell runs, like Slurm's salloc
    #[command(hide = true)]
    Salloc(salloc::Args),
    /// Run a program as a job or a step, like Slurm's srun
    #[command(hide = true)]
    Srun(srun::Args),
    /// Queue a job script, like Slurm's sbatch
    #[command(hide = true)]
    Sbatch(sbatch::Args),
    /// Show or steer jobs, like Slurm's scontrol
    #[command(hide = true)]
    Scontrol(scontrol::Args),
}

impl Front {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Qsub(args) => qsub::run(args).await,
            Self::Salloc(args) => salloc::run(args).await,
            Self::Srun(args) => srun::run(args).await,
            Self::Sbatch(args) => sbatch::run(args).await,
            Self::Scontrol(args) => scontrol::run(args).await,
        }
    }
}
