//! A share's private directory, which goes when the last task that uses it lets go.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry, Permissions, PermissionsExt};
use cap_std::time::SystemTime;
use parking_lot::Mutex;

use super::hashes::Hashes;

const PRIVATE: u32 = 0o700;

pub(super) struct Scratch {
    pub dir: Dir,
    /// As of the last time that it was listed.
    pub hashes: Mutex<Hashes>,
    path: PathBuf,
    unwanted: AtomicBool,
    /// An array's directory, which goes after those of its tasks.
    parent: Option<Arc<Scratch>>,
    /// Whether it was found empty after its task, so that the array's next task may have it.
    is_clean: AtomicBool,
    as_found: Option<(u64, SystemTime)>,
    /// In an array's directory, those that were.
    vacant: Mutex<Vec<(Dir, PathBuf)>>,
}

/// The share's own hold on its scratch. Dropping it makes long work in there give up.
pub(super) struct Tenancy(Arc<Scratch>);

impl Tenancy {
    pub fn begin(path: PathBuf) -> io::Result<Self> {
        Self::begin_in(path, None)
    }

    /// With a `parent`, it is made there instead, under the last name in `path`.
    pub fn begin_in(mut path: PathBuf, parent: Option<Arc<Scratch>>) -> io::Result<Self> {
        if let Some((parent, name)) = parent.as_ref().zip(path.file_name()) {
            path = parent.path.join(name);
        }
        DirBuilder::new().mode(PRIVATE).create(&path)?;
        let dir = Dir::open_ambient_dir(&path, ambient_authority())?;
        Ok(Self::of(dir, path, parent))
    }

    /// Takes a directory that an earlier task left empty. This does not block.
    pub fn resume(parent: Arc<Scratch>) -> Option<Self> {
        let (dir, path) = parent.vacant.lock().pop()?;
        Some(Self::of(dir, path, Some(parent)))
    }

    fn of(dir: Dir, path: PathBuf, parent: Option<Arc<Scratch>>) -> Self {
        Self(Arc::new(Scratch {
            as_found: marks_of_use(&dir),
            dir,
            hashes: Mutex::default(),
            path,
            unwanted: AtomicBool::new(false),
            parent,
            is_clean: AtomicBool::new(false),
            vacant: Mutex::default(),
        }))
    }

    /// For when its task is over, and it holds nothing. One that was used all the same is not passed on.
    pub fn mark_clean(&self) {
        let is_unused = marks_of_use(self.dir()) == self.0.as_found;
        self.0.is_clean.store(is_unused, Ordering::Relaxed);
    }

    pub fn dir(&self) -> &Dir {
        &self.0.dir
    }

    /// The array's directory, if this lies in one, and its name there.
    pub fn within(&self) -> Option<(&Arc<Scratch>, &OsStr)> {
        self.0.parent.as_ref().zip(self.0.path.file_name())
    }

    pub fn share(&self) -> Arc<Scratch> {
        Arc::clone(&self.0)
    }
}

fn marks_of_use(dir: &Dir) -> Option<(u64, SystemTime)> {
    let found = dir.dir_metadata().ok()?;
    Some((found.len(), found.modified().ok()?))
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        self.0.unwanted.store(true, Ordering::Relaxed);
    }
}

impl Scratch {
    pub fn check_wanted(&self) -> io::Result<()> {
        match self.unwanted.load(Ordering::Relaxed) {
            true => Err(io::Error::other("the share was discarded")),
            false => Ok(()),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let (path, parent) = (std::mem::take(&mut self.path), self.parent.take());
        if let Some(parent) = parent.as_ref().filter(|_| *self.is_clean.get_mut())
            && let Ok(dir) = self.dir.try_clone()
        {
            return parent.vacant.lock().push((dir, path));
        }
        let remove = move || {
            let remove_dir = || std::fs::remove_dir(&path);
            if let Err(error) = remove_dir().or_else(|_| empty(&path).and_then(|()| remove_dir())) {
                tracing::warn!("cannot remove {}: {error}", path.display());
            }
            drop(parent);
        };
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(remove)),
            Err(_) => remove(),
        }
    }
}

/// Deletes all that is in a directory, following no link.
///
/// A job can nest directories deeper than a stack or the limit on descriptors would go, so each
/// is moved to the top before it is entered.
pub(super) fn empty(path: &Path) -> io::Result<()> {
    let top = Dir::open_ambient_dir(path, ambient_authority())?;
    let mut unused_names = (0u64..)
        .map(|number| number.to_string())
        .filter(|name| top.symlink_metadata(name).is_err());
    while top.entries()?.next().is_some() {
        for entry in top.entries()? {
            let entry = entry?;
            if !unlink_or_unlock(&top, &entry)? {
                continue;
            }
            let dir = top.open_dir_nofollow(entry.file_name())?;
            for inner in dir.entries()? {
                let inner = inner?;
                if unlink_or_unlock(&dir, &inner)? {
                    let name = unused_names.next().unwrap_or_default();
                    dir.rename(inner.file_name(), &top, name)?;
                }
            }
            entry.remove_dir()?;
        }
    }
    Ok(())
}

/// Says whether the entry is a directory, which is then open to its owner. Anything else is deleted.
fn unlink_or_unlock(parent: &Dir, entry: &DirEntry) -> io::Result<bool> {
    let metadata = entry.metadata()?;
    if !metadata.is_dir() {
        entry.remove_file()?;
    } else if metadata.permissions().mode() & PRIVATE != PRIVATE {
        parent.set_permissions(entry.file_name(), Permissions::from_mode(PRIVATE))?;
    }
    Ok(metadata.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_or_locked_scratch_goes_and_what_it_links_to_stays() {
        let outer = tempfile::tempdir().unwrap();
        let (path, kept) = (outer.path().join("job"), outer.path().join("other/file"));
        std::fs::create_dir(outer.path().join("other")).unwrap();
        std::fs::write(&kept, "").unwrap();

        let scratch = Tenancy::begin(path.clone()).unwrap();
        let mut dir = scratch.dir().try_clone().unwrap();
        dir.symlink("../other", "link").unwrap();
        dir.create_dir_all("0/locked/inner").unwrap();
        (dir.set_permissions("0/locked", Permissions::from_mode(0))).unwrap();
        for _ in 0..3000 {
            dir.create_dir("deep").unwrap();
            dir = dir.open_dir("deep").unwrap();
        }
        drop((dir, scratch));
        assert!(!path.exists() && kept.exists());
    }
}
