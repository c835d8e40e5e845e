//! `gangway new`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gangway_toolchain::Project;

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Write it in Rust, with a copy of the SDK, instead of C
    #[arg(long)]
    rust: bool,
    /// The directory to make, whose last part names the job
    #[arg(value_name = "NAME")]
    dir: PathBuf,
}

pub fn run(Args { rust, dir }: Args) -> anyhow::Result<ExitCode> {
    let (project, language, build) = match rust {
        true => (Project::Rust, "Rust", "cargo build --release"),
        false => (Project::C, "C", "make"),
    };
    let module = project.create(&dir)?;
    // `cd` would take a leading dash for an option.
    let place = match dir.to_string_lossy().starts_with('-') {
        true => Path::new(".").join(&dir),
        false => dir,
    };
    let place = place.to_string_lossy();
    let word = shlex::try_quote(&place).unwrap_or_else(|_| place.clone());
    terminal::say(format_args!(
        "made a {language} job in {place}. Next:\n  \
         gangway toolchain install    # once on each machine that compiles\n  \
         cd {word}\n  \
         {build}\n  \
         gangway run -n 4 {module}\n\
         To queue it on a cluster:\n  \
         gangway submit --wait job.sh"
    ));
    Ok(ExitCode::SUCCESS)
}
