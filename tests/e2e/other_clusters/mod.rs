//! Jobs on machines that belong to another scheduler, or to none.

mod slurm;
