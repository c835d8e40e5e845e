//! A rank's open descriptors.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use cap_std::fs::Dir;
use gangway_wire::gang::Stream;

use super::errno::{Errno, Result};
use super::grants::Grants;
use super::rights;
use crate::budget::disk::MeteredFile;

pub(super) enum Object {
    /// The runner's own standard input.
    Stdin,
    /// The standard input of every rank but the first.
    EmptyInput,
    Output(Stream),
    File(MeteredFile),
    Directory(Arc<Dir>),
}

/// How a directory that is open from the start is known to the guest.
pub(super) struct Preopen {
    pub(super) name: String,
    /// Its guest path, from which a leading `..` is resolved.
    pub(super) path: String,
}

pub(super) struct Descriptor {
    pub(super) object: Object,
    /// Whether it lies in a writable grant.
    pub(super) writable: bool,
    pub(super) rights: u64,
    /// The most rights that descriptors opened through this one may have.
    pub(super) inheriting: u64,
    pub(super) flags: u16,
    pub(super) preopen: Option<Preopen>,
}

impl Descriptor {
    pub(super) const APPEND: u16 = 1;

    fn stream(object: Object, direction: u64) -> Self {
        Self {
            object,
            writable: false,
            rights: rights::STREAM | direction,
            inheriting: rights::NONE,
            flags: 0,
            preopen: None,
        }
    }

    /// The host's descriptor for a file or directory.
    pub(super) fn host_fd(&self) -> Option<BorrowedFd<'_>> {
        match &self.object {
            Object::File(file) => Some(file.as_fd()),
            Object::Directory(dir) => Some(dir.as_fd()),
            Object::Stdin | Object::EmptyInput | Object::Output(_) => None,
        }
    }

    pub(super) fn require(&self, needed: u64) -> Result {
        match needed & !self.rights {
            0 => Ok(()),
            // What POSIX says of a file that was opened the other way.
            missing if missing & (rights::FD_READ | rights::FD_WRITE) != 0 => Err(Errno::BADF),
            _ => Err(Errno::NOTCAPABLE),
        }
    }
}

pub(super) struct Table {
    slots: Vec<Option<Descriptor>>,
    most: usize,
}

impl Table {
    /// With room for `open_files` beside those that a rank starts with.
    pub(super) fn new(grants: &Grants, has_stdin: bool, open_files: usize) -> Self {
        let stdin = if has_stdin {
            Object::Stdin
        } else {
            Object::EmptyInput
        };
        let streams = [
            Descriptor::stream(stdin, rights::FD_READ),
            Descriptor::stream(Object::Output(Stream::Stdout), rights::FD_WRITE),
            Descriptor::stream(Object::Output(Stream::Stderr), rights::FD_WRITE),
        ];
        let dirs = grants.preopens().map(|(name, root)| Descriptor {
            object: Object::Directory(Arc::clone(&root.dir)),
            writable: root.writable,
            rights: rights::DIRECTORY,
            inheriting: rights::ALL,
            flags: 0,
            preopen: Some(Preopen {
                name: name.to_owned(),
                path: root.guest.clone(),
            }),
        });
        let slots: Vec<_> = streams.into_iter().chain(dirs).map(Some).collect();
        let most = slots.len() + open_files;
        Self { slots, most }
    }

    /// The descriptor `fd`, if it has the `needed` rights.
    pub(super) fn get(&self, fd: u32, needed: u64) -> Result<&Descriptor> {
        let slot = self.slots.get(fd as usize).and_then(Option::as_ref);
        let descriptor = slot.ok_or(Errno::BADF)?;
        descriptor.require(needed)?;
        Ok(descriptor)
    }

    pub(super) fn get_mut(&mut self, fd: u32) -> Result<&mut Descriptor> {
        let slot = self.slots.get_mut(fd as usize).and_then(Option::as_mut);
        slot.ok_or(Errno::BADF)
    }

    /// The file `fd`, for a call that makes no sense on a stream or directory.
    pub(super) fn file(&self, fd: u32, needed: u64) -> Result<&MeteredFile> {
        let descriptor = self.get(fd, rights::NONE)?;
        match &descriptor.object {
            Object::File(file) => descriptor.require(needed).map(|()| file),
            Object::Directory(_) => Err(Errno::BADF),
            Object::Stdin | Object::EmptyInput | Object::Output(_) => Err(Errno::SPIPE),
        }
    }

    pub(super) fn directory(&self, fd: u32, needed: u64) -> Result<(&Descriptor, &Arc<Dir>)> {
        let descriptor = self.get(fd, rights::NONE)?;
        match &descriptor.object {
            Object::Directory(dir) => descriptor.require(needed).map(|()| (descriptor, dir)),
            _ => Err(Errno::NOTDIR),
        }
    }

    /// The lowest number that is not in use.
    pub(super) fn vacancy(&self) -> Option<u32> {
        let hole = self.slots.iter().position(Option::is_none);
        let end = (self.slots.len() < self.most).then_some(self.slots.len());
        hole.or(end).map(|fd| fd as u32)
    }

    /// Puts `descriptor` at a number that is vacant or in use, closing whatever was there.
    pub(super) fn place(&mut self, fd: u32, descriptor: Descriptor) {
        match self.slots.get_mut(fd as usize) {
            Some(slot) => *slot = Some(descriptor),
            None => self.slots.push(Some(descriptor)),
        }
    }

    pub(super) fn remove(&mut self, fd: u32) -> Result<Descriptor> {
        let slot = self.slots.get_mut(fd as usize).and_then(Option::take);
        slot.ok_or(Errno::BADF)
    }
}
