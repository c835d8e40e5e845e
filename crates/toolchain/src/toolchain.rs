//! The folder that holds the toolchain.
//!
//! Each part is a subfolder, named for what went into it, that appears whole or not at all. So a
//! part that exists needs no lock to use, and several versions of Gangway can share the folder.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use crate::Error;

/// Where the compiler and its libraries are, or will be once installed.
#[derive(Clone, Debug)]
pub struct Toolchain {
    root: PathBuf,
}

impl Toolchain {
    /// The folder that `GANGWAY_TOOLCHAIN` names, or else `gangway` in the user's data directory.
    pub fn locate() -> Result<Self, Error> {
        let root = match std::env::var_os("GANGWAY_TOOLCHAIN") {
            Some(root) if !root.is_empty() => PathBuf::from(root),
            _ => dirs::data_dir().ok_or(Error::NoHome)?.join("gangway"),
        };
        let root = path::absolute(&root).map_err(Error::writing(&root))?;
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of the part that is built from exactly these inputs.
    pub(crate) fn part(&self, kind: &str, inputs: &[&str]) -> PathBuf {
        let hash = blake3::hash(inputs.join("\0").as_bytes());
        self.root.join(format!("{kind}-{}", &hash.to_hex()[..16]))
    }

    /// Makes `part` unless it exists, by having `fill` fill a new folder that then takes its name.
    pub(crate) fn build_once(
        &self,
        part: &Path,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if part.exists() {
            return Ok(());
        }
        fs::create_dir_all(&self.root).map_err(Error::writing(&self.root))?;
        let lock_path = self.root.join("lock");
        let lock = File::create(&lock_path).map_err(Error::writing(&lock_path))?;
        lock.lock().map_err(Error::writing(&lock_path))?;
        if part.exists() {
            return Ok(());
        }
        // One name, under the lock, so that the next build clears up after an interrupted one.
        let unfinished = self.root.join("unfinished");
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished).map_err(Error::writing(&unfinished))?;
        }
        fs::create_dir(&unfinished).map_err(Error::writing(&unfinished))?;
        fill(&unfinished)?;
        fs::rename(&unfinished, part).map_err(Error::writing(part))
    }
}

/// Writes a file of a part, and the folders above it.
pub(crate) fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, contents))
        .map_err(Error::writing(path))
}

/// Writes `from` to `to`, with each first text replaced by its second.
pub(crate) fn write_edited(from: &Path, to: &Path, edits: &[(&str, &str)]) -> Result<(), Error> {
    let text = fs::read_to_string(from).map_err(Error::reading(from))?;
    let edited = (edits.iter()).fold(text, |text, (old, new)| text.replace(old, new));
    write_file(to, edited)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    #[test]
    fn concurrent_builders_fill_a_part_once() {
        let folder = tempfile::tempdir().unwrap();
        let toolchain = Toolchain {
            root: folder.path().join("new"),
        };
        let part = toolchain.part("example", &["input"]);
        let fills = AtomicUsize::new(0);
        let fill = |folder: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            write_file(&folder.join("file"), "whole")
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    toolchain.build_once(&part, fill).unwrap();
                    assert_eq!(fs::read_to_string(part.join("file")).unwrap(), "whole");
                });
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }

    #[test]
    fn a_failed_build_leaves_nothing_in_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let toolchain = Toolchain {
            root: folder.path().to_owned(),
        };
        let part = toolchain.part("example", &[]);
        let failed = toolchain.build_once(&part, |folder| {
            write_file(&folder.join("half"), "")?;
            Err(Error::NoHome)
        });
        assert!(failed.is_err() && !part.exists());
        toolchain.build_once(&part, |_| Ok(())).unwrap();
        assert_eq!(fs::read_dir(&part).unwrap().count(), 0);
    }
}
