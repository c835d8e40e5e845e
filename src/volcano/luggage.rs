//! The files that travel to the head's pod in a ConfigMap.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use gangway_wire::units::Size;

use super::WORK_DIR;
use crate::directories::is_key_file;

/// Kubernetes allows a ConfigMap 1 MiB.
const MAX_BYTES: u64 = 1000 << 10;
/// Each is a mount of its own.
const MAX_FILES: usize = 100;

/// Each file under the path that it has in the pod.
#[derive(Default)]
pub struct Luggage(pub BTreeMap<PathBuf, Vec<u8>>);

impl Luggage {
    /// A file, or all the files in a directory.
    pub fn add(&mut self, path: &Path) -> anyhow::Result<()> {
        ensure!(
            in_pod(path).starts_with(WORK_DIR) && path.is_relative(),
            "cannot carry {}: give a path under the current directory, from there",
            path.display()
        );
        let named = path
            .canonicalize()
            .with_context(|| path.display().to_string());
        let roots = [std::env::current_dir()?, named?];
        for entry in walkdir::WalkDir::new(path).follow_links(true) {
            let entry = entry?;
            let real = entry.path().canonicalize()?;
            ensure!(
                roots.iter().any(|root| real.starts_with(root)),
                "cannot carry {}: the link leads out of the directory",
                entry.path().display()
            );
            if entry.file_type().is_file() {
                (self.add_file(entry.path()))
                    .with_context(|| format!("cannot carry {}", entry.path().display()))?;
            }
        }
        Ok(())
    }

    /// The files under the current directory that an argument names, as `FILE` or `--in=FILE`.
    pub fn add_argument(&mut self, argument: &str) -> anyhow::Result<()> {
        let value = argument.split_once('=').map(|(_, value)| value);
        let paths = [argument].into_iter().chain(value).map(Path::new);
        paths
            .filter(|path| {
                path.is_file() && in_pod(path).starts_with(WORK_DIR) && path.is_relative()
            })
            .try_for_each(|path| self.add(path))
    }

    /// Those below the working directory that hold its files, relative to that.
    pub fn directories(&self) -> BTreeSet<&Path> {
        let files = self
            .0
            .keys()
            .filter_map(|it| it.strip_prefix(WORK_DIR).ok());
        let dirs = files.flat_map(|file| file.ancestors().skip(1));
        dirs.filter(|dir| !dir.as_os_str().is_empty()).collect()
    }

    fn add_file(&mut self, path: &Path) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        (File::open(path)?.take(MAX_BYTES + 1)).read_to_end(&mut bytes)?;
        ensure!(
            !is_key_file(path, bytes.len() as u64),
            "it holds a cluster's key"
        );
        self.0.insert(in_pod(path), bytes);
        let total: usize = self.0.values().map(Vec::len).sum();
        ensure!(
            total as u64 <= MAX_BYTES && self.0.len() <= MAX_FILES,
            "a manifest holds at most {MAX_FILES} files and {}; put them on a volume, and name \
             that with --claim",
            Size(MAX_BYTES)
        );
        Ok(())
    }
}

/// Where the pod's command looks for `path`.
fn in_pod(path: &Path) -> PathBuf {
    let mut place = PathBuf::from(WORK_DIR);
    for part in path.components() {
        match part {
            Component::ParentDir => _ = place.pop(),
            Component::CurDir => {}
            part => place.push(part),
        }
    }
    place
}
