//! Users' own directories, which a node reaches only beneath its shared root for that user.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, OFlags, accessat};

use super::Site;

/// A submit directory that was checked. Every method blocks.
#[derive(Clone)]
pub(super) struct SharedDir {
    root: Arc<Root>,
    /// Beneath the root.
    path: PathBuf,
    dir: Arc<Dir>,
}

struct Root {
    dir: Dir,
    /// As the operator wrote it, and with its links resolved.
    named: PathBuf,
    real: PathBuf,
    /// A job that reached the node's key or compiled code would be out of its sandbox.
    private: Vec<PathBuf>,
}

impl SharedDir {
    pub fn on(site: &Site, user: &str, dir: &str) -> io::Result<Self> {
        let root = site.config.offer.shared_root_of(user);
        let Some((root, premises)) = root.zip(site.premises.as_ref()) else {
            return Err(io::Error::other("the node has no shared_root"));
        };
        if !is_one_name(user) {
            return Err(io::Error::other(format!("{user:?} is not a user's name")));
        }
        // The cache lies in the operator's directory, which may be a controller's too.
        let cache = site.config.cache.dir();
        let private = [&premises.dir, cache.parent().unwrap_or(cache)];
        Self::open(root.as_ref(), dir.as_ref(), &private)
    }

    fn open(named: &Path, dir: &Path, private: &[&Path]) -> io::Result<Self> {
        let unusable = |error| {
            let root = named.display();
            io::Error::other(format!("cannot open the shared_root {root}: {error}"))
        };
        let real = named.canonicalize().map_err(unusable)?;
        let root = Root {
            dir: Dir::open_ambient_dir(&real, ambient_authority()).map_err(unusable)?,
            named: named.into(),
            real,
            private: (private.iter().map(|dir| dir.canonicalize())).collect::<io::Result<_>>()?,
        };
        let path = root.resolve(&root.beneath(dir)?)?;
        let real = root.real.join(&path);
        if root.private.iter().any(|own| own.starts_with(&real)) {
            return Err(io::Error::other(
                "it holds the node's own directory; work in another",
            ));
        }
        Ok(Self {
            dir: Arc::new(root.dir.open_dir(&path)?),
            root: Arc::new(root),
            path,
        })
    }

    /// Checks that this is the directory in which the client made `marker`, and that it can be written.
    pub fn confirm(&self, marker: &str) -> io::Result<()> {
        if !is_one_name(marker) || self.dir.symlink_metadata(marker).is_err() {
            return Err(io::Error::other(
                "it has a different directory under that name",
            ));
        }
        let needed = Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK;
        accessat(&self.dir, ".", needed, AtFlags::empty()).map_err(|error| {
            io::Error::other(format!("the node's account cannot write there: {error}"))
        })
    }

    /// `name` is relative to this directory, or absolute. Missing directories are made.
    pub fn open_to_append(&self, name: &str) -> io::Result<File> {
        let (root, name) = (&self.root, Path::new(name));
        let path = match name.is_absolute() {
            true => root.beneath(name)?,
            false => self.path.join(name),
        };
        // Each part is checked before anything is made in it.
        let mut place = PathBuf::from(".");
        let mut parts = path.iter().peekable();
        while let Some(part) = parts.next() {
            place.push(part);
            if root.dir.symlink_metadata(&place).is_err() {
                let made = match parts.peek() {
                    Some(_) => root.dir.create_dir(&place),
                    None => (root.dir.open_with(&place, appending().create_new(true))).map(drop),
                };
                // Another node of the gang may have been first.
                made.or_else(|error| match error.kind() {
                    io::ErrorKind::AlreadyExists => Ok(()),
                    _ => Err(root.explain(error)),
                })?;
            }
            place = root.resolve(&place)?;
        }
        let file = root.dir.open_with(&place, &appending())?.into_std();
        match file.metadata()?.is_file() {
            true => Ok(file),
            false => Err(io::Error::other("it is not a plain file")),
        }
    }
}

