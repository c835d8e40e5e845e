//! Reads and writes. The kernel copies straight between files and guest memory.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use gangway_wire::gang::Stream;

use super::errno::{Errno, Result};
use super::table::{Descriptor, Object};
use super::{Wasi, rights};

/// Linux's `IOV_MAX`. Further buffers are left for the guest's next call.
const MAX_BUFFERS: u32 = 1024;
/// The most output that is copied out of a guest at a time.
const OUTPUT_CHUNK: u32 = 32 << 10;

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

impl Wasi {
    pub(super) fn fd_read(&self, fd: u32, list: u32, count: u32, done: u32) -> Result {
        let buffers = self.buffers(list, count, done)?;
        let bytes = match &self.table.get(fd, rights::FD_READ)?.object {
            Object::File(file) => self.transfer(file, Direction::Read, &buffers, None)?,
            Object::Stdin => self.transfer(io::stdin(), Direction::Read, &buffers, None)?,
            Object::EmptyInput => 0,
            Object::Output(_) | Object::Directory(_) => return Err(Errno::BADF),
        };
        Ok(self.memory.write(done, bytes)?)
    }

    pub(super) fn fd_write(&self, fd: u32, list: u32, count: u32, done: u32) -> Result {
        let buffers = self.buffers(list, count, done)?;
        let bytes = match &self.table.get(fd, rights::FD_WRITE)?.object {
            Object::File(_) => self.write_file(fd, &buffers, None)?,
            Object::Output(stream) => self.print(*stream, &buffers)?,
            Object::Stdin | Object::EmptyInput | Object::Directory(_) => return Err(Errno::BADF),
        };
        Ok(self.memory.write(done, bytes)?)
    }

    pub(super) fn fd_pread(&self, fd: u32, list: u32, count: u32, at: u64, done: u32) -> Result {
        let file = self.table.file(fd, rights::FD_READ)?;
        let buffers = self.buffers(list, count, done)?;
        let bytes = self.transfer(file, Direction::Read, &buffers, Some(at))?;
        Ok(self.memory.write(done, bytes)?)
    }

    pub(super) fn fd_pwrite(&self, fd: u32, list: u32, count: u32, at: u64, done: u32) -> Result {
        let buffers = self.buffers(list, count, done)?;
        let bytes = self.write_file(fd, &buffers, Some(at))?;
        Ok(self.memory.write(done, bytes)?)
    }

    fn write_file(&self, fd: u32, buffers: &[[u32; 2]], offset: Option<u64>) -> Result<u32> {
        let file = self.table.file(fd, rights::FD_WRITE)?;
        let len = buffers.iter().map(|&[_, len]| u64::from(len)).sum();
        let write = || Ok(self.transfer(file, Direction::Write, buffers, offset));
        // Linux then ignores the offset.
        if self.table.get(fd, rights::NONE)?.flags & Descriptor::APPEND != 0 {
            return file.append(len, write)?;
        }
        let start = || offset.map_or_else(|| Ok(rustix::fs::tell(file)?), Ok);
        file.write(start, len, write)?
    }

    /// The guest's `[address, length]` pairs. They and the place for the result are checked first,
    /// so that a call that fails has done nothing.
    fn buffers(&self, list: u32, count: u32, done: u32) -> Result<Vec<[u32; 2]>> {
        self.memory.read::<u32>(done)?;
        let buffers: Vec<[u32; 2]> = self.memory.read_vec(list, count.min(MAX_BUFFERS))?;
        let mut total = 0u32;
        for &[address, len] in &buffers {
            self.memory.range(address, len.into())?;
            total = total.checked_add(len).ok_or(Errno::INVAL)?;
        }
        Ok(buffers)
    }

    fn print(&self, stream: Stream, buffers: &[[u32; 2]]) -> Result<u32> {
        let mut gathered = Vec::new();
        for &[address, len] in buffers {
            for done in (0..len).step_by(OUTPUT_CHUNK as usize) {
                let count = (len - done).min(OUTPUT_CHUNK);
                gathered.append(&mut self.memory.read_vec(address + done, count)?);
                if gathered.len() >= OUTPUT_CHUNK as usize {
                    (self.output)(stream, &gathered);
                    gathered.clear();
                }
            }
        }
        (self.output)(stream, &gathered);
        Ok(buffers.iter().map(|[_, len]| len).sum())
    }

    fn transfer(
        &self,
        file: impl AsFd,
        direction: Direction,
        buffers: &[[u32; 2]],
        offset: Option<u64>,
    ) -> Result<u32> {
        let vectors = buffers.iter().map(|&[address, len]| {
            Ok(libc::iovec {
                iov_base: self.memory.range(address, len.into())?.cast(),
                iov_len: len as usize,
            })
        });
        let vectors = vectors.collect::<Result<Vec<_>>>()?;
        let offset = offset.map(i64::try_from).transpose();
        let offset = offset.map_err(|_| Errno::INVAL)?;
        let (fd, list, count) = (file.as_fd().as_raw_fd(), vectors.as_ptr(), vectors.len());
        loop {
            // SAFETY: `fd` is open, and each vector lies in guest memory, into which no reference
            // points.
            let result = unsafe {
                match (direction, offset) {
                    (Direction::Read, None) => libc::readv(fd, list, count as i32),
                    (Direction::Write, None) => libc::writev(fd, list, count as i32),
                    (Direction::Read, Some(at)) => libc::preadv(fd, list, count as i32, at),
                    (Direction::Write, Some(at)) => libc::pwritev(fd, list, count as i32, at),
                }
            };
            match u32::try_from(result).map_err(|_| io::Error::last_os_error().into()) {
                Err(Errno::INTR) => {}
                outcome => return outcome,
            }
        }
    }
}
