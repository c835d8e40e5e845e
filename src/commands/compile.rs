//! `gangway cc`, `c++` and `f77`.

use std::ffi::OsString;
use std::process::ExitCode;

use gangway_toolchain::{Language, Toolchain};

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

pub fn run(name: &str, language: Language, args: Args) -> anyhow::Result<ExitCode> {
    let say = |remark: &str| eprintln!("gangway {name}: {remark}");
    Ok(gangway_toolchain::compile(
        &Toolchain::locate()?,
        language,
        args.arguments,
        say,
    )?)
}
