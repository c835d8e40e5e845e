//! `gangway backup`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use crate::{cluster, directories, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The controller's directory; it may be running
    #[arg(long)]
    dir: PathBuf,
    /// The directory to make
    dest: PathBuf,
}

pub fn run(Args { dir, dest }: Args) -> anyhow::Result<ExitCode> {
    let name = dest.display();
    ensure!(
        !dest.exists(),
        "{name} exists already; name a new directory"
    );
    gangway_scheduler::backup(&dir, &dest)?;
    // It would lead to the original, and tell scripts that the copy is being served.
    let _ = std::fs::remove_file(dest.join(cluster::ADMIN_FILE));
    directories::note_keys_in(&dest.canonicalize()?);
    terminal::say(format_args!(
        "backed up to {name}, which holds the cluster's keys. To restore it, start a controller with it as --dir"
    ));
    Ok(ExitCode::SUCCESS)
}
