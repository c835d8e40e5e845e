//! Slurm's and PBS's commands, one to a file. `gangway aliases --scheduler` gives them their names.

mod listing;
mod qdel;
mod qstat;
mod qsub;
mod sacct;
mod salloc;
mod sbatch;
mod scancel;
mod scontrol;
mod sinfo;
mod squeue;
mod srun;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Front {
    /// List jobs, like Slurm's squeue
    #[command(hide = true, version)]
    Squeue(squeue::Args),
    /// List partitions and nodes, like Slurm's sinfo
    #[command(hide = true, version)]
    Sinfo(sinfo::Args),
    /// End jobs, like Slurm's scancel
    #[command(hide = true, version)]
    Scancel(scancel::Args),
    /// List past jobs and their steps, like Slurm's sacct
    #[command(hide = true, version)]
    Sacct(sacct::Args),
    /// List jobs, like PBS's qstat
    #[command(hide = true, version)]
    Qstat(qstat::Args),
    /// End jobs, like PBS's qdel
    #[command(hide = true, version)]
    Qdel(qdel::Args),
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
    #[command(hide = true, version)]
    Scontrol(scontrol::Args),
}

impl Front {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Squeue(args) => listing::conclude("squeue", squeue::run(args).await),
            Self::Sinfo(args) => listing::conclude("sinfo", sinfo::run(args).await),
            Self::Scancel(args) => listing::conclude("scancel", scancel::run(args).await),
            Self::Sacct(args) => listing::conclude("sacct", sacct::run(args).await),
            Self::Qstat(args) => listing::conclude("qstat", qstat::run(args).await),
            Self::Qdel(args) => listing::conclude("qdel", qdel::run(args).await),
            Self::Scontrol(args) => listing::conclude("scontrol", scontrol::run(args).await),
            Self::Qsub(args) => qsub::run(args).await,
            Self::Salloc(args) => salloc::run(args).await,
            Self::Srun(args) => srun::run(args).await,
            Self::Sbatch(args) => sbatch::run(args).await,
        }
    }
}