impl AsFd for SharedDir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.dir.as_fd()
    }
}

impl Root {
    fn beneath(&self, path: &Path) -> io::Result<PathBuf> {
        let rest = path.strip_prefix(&self.named).map_err(|_| self.outside())?;
        Ok(Path::new(".").join(rest))
    }

    /// The same place with no link or `..` in its path, if a job may reach it.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let path = self.dir.canonicalize(path);
        let path = Path::new(".").join(path.map_err(|error| self.explain(error))?);
        let real = self.real.join(&path);
        match self.private.iter().any(|own| real.starts_with(own)) {
            true => Err(io::Error::other("it is inside the node's own directory")),
            false => Ok(path),
        }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        match (error.kind(), error.raw_os_error()) {
            // How cap-std refuses a path that leads out of its directory.
            (io::ErrorKind::PermissionDenied, None) => self.outside(),
            _ => error,
        }
    }

    fn outside(&self) -> io::Error {
        let root = self.named.display();
        io::Error::other(format!("it leads outside the shared_root {root}"))
    }
}

/// Does not block, as opening a named pipe would.
fn appending() -> OpenOptions {
    let mut options = OpenOptions::new();
    (options.append(true)).custom_flags(OFlags::NONBLOCK.bits() as i32);
    options
}

fn is_one_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains('/')
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    fn homes() -> TempDir {
        let homes = tempfile::tempdir().unwrap();
        for dir in ["ann/work", "ann/run/node/spool", "annie"] {
            fs::create_dir_all(homes.path().join(dir)).unwrap();
        }
        for (link, target) in [
            ("ann/work/out", "../../annie"),
            ("ann/work/dangling", "../run/node/new"),
            ("ann/alias", "work"),
        ] {
            symlink(target, homes.path().join(link)).unwrap();
        }
        homes
    }

    fn open(homes: &TempDir, dir: &str) -> io::Result<SharedDir> {
        let at = |path| homes.path().join(path);
        SharedDir::open(&at("ann"), &at(dir), &[&at("ann/run/node")])
    }

    #[test]
    fn nothing_leads_out_of_the_root_or_into_the_nodes_own_directory() {
        let homes = homes();
        for (dir, cause) in [
            ("annie", "outside"),
            ("ann/../annie", "outside"),
            ("ann/work/out", "outside"),
            ("ann", "node's own"),
            ("ann/run/node/spool", "node's own"),
        ] {
            let error = open(&homes, dir).err().unwrap().to_string();
            assert!(error.contains(cause), "{dir}: {error}");
        }
    }

    #[test]
    fn only_a_marker_in_the_directory_itself_confirms_it() {
        let homes = homes();
        fs::write(homes.path().join("ann/work/marker"), "").unwrap();
        let dir = open(&homes, "ann/alias").unwrap();
        let confirmed =
            ["marker", "other", ".", "../work/marker"].map(|it| dir.confirm(it).is_ok());
        assert_eq!(confirmed, [true, false, false, false]);
    }

    #[test]
    fn output_files_are_made_beneath_the_root_only() {
        let homes = homes();
        let (dir, at) = (open(&homes, "ann/work").unwrap(), |path| {
            homes.path().join(path)
        });
        for name in ["../logs/a/1.out", at("ann/logs/a/1.out").to_str().unwrap()] {
            dir.open_to_append(name).unwrap().write_all(b"x").unwrap();
        }
        assert_eq!(fs::read(at("ann/logs/a/1.out")).unwrap(), b"xx");
        let absolute = at("annie/new");
        let absolute = absolute.to_str().unwrap();
        for name in [
            "out/new",
            "../../annie/new",
            absolute,
            "../run/node/new/x",
            "dangling",
            ".",
        ] {
            assert!(dir.open_to_append(name).is_err(), "{name}");
        }
        assert!(!at("annie/new").exists() && !at("ann/run/node/new").exists());
    }
}
