//! `gangway login`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use gangway_wire::cluster::{Credentials, write_secret};

use crate::keys::{self, Applicant};
use crate::{cluster, daemon, directories, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A token from `gangway invite user`, or - to read it from standard input
    token: String,
    /// Where to save the cluster file [default: ~/.config/gangway/cluster.toml]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let token = keys::read_token(&args.token)?;
    let file = args.to.or_else(cluster::login_file);
    let file = std::path::absolute(
        file.context("there is no home directory to save in; give --to FILE")?,
    )?;
    let is_default = Some(&file) == cluster::login_file().as_ref();
    let dir = file.parent().unwrap_or(&file);
    let unusable = || format!("cannot use {}", dir.display());
    daemon::make_private_dir(dir).with_context(unusable)?;
    if is_default {
        fs::set_permissions(dir, fs::Permissions::from_mode(0o700)).with_context(unusable)?;
    }
    ensure!(
        !file.exists() || Credentials::load(&file).is_ok(),
        "{} exists and is not a cluster file; move it away, or choose another with --to",
        file.display()
    );

    let applicant = Applicant::new(&token, dir)?;
    let member = applicant.enrol(None).await?;
    if file.exists() {
        let copy = keep_copy(&file)
            .with_context(|| format!("cannot keep the earlier login in {}", file.display()))?;
        terminal::say(format_args!(
            "the earlier login is now in {}",
            copy.display()
        ));
    }
    applicant.settle(&file)?;
    directories::note_keys_in(&file);

    let advice = if cluster::configured_file().is_some_and(|used| used == file) {
        format!("; the key is in {}", file.display())
    } else {
        format!(". To use this login:\n  {}", cluster::export_line(&file))
    };
    terminal::say(format_args!(
        "logged in to {} as {}, with the {} role{advice}",
        token.address, member.name, member.role
    ));
    Ok(ExitCode::SUCCESS)
}

fn keep_copy(file: &Path) -> anyhow::Result<PathBuf> {
    let mut names = (1..u32::MAX).map(|number| file.with_added_extension(number.to_string()));
    let copy = names
        .find(|name| !name.exists())
        .context("no name is free")?;
    write_secret(&copy, &fs::read_to_string(file)?)?;
    directories::note_keys_in(&copy);
    Ok(copy)
}
