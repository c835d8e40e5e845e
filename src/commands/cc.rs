//! `gangway cc`.

use std::ffi::OsString;
use std::process::ExitCode;

use gangway_toolchain::Toolchain;

#[derive(Debug, clap::Args)]
#[command(disable_version_flag = true)]
pub struct Args {
    /// Files and options, as for mpicc; -show prints the command instead of running it
    #[arg(
        value_name = "ARGS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let say = |remark: &str| eprintln!("gangway cc: {remark}");
    Ok(gangway_toolchain::cc(
        &Toolchain::locate()?,
        args.arguments,
        say,
    )?)
}
