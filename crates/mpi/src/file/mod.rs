//! Files that the ranks of a communicator open together.
//!
//! A file has one home node, and every access is carried out there: by the rank itself, or by the
//! node's agent. So all ranks see one file, whether or not their nodes share a file system. The
//! node of rank 0 is the registrar, which remembers the home of each file that is written.

mod home;
mod service;
mod sieve;
mod view;

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use service::Task;
pub(crate) use service::{FileOrder, Files};
pub use view::View;

use crate::agent::Order;
use crate::collective::finish;
use crate::{Buffer, Comm, Error, Port, Result};

/// An access that need not be atomic goes in pieces of this size, which bounds the memory it takes.
const PIECE: usize = 1 << 20;

/// A node's way to the files that the job may use. Errors should carry an `errno`.
pub trait FileSystem: Send + Sync {
    /// When it last changed, in nanoseconds of this node's real-time clock; `None` if it is absent.
    fn changed_at(&self, path: &Path) -> Option<i128>;
    fn open(&self, path: &Path, how: Opening) -> io::Result<Box<dyn Storage>>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// An open file. Every change goes through it, so that the job can be charged.
pub trait Storage: Send + Sync {
    fn for_reading(&self) -> &File;
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn set_len(&self, len: u64) -> io::Result<()>;
    /// As `fallocate`.
    fn allocate(&self, offset: u64, len: u64) -> io::Result<()>;
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Opening {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    /// With `create`: the file must not exist.
    pub exclusive: bool,
    /// The shared pointer starts at the end.
    pub at_end: bool,
}

fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

fn checked(result: i64) -> Result<i64> {
    match result {
        0.. => Ok(result),
        _ => Err(Error::File(result.wrapping_neg() as i32)),
    }
}

impl Port {
    /// `data` is what the order writes, or where what it reads goes.
    async fn on_files(&self, node: u32, order: FileOrder, data: &Buffer) -> Result<i64> {
        if node == self.node() {
            return checked(self.fabric().shared.files.carry_out(&order, data));
        }
        let result = Buffer::zeroed(size_of::<i64>())?;
        let requests = match order.fetches() {
            Some(_) => self.order(node, Order::File(order), &Buffer::EMPTY, &[data, &result]),
            None => self.order(node, Order::File(order), data, &[&result]),
        };
        finish(requests?).await?;
        checked(result.to_vec()[0])
    }
}

impl Comm {
    /// Once all ranks have come, has rank 0 do `work`, and gives every rank its result.
    async fn on_first_rank(&self, work: impl Future<Output = Result<i64>>) -> Result<i64> {
        self.barrier().await?;
        let result = match self.rank() {
            0 => work.await.unwrap_or_else(|error| match error {
                Error::File(errno) => -i64::from(errno),
                _ => -i64::from(Errno::NOMEM.raw_os_error()),
            }),
            _ => 0,
        };
        let result = Buffer::copy_of(&[result])?;
        self.broadcast(&result, 0).await?;
        checked(result.to_vec()[0])
    }
}

/// Methods that say "together" are collective.
pub struct SharedFile {
    comm: Comm,
    home: u32,
}

impl SharedFile {
    /// Opens it together, and gives its size too. Rank 0's `path` counts, and must be absolute.
    pub async fn open(comm: &Comm, path: &Path, how: Opening) -> Result<(Self, i64)> {
        let (comm, path) = (comm.duplicate().await?, path.as_os_str().as_bytes());
        let port = comm.port();
        let home = async { Ok(port.find_home(path, how.write).await?.into()) };
        let home = comm.on_first_rank(home).await? as u32;
        let order = FileOrder::Open(comm.id(), path.to_vec(), how);
        let open = async {
            let opened = port.on_files(home, order, &Buffer::EMPTY).await;
            if opened == Err(Error::File(Errno::NOENT.raw_os_error())) {
                port.register(path, Some(home), None).await?;
            }
            opened
        };
        let size = comm.on_first_rank(open).await?;
        Ok((Self { comm, home }, size))
    }

