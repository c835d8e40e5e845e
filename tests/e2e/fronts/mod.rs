//! Slurm's and PBS's commands.

mod listings;
mod qstat;
mod qsub;
mod sacct;
mod sbatch;
mod scancel;
