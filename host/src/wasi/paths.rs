//! The `path_*` calls. Every path is resolved by cap-std, beneath a granted directory.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsMaybeDirExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::descriptors::host_flags;
use super::errno::{Errno, Result};
use super::grants::Place;
use super::metadata::{self, NewTime};
use super::table::{Descriptor, Object, Preopen};
use super::{Wasi, rights};
use crate::budget::Spent;

const MAX_PATH: u32 = 4096;

const SYMLINK_FOLLOW: u32 = 1;

const CREATE: u32 = 1;
const DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

/// A path as a guest passes it: a directory, and bytes in its memory.
#[derive(Clone, Copy)]
pub(super) struct GuestPath {
    fd: u32,
    lookup_flags: u32,
    address: u32,
    len: u32,
}

pub(super) fn at(fd: u32, lookup_flags: u32, address: u32, len: u32) -> GuestPath {
    GuestPath {
        fd,
        lookup_flags,
        address,
        len,
    }
}

impl Wasi {
    pub(super) fn path_open(
        &mut self,
        path: GuestPath,
        how: u32,
        rights: [u64; 2],
        flags: u32,
        opened: u32,
    ) -> Result {
        let result = self.open(path, how, rights, flags, opened);
        if (result.is_err() || how & CREATE != 0)
            && let Some(path) = self.as_the_guest_wrote(path)
        {
            (self.on_unopened)(&path, result.err().map(Errno::cause).as_deref());
        }
        result
    }

    /// Puts back what the guest's C library took off the front of a path.
    fn as_the_guest_wrote(&self, guest: GuestPath) -> Option<String> {
        let (descriptor, _) = self.table.directory(guest.fd, rights::NONE).ok()?;
        let bytes = self.memory.read_vec(guest.address, guest.len.min(MAX_PATH));
        let path = String::from_utf8_lossy(&bytes.ok()?).into_owned();
        let Some(Preopen { name, path: real }) = &descriptor.preopen else {
            return Some(path);
        };
        // A guest that has not changed directory reaches relative paths through `/`.
        let is_relative =
            self.grants.is_working_dir(real) && (name == real || !self.knows_working_dir.get());
        Some(match is_relative {
            true => path,
            false => format!("{}/{path}", name.trim_end_matches('/')),
        })
    }

    fn open(
        &mut self,
        path: GuestPath,
        how: u32,
        [wanted, inheriting]: [u64; 2],
        flags: u32,
        opened: u32,
    ) -> Result {
        let asks = |flag: u32| how & flag != 0;
        if how >= TRUNCATE << 1 || asks(DIRECTORY) && asks(CREATE | EXCLUSIVE | TRUNCATE) {
            return Err(Errno::INVAL);
        }
        let mut needed = rights::PATH_OPEN;
        if asks(CREATE) {
            needed |= rights::PATH_CREATE_FILE;
        }
        if asks(TRUNCATE) {
            needed |= rights::PATH_FILESTAT_SET_SIZE;
        }
        let place = self.locate(path, needed)?;
        let ceiling = self.table.get(path.fd, needed)?.inheriting;
        let wanted = wanted & ceiling;
        let Some(fd) = self.table.vacancy() else {
            (self.on_spent)(Spent::OpenFiles);
            return Err(Errno::MFILE);
        };
        self.memory.read::<u32>(opened)?;

        // Guests ask for a directory with rights that only its files could use.
        let writing = if asks(DIRECTORY) {
            rights::FD_WRITE
        } else {
            rights::WRITING
        };
        let writes = wanted & writing != 0 || asks(CREATE | TRUNCATE);
        let (place, writable) = match self.grants.for_writing(&place) {
            changeable if writes => (changeable?, true),
            changeable => (place, changeable.is_ok()),
        };
        let mut host = host_flags(flags)?;
        host.set(OFlags::DIRECTORY, asks(DIRECTORY));
        let mut options = OpenOptions::new();
        options
            .read(wanted & rights::FD_READ != 0 || !writes)
            .write(writes)
            .create(asks(CREATE))
            .create_new(asks(CREATE) && asks(EXCLUSIVE))
            .truncate(asks(TRUNCATE))
            .follow(FollowSymlinks::follow(place.follow))
            .maybe_dir(true)
            .custom_flags(host.bits() as i32);
        let file = place.dir.open_with(&place.path, &options)?.into_std();

        let (object, possible) = if file.metadata()?.is_dir() {
            let dir = Arc::new(Dir::from_std_file(file));
            (Object::Directory(dir), rights::DIRECTORY)
        } else {
            let file = self.grants.disk.meter(file, writes)?;
            (Object::File(file), rights::FILE)
        };
        let descriptor = Descriptor {
            object,
            writable,
            rights: wanted & possible,
            inheriting: inheriting & ceiling,
            flags: flags as u16,
            preopen: None,
        };
        self.table.place(fd, descriptor);
        Ok(self.memory.write(opened, fd)?)
    }

