//! The directories that a job was granted, and which places in them it may change.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags, fstat, openat};

use super::errno::{Errno, Result};
use crate::budget::disk::Disk;
use crate::confine::{Allowance, Use};
use crate::runner::Grant;

#[derive(Debug, thiserror::Error)]
#[error("cannot open the directory {} for the job: {cause}", .host.display())]
pub(crate) struct GrantError {
    host: PathBuf,
    cause: io::Error,
}

/// A granted directory, opened before confinement.
pub(super) struct Root {
    pub(super) dir: Arc<Dir>,
    pub(super) guest: String,
    pub(super) writable: bool,
    host: PathBuf,
    inode: Inode,
}

type Inode = (u64, u64);

fn inode(fd: impl AsFd) -> rustix::io::Result<Inode> {
    fstat(fd).map(|stat| (stat.st_dev, stat.st_ino))
}

impl Root {
    fn open(grant: &Grant) -> io::Result<Self> {
        // The slash makes anything but a directory an error.
        let dir = File::open(grant.host.join(""))?;
        Ok(Self {
            inode: inode(&dir)?,
            dir: Arc::new(Dir::from_std_file(dir)),
            guest: grant.guest.clone(),
            writable: grant.writable,
            host: grant.host.canonicalize()?,
        })
    }

    /// A directory that the node opened, whatever its path leads to by now.
    fn handed_over(dir: OwnedFd, guest: &str) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let dir = File::from(openat(dir, ".", flags, Mode::empty())?);
        Ok(Self {
            inode: inode(&dir)?,
            dir: Arc::new(Dir::from_std_file(dir)),
            guest: guest.to_owned(),
            writable: true,
            host: PathBuf::new(),
        })
    }
}

/// A path beneath an open directory. cap-std sees to it that it stays beneath.
pub(super) struct Place {
    pub(super) dir: Arc<Dir>,
    pub(super) path: PathBuf,
    /// Whether the last component may be a symbolic link to follow.
    pub(super) follow: bool,
    /// Whether `dir` lies in a writable grant.
    pub(super) writable: bool,
}

pub(crate) struct Grants {
    /// Of two grants of one directory, the later counts.
    roots: Vec<Root>,
    working_dir: String,
    /// Whether a read-only grant can be reached through a writable one.
    nested: bool,
    pub(crate) disk: Disk,
}

impl Grants {
    pub(crate) fn open(
        grants: &[Grant],
        working_dir: &str,
        handed_over: Option<OwnedFd>,
        disk: Disk,
    ) -> std::result::Result<Self, GrantError> {
        let mut roots: Vec<Root> = Vec::new();
        if let Some(dir) = handed_over {
            let host = working_dir.into();
            let root = Root::handed_over(dir, working_dir);
            roots.push(root.map_err(|cause| GrantError { host, cause })?);
        }
        for grant in grants {
            let host = grant.host.clone();
            let root = Root::open(grant).map_err(|cause| GrantError { host, cause })?;
            roots.retain(|earlier| earlier.guest != root.guest);
            roots.push(root);
        }
        let nested = roots.iter().filter(|inner| !inner.writable).any(|inner| {
            let encloses = |outer: &Root| outer.writable && inner.host.starts_with(&outer.host);
            roots.iter().any(encloses)
        });
        Ok(Self {
            roots,
            working_dir: working_dir.to_owned(),
            nested,
            disk,
        })
    }

    /// Makes `subdirectory` of the working directory the working directory, and keeps the rest.
    pub(crate) fn enter(mut self, subdirectory: &str) -> std::result::Result<Self, GrantError> {
        if let Some(dir) = self.working_dir().filter(|_| !subdirectory.is_empty()) {
            // The new grant is writable, so it must not open a way into a read-only one.
            if self.roots.iter().any(|root| !root.writable) {
                let (host, cause) = (subdirectory.into(), io::ErrorKind::Unsupported.into());
                return Err(GrantError { host, cause });
            }
            let host = Path::new(&self.working_dir).join(subdirectory);
            let guest = host.to_string_lossy().into_owned();
            let root = (dir.open_dir(subdirectory))
                .and_then(|dir| Root::handed_over(dir.into_std_file().into(), &guest));
            self.roots
                .push(root.map_err(|cause| GrantError { host, cause })?);
            self.working_dir = guest;
        }
        Ok(self)
    }

    pub(crate) fn working_dir(&self) -> Option<&Dir> {
        let root = self.roots.iter().find(|it| self.is_working_dir(&it.guest));
        root.map(|root| &*root.dir)
    }

    pub(crate) fn working_path(&self) -> &str {
        &self.working_dir
    }

    pub(super) fn is_working_dir(&self, guest_path: &str) -> bool {
        guest_path == self.working_dir
    }

