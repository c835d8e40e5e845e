//! Decides which of this machine's directories a job may see.

mod secrets;

use std::path::{Component, Path};

use anyhow::{Context, ensure};
use gangway_wire::spec::{DirGrant, Files, Place};
use gangway_wire::units::Time;

pub use self::secrets::{Secrets, is_key_file, note_keys_in};
use crate::job_flags::Venue;
use crate::terminal;

#[derive(clap::Args)]
pub struct DirectoryFlags {
    /// Give the ranks no working directory
    #[arg(long, conflicts_with_all = ["input", "input_from"])]
    pub no_files: bool,
    /// Also let the ranks read and write this directory, under its own path or as GUEST
    #[arg(long, value_name = "PATH[::GUEST]")]
    dir: Vec<String>,
    /// Like --dir, but read-only
    #[arg(long, value_name = "PATH[::GUEST]")]
    dir_ro: Vec<String>,
    /// Whether the caller will give the job a working directory other than the current one.
    #[arg(skip)]
    pub works_elsewhere: bool,
}

impl DirectoryFlags {
    /// A staged directory is still empty, and may yet turn out to be shared.
    pub fn files(&self, venue: Venue) -> anyhow::Result<Files> {
        let here = std::env::current_dir().context("cannot find the current directory")?;
        let submit_dir = utf8(&here)?;
        let writable = self
            .dir
            .iter()
            .map(|dir| grant(dir, true).with_context(|| format!("--dir {dir}")));
        let read_only = self
            .dir_ro
            .iter()
            .map(|dir| grant(dir, false).with_context(|| format!("--dir-ro {dir}")));
        let mut grants = writable
            .chain(read_only)
            .collect::<anyhow::Result<Vec<_>>>()?;
        for (index, grant) in grants.iter().enumerate() {
            let again = grants[..index]
                .iter()
                .any(|other| other.guest == grant.guest);
            ensure!(
                !again,
                "{} is granted twice; name it in one --dir or --dir-ro only",
                grant.guest
            );
        }

        let named = grants.iter().any(|grant| grant.guest == submit_dir);
        if venue == Venue::Embedded && !self.no_files && !self.works_elsewhere && !named {
            match Secrets::within(&here).worst() {
                Some(secret) => terminal::say(format_args!(
                    "the job gets no working directory, because {submit_dir} holds {secret}; \
                     run it from another directory, or grant this one with `--dir .`"
                )),
                None => grants.insert(
                    0,
                    DirGrant {
                        host: here,
                        guest: submit_dir.clone(),
                        writable: true,
                    },
                ),
            }
        }
        let place = match venue {
            Venue::Cluster if !self.no_files && grants.is_empty() => Place::Staged { inputs: None },
            _ => Place::Granted(grants),
        };
        Ok(Files {
            submit_dir,
            place,
            sealed_at: Time::now(),
            ..Files::default()
        })
    }
}

fn grant(flag: &str, writable: bool) -> anyhow::Result<DirGrant> {
    let (path, alias) = flag
        .split_once("::")
        .map_or((flag, None), |(path, alias)| (path, Some(alias)));
    let host = Path::new(path).canonicalize()?;
    ensure!(
        host.is_dir(),
        "it is not a directory; name the directory that holds it"
    );
    utf8(&host)?;
    let is_plain = |path: &Path| {
        path.is_absolute() && !path.components().any(|part| part == Component::ParentDir)
    };
    let guest = Path::new(alias.unwrap_or(path));
    let guest = if is_plain(guest) {
        guest.components().collect()
    } else {
        ensure!(
            alias.is_none(),
            "the part after :: must be an absolute path without `..`"
        );
        host.clone()
    };
    Ok(DirGrant {
        guest: utf8(&guest)?,
        host,
        writable,
    })
}

fn utf8(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.with_context(|| {
        format!(
            "a guest cannot see {}, which is not UTF-8; rename it",
            path.display()
        )
    })
}
