//! `gangway toolchain`.

use std::process::ExitCode;

use gangway_toolchain::Toolchain;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Fetch the C, C++ and Fortran compilers and Rust's WebAssembly target, without root
    ///
    /// The compilers go into the folder that GANGWAY_TOOLCHAIN names, by default
    /// ~/.local/share/gangway. What is there already is left alone.
    Install,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Action::Install = args.action;
    gangway_toolchain::install(&Toolchain::locate()?, |news| eprintln!("gangway: {news}"))?;
    Ok(ExitCode::SUCCESS)
}