    pub(super) fn path_filestat_get(&self, path: GuestPath, filestat: u32) -> Result {
        let place = self.locate(path, rights::PATH_FILESTAT_GET)?;
        let found = if place.follow {
            place.dir.metadata(&place.path)?
        } else {
            place.dir.symlink_metadata(&place.path)?
        };
        Ok(self.memory.write(filestat, metadata::filestat(&found))?)
    }

    pub(super) fn path_filestat_set_times(
        &self,
        path: GuestPath,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result {
        let [accessed, modified] = NewTime::pair(accessed, modified, flags)?.map(NewTime::for_path);
        let place = self.locate_to_change(path, rights::PATH_FILESTAT_SET_TIMES)?;
        if place.follow {
            Ok(place.dir.set_times(&place.path, accessed, modified)?)
        } else {
            Ok((place.dir).set_symlink_times(&place.path, accessed, modified)?)
        }
    }

    pub(super) fn path_readlink(
        &self,
        path: GuestPath,
        buffer: u32,
        capacity: u32,
        used: u32,
    ) -> Result {
        let place = self.locate(path, rights::PATH_READLINK)?;
        let mut target = (place.dir.read_link(&place.path)?.into_os_string()).into_vec();
        target.truncate(capacity as usize);
        self.memory.write_slice(buffer, &target)?;
        Ok(self.memory.write(used, target.len() as u32)?)
    }

    pub(super) fn path_create_directory(&self, path: GuestPath) -> Result {
        let place = self.locate_to_change(path, rights::PATH_CREATE_DIRECTORY)?;
        Ok(self.grants.disk.create_dir(&place.dir, &place.path)?)
    }

    pub(super) fn path_remove_directory(&self, path: GuestPath) -> Result {
        let place = self.locate_to_change(path, rights::PATH_REMOVE_DIRECTORY)?;
        (self.grants).unname(&place, || place.dir.remove_dir(&place.path))
    }

    pub(super) fn path_unlink_file(&self, path: GuestPath) -> Result {
        let place = self.locate_to_change(path, rights::PATH_UNLINK_FILE)?;
        (self.grants).unname(&place, || place.dir.remove_file(&place.path))
    }

    pub(super) fn path_rename(&self, from: GuestPath, to: GuestPath) -> Result {
        let from = self.locate_to_change(from, rights::PATH_RENAME_SOURCE)?;
        let to = self.locate_to_change(to, rights::PATH_RENAME_TARGET)?;
        (self.grants).unname(&to, || from.dir.rename(&from.path, &to.dir, &to.path))
    }

    /// The answer to `path_link` and `path_symlink`. A link that a job left behind could lead its
    /// owner's own tools to any file.
    pub(super) fn no_links(&self, fd: u32) -> Result {
        self.table.directory(fd, rights::NONE)?;
        Err(Errno::PERM)
    }

    fn locate_to_change(&self, path: GuestPath, needed: u64) -> Result<Place> {
        self.grants.for_writing(&self.locate(path, needed)?)
    }

    fn locate(&self, guest: GuestPath, needed: u64) -> Result<Place> {
        let (descriptor, dir) = self.table.directory(guest.fd, needed)?;
        if guest.len >= MAX_PATH {
            return Err(Errno::NAMETOOLONG);
        }
        let bytes = self.memory.read_vec(guest.address, guest.len)?;
        let path = PathBuf::from(OsString::from_vec(bytes));
        let follow = guest.lookup_flags & SYMLINK_FOLLOW != 0;
        if (descriptor.preopen.as_ref()).is_some_and(|it| self.grants.is_working_dir(&it.name)) {
            self.knows_working_dir.set(true);
        }
        if let Some(preopen) = &descriptor.preopen
            && path.as_os_str().as_bytes().starts_with(b"..")
            && let Some(place) = self.grants.climb(&preopen.path, &path, follow)
        {
            return Ok(place);
        }
        Ok(Place {
            dir: Arc::clone(dir),
            path,
            follow,
            writable: descriptor.writable,
        })
    }
}
