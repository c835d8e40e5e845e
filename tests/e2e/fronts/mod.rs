//! Slurm's and PBS's commands.

mod qsub;
mod sbatch;
