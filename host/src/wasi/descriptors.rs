//! The `fd_*` calls other than reads and writes, and the `sock_*` calls, which have no socket.

use std::mem::MaybeUninit;
use std::num::NonZeroU64;

use gangway_mpi::Storage;
use rustix::fs::{self, Advice, Mode, OFlags, RawDir, SeekFrom, Timestamps};

use super::errno::{Errno, Result};
use super::metadata::{self, NewTime};
use super::table::{Descriptor, Object};
use super::{Wasi, rights};

const APPEND: u16 = Descriptor::APPEND;
const DSYNC: u16 = 2;
const NONBLOCK: u16 = 4;
const RSYNC: u16 = 8;
const SYNC: u16 = 16;

/// Checks WASI's `fdflags`, and gives the host's flags of the same meaning.
pub(super) fn host_flags(flags: u32) -> Result<OFlags> {
    let flags = u16::try_from(flags).ok().filter(|flags| *flags < SYNC << 1);
    let flags = flags.ok_or(Errno::INVAL)?;
    let meanings = [
        (APPEND, OFlags::APPEND),
        (DSYNC, OFlags::DSYNC),
        (NONBLOCK, OFlags::NONBLOCK),
        (RSYNC | SYNC, OFlags::SYNC),
    ];
    let wanted = meanings.into_iter().filter(|(bit, _)| flags & bit != 0);
    Ok(wanted.map(|(_, host)| host).collect())
}

impl Wasi {
    pub(super) fn fd_close(&mut self, fd: u32) -> Result {
        self.table.remove(fd).map(drop)
    }

    pub(super) fn fd_renumber(&mut self, from: u32, to: u32) -> Result {
        self.table.get(to, rights::NONE)?;
        let descriptor = self.table.remove(from)?;
        self.table.place(to, descriptor);
        Ok(())
    }

