//! Slurm's and PBS's commands, one to a file. `gangway aliases --scheduler` gives them their names.

mod scontrol;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Front {
    /// Show or steer jobs, like Slurm's scontrol
    #[command(hide = true)]
    Scontrol(scontrol::Args),
}

impl Front {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Scontrol(args) => scontrol::run(args).await,
        }
    }
}