    pub(crate) fn allowances(&self) -> Vec<Allowance<'_>> {
        let allowances = self.roots.iter().map(|root| Allowance {
            place: root.dir.as_fd(),
            purpose: if root.writable { Use::Write } else { Use::Read },
        });
        allowances.collect()
    }

    /// Runs `unname`, which removes `place` or puts another file there.
    pub(super) fn unname(&self, place: &Place, unname: impl FnOnce() -> io::Result<()>) -> Result {
        Ok(self.disk.unname(&place.dir, &place.path, unname)?)
    }

    /// Each grant under its guest path, after the working directory under `/`. Until a guest calls
    /// `chdir`, wasi-libc reads `x` as `/x`, so that is what makes relative paths work.
    pub(super) fn preopens(&self) -> impl Iterator<Item = (&str, &Root)> {
        let named = |path: &str| self.roots.iter().find(|root| root.guest == path);
        let alias = named(&self.working_dir).filter(|_| named("/").is_none());
        let grants = self.roots.iter().map(|root| (root.guest.as_str(), root));
        alias.map(|root| ("/", root)).into_iter().chain(grants)
    }

    /// Resolves a full path that has no `..`, as the guest's C library would.
    pub(super) fn locate(&self, path: &Path) -> Result<Place> {
        let within = |(name, root)| Some((path.strip_prefix(name).ok()?, root));
        let nearest =
            (self.preopens().filter_map(within)).min_by_key(|(rest, _)| rest.as_os_str().len());
        let (rest, root): (_, &Root) = nearest.ok_or(Errno::PERM)?;
        Ok(Place {
            dir: Arc::clone(&root.dir),
            path: Path::new(".").join(rest),
            follow: true,
            writable: root.writable,
        })
    }

    /// A full path as seen from the working directory, if it lies there.
    pub(super) fn shortened<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.working_dir).unwrap_or(path)
    }

    /// Resolves a `path` that climbs out of the grant at `from` into a grant, as `../data/x` may.
    pub(super) fn climb(&self, from: &str, path: &Path, follow: bool) -> Option<Place> {
        let mut rest = path.as_os_str().as_bytes();
        let mut target = Path::new(from).to_owned();
        while let Some(after) = rest.strip_prefix(b"../").or((rest == b"..").then_some(b"")) {
            target.pop();
            rest = after;
        }
        target.push(std::ffi::OsStr::from_bytes(rest));
        let holders = self.roots.iter().filter(|r| target.starts_with(&r.guest));
        let root = holders.max_by_key(|root| root.guest.len())?;
        Some(Place {
            dir: Arc::clone(&root.dir),
            path: keep_slash(
                path,
                Path::new(".").join(target.strip_prefix(&root.guest).ok()?),
            ),
            follow,
            writable: root.writable,
        })
    }

    /// The place to change in `place`'s stead, or `ROFS` if it lies in a read-only grant.
    pub(super) fn for_writing(&self, place: &Place) -> Result<Place> {
        if !place.writable {
            return Err(Errno::ROFS);
        }
        let (mut dir, mut path) = (Arc::clone(&place.dir), place.path.clone());
        if self.nested {
            // The change is made in the very directory that was checked, and follows no link, so
            // that renaming things in between gains a guest nothing.
            if place.follow {
                path = dir.canonicalize(&path).unwrap_or(path);
            }
            if let Ok(itself) = dir.open_dir_nofollow(&path) {
                self.check_writable(&itself)?;
            }
            let (parent, name) = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) => (parent, Path::new(name)),
                _ => (path.as_path(), Path::new(".")),
            };
            dir = Arc::new(dir.open_dir(Path::new(".").join(parent))?);
            self.check_writable(&dir)?;
            path = keep_slash(&place.path, name.to_owned());
        }
        Ok(Place {
            dir,
            path,
            follow: place.follow && !self.nested,
            writable: true,
        })
    }

    /// The nearest grant at or above `dir` decides.
    fn check_writable(&self, dir: &Dir) -> Result {
        let mut current: OwnedFd = dir.as_fd().try_clone_to_owned()?;
        loop {
            let here = inode(&current)?;
            if let Some(root) = self.roots.iter().rfind(|root| root.inode == here) {
                return root.writable.then_some(()).ok_or(Errno::ROFS);
            }
            current = openat(current, "..", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            if inode(&current)? == here {
                return Err(Errno::ROFS);
            }
        }
    }
}

/// A trailing slash demands a directory, and `Path`'s methods drop it.
fn keep_slash(original: &Path, mut derived: PathBuf) -> PathBuf {
    if original.as_os_str().as_bytes().ends_with(b"/") {
        derived.push("");
    }
    derived
}