    pub(super) fn fd_seek(&self, fd: u32, offset: i64, whence: u32, position: u32) -> Result {
        let target = match whence {
            0 => SeekFrom::Start(offset.try_into().map_err(|_| Errno::INVAL)?),
            1 if offset == 0 => return self.fd_tell(fd, position),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::INVAL),
        };
        let reached = fs::seek(self.table.file(fd, rights::FD_SEEK)?, target)?;
        Ok(self.memory.write(position, reached)?)
    }

    pub(super) fn fd_tell(&self, fd: u32, position: u32) -> Result {
        // The right to seek implies the right to tell.
        let file = self.table.file(fd, rights::FD_SEEK);
        let file = file.or_else(|_| self.table.file(fd, rights::FD_TELL))?;
        Ok(self.memory.write(position, fs::tell(file)?)?)
    }

    pub(super) fn fd_advise(&self, fd: u32, offset: u64, len: u64, advice: u32) -> Result {
        let advice = match advice {
            0 => Advice::Normal,
            1 => Advice::Sequential,
            2 => Advice::Random,
            3 => Advice::WillNeed,
            4 => Advice::DontNeed,
            5 => Advice::NoReuse,
            _ => return Err(Errno::INVAL),
        };
        let file = self.table.file(fd, rights::FD_ADVISE)?;
        Ok(fs::fadvise(file, offset, NonZeroU64::new(len), advice)?)
    }

    pub(super) fn fd_allocate(&self, fd: u32, offset: u64, len: u64) -> Result {
        let file = self.table.file(fd, rights::FD_ALLOCATE)?;
        Ok(file.allocate(offset, len)?)
    }

    pub(super) fn fd_sync(&self, fd: u32) -> Result {
        let host = self.table.get(fd, rights::NONE)?.host_fd();
        Ok(fs::fsync(host.ok_or(Errno::INVAL)?)?)
    }

    pub(super) fn fd_datasync(&self, fd: u32) -> Result {
        let host = self.table.get(fd, rights::NONE)?.host_fd();
        Ok(fs::fdatasync(host.ok_or(Errno::INVAL)?)?)
    }

    pub(super) fn fd_fdstat_get(&self, fd: u32, fdstat: u32) -> Result {
        let descriptor = self.table.get(fd, rights::NONE)?;
        let [_, _, filetype, ..] = metadata::filestat_of(&descriptor.object)?;
        let head = filetype | u64::from(descriptor.flags) << 16;
        let record = [head, descriptor.rights, descriptor.inheriting];
        Ok(self.memory.write(fdstat, record)?)
    }

    pub(super) fn fd_fdstat_set_flags(&mut self, fd: u32, flags: u32) -> Result {
        let host = host_flags(flags)?;
        let descriptor = self.table.get_mut(fd)?;
        descriptor.require(rights::FD_FDSTAT_SET_FLAGS)?;
        match &descriptor.object {
            Object::File(file) => fs::fcntl_setfl(file, host)?,
            Object::Stdin => fs::fcntl_setfl(std::io::stdin(), host)?,
            Object::EmptyInput | Object::Output(_) => {}
            Object::Directory(_) => return Err(Errno::BADF),
        }
        // As on Linux, the others are fixed when the file is opened.
        let changeable = APPEND | NONBLOCK;
        descriptor.flags = descriptor.flags & !changeable | flags as u16 & changeable;
        Ok(())
    }

    pub(super) fn fd_fdstat_set_rights(&mut self, fd: u32, base: u64, inheriting: u64) -> Result {
        let descriptor = self.table.get_mut(fd)?;
        if base & !descriptor.rights != 0 || inheriting & !descriptor.inheriting != 0 {
            return Err(Errno::NOTCAPABLE);
        }
        (descriptor.rights, descriptor.inheriting) = (base, inheriting);
        Ok(())
    }

    pub(super) fn fd_filestat_get(&self, fd: u32, filestat: u32) -> Result {
        let object = &self.table.get(fd, rights::FD_FILESTAT_GET)?.object;
        Ok((self.memory).write(filestat, metadata::filestat_of(object)?)?)
    }

    pub(super) fn fd_filestat_set_size(&self, fd: u32, size: u64) -> Result {
        let file = self.table.file(fd, rights::FD_FILESTAT_SET_SIZE)?;
        Ok(file.set_len(size)?)
    }

    pub(super) fn fd_filestat_set_times(
        &self,
        fd: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> Result {
        let [accessed, modified] = NewTime::pair(accessed, modified, flags)?;
        let descriptor = self.table.get(fd, rights::FD_FILESTAT_SET_TIMES)?;
        let host = descriptor.host_fd().filter(|_| descriptor.writable);
        let times = Timestamps {
            last_access: accessed.for_descriptor(),
            last_modification: modified.for_descriptor(),
        };
        Ok(fs::futimens(host.ok_or(Errno::ROFS)?, &times)?)
    }

    pub(super) fn fd_prestat_get(&self, fd: u32, prestat: u32) -> Result {
        let len = self.preopen_name(fd)?.len() as u32;
        Ok(self.memory.write(prestat, [0, len])?)
    }

    pub(super) fn fd_prestat_dir_name(&self, fd: u32, buffer: u32, capacity: u32) -> Result {
        let name = self.preopen_name(fd)?;
        if name.len() > capacity as usize {
            return Err(Errno::NAMETOOLONG);
        }
        Ok(self.memory.write_slice(buffer, name.as_bytes())?)
    }

    fn preopen_name(&self, fd: u32) -> Result<&str> {
        let preopen = self.table.get(fd, rights::NONE)?.preopen.as_ref();
        Ok(&preopen.ok_or(Errno::BADF)?.name)
    }

    /// Cookies are the kernel's own offsets, so nothing is remembered between calls, and removing
    /// entries while reading skips no others.
    pub(super) fn fd_readdir(
        &self,
        fd: u32,
        buffer: u32,
        capacity: u32,
        cookie: u64,
        used: u32,
    ) -> Result {
        let (_, dir) = self.table.directory(fd, rights::FD_READDIR)?;
        self.memory.range(buffer, capacity.into())?;
        // Ranks share their preopened directories, and must not share an offset.
        let listing = fs::openat(dir, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
        fs::seek(&listing, SeekFrom::Start(cookie))?;
        let mut scratch = [MaybeUninit::uninit(); 4096];
        let mut entries = RawDir::new(listing, &mut scratch);
        let mut filled = 0;
        while filled < capacity
            && let Some(entry) = entries.next().transpose()?
        {
            let name = entry.file_name().to_bytes();
            let kind = name.len() as u64 | metadata::filetype(entry.file_type()) << 32;
            let dirent = [entry.next_entry_cookie(), entry.ino(), kind];
            let mut record = [bytemuck::bytes_of(&dirent), name].concat();
            // A full buffer is how the guest learns that there is more.
            record.truncate((capacity - filled) as usize);
            self.memory.write_slice(buffer + filled, &record)?;
            filled += record.len() as u32;
        }
        Ok(self.memory.write(used, filled)?)
    }

    /// The answer to every socket call: a rank has no network.
    pub(super) fn not_a_socket(&self, fd: u32) -> Result {
        self.table.get(fd, rights::NONE)?;
        Err(Errno::NOTSOCK)
    }
}
