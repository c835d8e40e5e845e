//! Decides which of this machine's directories a job may see.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use gangway_wire::blob::BlobHash;
use gangway_wire::spec::{DirGrant, Files};

use crate::job_flags::Venue;
use crate::{cluster, embedded, terminal};

/// In the cache, a link to each directory in which `up` has put keys.
const KEY_DIRECTORIES: &str = "clusters";

#[derive(clap::Args)]
pub struct DirectoryFlags {
    /// Give the ranks no working directory
    #[arg(long)]
    no_files: bool,
    /// Also let the ranks read and write this directory, under its own path or as GUEST
    #[arg(long, value_name = "PATH[::GUEST]")]
    dir: Vec<String>,
    /// Like --dir, but read-only
    #[arg(long, value_name = "PATH[::GUEST]")]
    dir_ro: Vec<String>,
}

impl DirectoryFlags {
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
        if venue == Venue::Embedded && !self.no_files && !named {
            match secret_in(&here) {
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
        let scratch = venue == Venue::Cluster && !self.no_files;
        Ok(Files {
            submit_dir,
            scratch,
            grants,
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

/// Names what a guest could steal, or use to leave its sandbox, if it were given `dir`.
fn secret_in(dir: &Path) -> Option<&'static str> {
    let real = |path: &Path| path.canonicalize().ok();
    let is_inside = |path: PathBuf| real(&path).is_some_and(|path| path.starts_with(dir));
    let cache = embedded::cache_root();
    let noted = cache
        .iter()
        .flat_map(|cache| fs::read_dir(cache.join(KEY_DIRECTORIES)));
    let noted = noted.flatten().flatten().map(|link| link.path());
    let mut keys = noted
        .chain(cluster::configured_file())
        .chain([dir.join("controller.key")]);

    if dirs::home_dir().is_some_and(is_inside) {
        Some("your home directory")
    } else if keys.any(is_inside) {
        Some("a cluster's keys")
    } else if cache.as_deref().is_some_and(|cache| overlaps(cache, dir)) {
        Some("Gangway's cache of compiled code")
    } else {
        None
    }
}

/// Whether either directory holds the other. `cache` need not exist yet.
fn overlaps(cache: &Path, dir: &Path) -> bool {
    let cache = dir.join(cache);
    let resolved = cache.ancestors().find_map(|existing| {
        Some(
            existing
                .canonicalize()
                .ok()?
                .join(cache.strip_prefix(existing).ok()?),
        )
    });
    resolved.is_some_and(|cache| cache.starts_with(dir) || dir.starts_with(&cache))
}

/// Lets later runs know that `dir` holds keys, as far as the cache can be written.
pub fn note_keys_in(dir: &Path) {
    let Some(notes) = embedded::cache_root().map(|cache| cache.join(KEY_DIRECTORIES)) else {
        return;
    };
    let _ = fs::create_dir_all(&notes);
    for link in fs::read_dir(&notes).into_iter().flatten().flatten() {
        if link.path().try_exists().is_ok_and(|exists| !exists) {
            let _ = fs::remove_file(link.path());
        }
    }
    let name = BlobHash::of(dir.as_os_str().as_bytes()).to_string();
    let _ = std::os::unix::fs::symlink(dir, notes.join(name));
}
