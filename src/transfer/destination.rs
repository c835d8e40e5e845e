//! Writes a job's files beneath one directory, each whole or not at all, and overwrites nobody's work.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, Permissions, PermissionsExt};
use gangway_wire::blob::BlobHash;
use gangway_wire::units::Time;

use crate::job_name::JobName;

pub struct Destination {
    root: Dir,
    /// Whose files come next.
    pub job: JobName,
    /// A file that has not changed since then is one that the job would have overwritten in place.
    sealed_at: Option<Time>,
    /// Whether each directory had changed since then, before this wrote in it. Moving one into place
    /// leaves the times of its files as they were.
    disturbed: Mutex<HashMap<PathBuf, bool>>,
}

/// A file on its way in, beside where it is to go. It is deleted unless it is kept.
pub struct Partial {
    dir: Dir,
    name: String,
    path: PathBuf,
    pub file: File,
}

impl Drop for Partial {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.name);
    }
}

impl Destination {
    /// Makes `dir` if it is missing. Give `sealed_at` only if the job was submitted from there.
    pub fn open(dir: &Path, job: JobName, sealed_at: Option<Time>) -> io::Result<Self> {
        std::fs::create_dir_all(dir)?;
        let root = Dir::open_ambient_dir(dir, ambient_authority())?;
        Ok(Self {
            root,
            job,
            sealed_at,
            disturbed: Mutex::default(),
        })
    }

    pub fn make_directory(&self, path: &Path) -> io::Result<()> {
        self.is_disturbed(path);
        self.root.create_dir_all(path)
    }

    /// Whether `dir`, or one that it lies in, has changed since submit. Call it before writing there.
    fn is_disturbed(&self, dir: &Path) -> bool {
        let mut known = self
            .disturbed
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let (mut path, mut any) = (PathBuf::new(), false);
        for part in dir.iter().filter(|part| *part != ".") {
            path.push(part);
            let look = || {
                !self
                    .root
                    .symlink_metadata(&path)
                    .is_ok_and(|there| self.predates_submit(&there))
            };
            any |= *known.entry(path.clone()).or_insert_with(look);
        }
        any
    }

    /// Unlike the time of modification, no program can set this one back.
    fn predates_submit(&self, there: &Metadata) -> bool {
        let changed_at = there
            .ctime()
            .saturating_mul(1000)
            .saturating_add(there.ctime_nsec() / 1_000_000);
        self.sealed_at
            .is_some_and(|sealed_at| Time(changed_at) < sealed_at)
    }

    /// `path`, and then the names beside it that the job's copy may take.
    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        (0u64..).map(move |turn| {
            let mut place = path.as_os_str().to_owned();
            match turn {
                0 => {}
                1 => place.push(format!(".job-{}", self.job)),
                _ => place.push(format!(".job-{}.{turn}", self.job)),
            }
            place.into()
        })
    }

    /// Where the job's copy of `path` already is, if anywhere.
    pub fn find(&self, path: &Path, hash: BlobHash, size: u64) -> Option<PathBuf> {
        let mut taken = self
            .places(path)
            .map_while(|place| Some((self.root.symlink_metadata(&place).ok()?, place)));
        let found = taken.find(|(there, place)| self.holds(place, there, hash, size));
        found.map(|(_, place)| place)
    }

    fn holds(&self, place: &Path, there: &Metadata, hash: BlobHash, size: u64) -> bool {
        let hashed = || self.root.open(place).and_then(BlobHash::of_reader);
        there.is_file() && there.len() == size && hashed().is_ok_and(|(found, _)| found == hash)
    }

    pub fn start(&self, path: &Path) -> io::Result<Partial> {
        let parent = Path::new(".").join(path.parent().unwrap_or(path));
        self.is_disturbed(&parent);
        let dir = self
            .root
            .open_dir(&parent)
            .or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => self
                    .make_directory(&parent)
                    .and_then(|()| self.root.open_dir(&parent)),
                _ => Err(error),
            })?;
        let unique = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let name = format!(".gangway-{unique:016x}");
        let file = dir.open_with(
            &name,
            OpenOptions::new().read(true).write(true).create_new(true),
        )?;
        Ok(Partial {
            dir,
            name,
            path: path.into(),
            file: file.into_std(),
        })
    }

    /// Gives the file its name, or one beside that. `staged` is what was sent under the name, if anything.
    /// A name that `is_claimed`, by another task of the same array, is never replaced.
    pub fn keep(
        &self,
        partial: Partial,
        staged: Option<(BlobHash, u64)>,
        is_claimed: bool,
    ) -> io::Result<PathBuf> {
        let Partial {
            dir,
            name,
            path,
            file,
        } = &partial;
        if let Ok(there) = self.root.symlink_metadata(path)
            && !is_claimed
            && there.is_file()
            && !there.permissions().readonly()
        {
            // Or a crash could leave neither copy.
            file.sync_data()?;
            if self.is_as_submitted(path, staged) {
                // What a job wrote is never executable.
                dir.set_permissions(name, Permissions::from_mode(there.mode() & 0o666))?;
                dir.rename(name, &self.root, path)?;
                return Ok(path.clone());
            }
        }
        for place in self.places(path) {
            // Unlike a rename, a link never replaces. Not every file system has links, though.
            match dir.hard_link(name, &self.root, &place) {
                Ok(()) => {}
                Err(_) if self.root.symlink_metadata(&place).is_ok() => continue,
                Err(_) => dir.rename(name, &self.root, &place)?,
            }
            return Ok(place);
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn is_as_submitted(&self, path: &Path, staged: Option<(BlobHash, u64)>) -> bool {
        let Ok(there) = self.root.symlink_metadata(path) else {
            return false;
        };
        match staged {
            Some((hash, size)) => self.holds(path, &there, hash, size),
            None => {
                self.predates_submit(&there)
                    && !path.parent().is_some_and(|dir| self.is_disturbed(dir))
            }
        }
    }
}