    /// Closes it together, and then removes the file at `doomed`.
    pub async fn close(&self, doomed: Option<&Path>) -> Result<()> {
        let port = self.comm.port();
        let close = async {
            let order = FileOrder::Close(self.comm.id());
            port.on_files(self.home, order, &Buffer::EMPTY).await?;
            match doomed {
                Some(path) => port.remove_file(path).await.map(|()| 0),
                None => Ok(0),
            }
        };
        self.comm.on_first_rank(close).await.map(drop)
    }

    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    async fn with_data(&self, task: Task, data: &Buffer) -> Result<i64> {
        let order = FileOrder::On(self.comm.id(), task);
        self.comm.port().on_files(self.home, order, data).await
    }

    async fn alone(&self, task: Task) -> Result<i64> {
        self.with_data(task, &Buffer::EMPTY).await
    }

    async fn together(&self, task: Task) -> Result<i64> {
        self.comm.on_first_rank(self.alone(task)).await
    }

    /// Fills `data` from byte `skip` of the view's stream on. Gives how much there was.
    pub async fn read(
        &self,
        view: &View,
        skip: usize,
        data: &Buffer,
        atomic: bool,
    ) -> Result<usize> {
        let task = |runs, len| Task::Read { runs, len, atomic };
        self.transfer(view, skip, data, atomic, task).await
    }

    pub async fn write(
        &self,
        view: &View,
        skip: usize,
        data: &Buffer,
        atomic: bool,
    ) -> Result<usize> {
        let task = |runs, _| Task::Write { runs, atomic };
        self.transfer(view, skip, data, atomic, task).await
    }

    async fn transfer(
        &self,
        view: &View,
        skip: usize,
        data: &Buffer,
        atomic: bool,
        task: impl Fn(crate::datatype::Runs, usize) -> Task,
    ) -> Result<usize> {
        let mut done = 0;
        while done < data.len() {
            let len = (data.len() - done).min(if atomic { usize::MAX } else { PIECE });
            let task = task(view.runs(skip.saturating_add(done), len)?, len);
            let moved = self.with_data(task, &data.slice(done..done + len)).await? as usize;
            done += moved.min(len);
            if moved < len {
                break;
            }
        }
        Ok(done)
    }

    pub async fn size(&self) -> Result<i64> {
        self.alone(Task::Size).await
    }

    pub async fn sync(&self) -> Result<()> {
        self.alone(Task::Sync).await.map(drop)
    }

    pub async fn resize_together(&self, size: u64) -> Result<()> {
        self.together(Task::Resize(size)).await.map(drop)
    }

    /// Sets room aside for the first `size` bytes, and grows the file to hold them.
    pub async fn reserve_together(&self, size: u64) -> Result<()> {
        self.together(Task::Reserve(size)).await.map(drop)
    }

    /// Moves the shared pointer on, and gives where it was. Its unit is the caller's affair.
    pub async fn advance(&self, by: i64) -> Result<i64> {
        self.alone(Task::Advance(by)).await
    }

    /// Like [`Self::advance`] by each rank in turn.
    pub async fn advance_together(&self, by: i64) -> Result<i64> {
        let all = self.comm.collect(by).await?;
        let sum = |steps: &[i64]| {
            steps
                .iter()
                .fold(0, |sum, &by| by.max(0).saturating_add(sum))
        };
        let start = self.together(Task::Advance(sum(&all))).await?;
        Ok(start.saturating_add(sum(&all[..self.comm.rank()])))
    }

    /// Sets the shared pointer to where rank 0's `to` leads from the pointer and the file's size.
    /// Gives where it was.
    pub async fn seek_together(&self, to: impl FnOnce(i64, i64) -> Option<i64>) -> Result<i64> {
        let seek = async {
            let to = to(self.advance(0).await?, self.size().await?).filter(|&to| to >= 0);
            let to = to.ok_or(Error::File(Errno::INVAL.raw_os_error()))?;
            self.alone(Task::Seek(to)).await
        };
        self.comm.on_first_rank(seek).await
    }
}
