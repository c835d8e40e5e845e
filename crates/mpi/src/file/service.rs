//! The files whose home is this node, and the orders that work on them.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::home::Presence;
use super::sieve::Sieve;
use super::{FileSystem, Opening, Storage, as_path};
use crate::agent::Client;
use crate::datatype::Runs;
use crate::{Buffer, Result};

/// Guest memory is never borrowed, so data passes through a buffer of this size.
const BOUNCE: usize = 256 << 10;

/// Each gives a number that is not negative, or fails with an `errno`.
#[derive(Serialize, Deserialize)]
pub(crate) enum FileOrder {
    /// Gives its [`Presence`].
    Find(Vec<u8>),
    Remove(Vec<u8>),
    /// To the registrar. Unless the home on record is no longer `was`, makes it `home`. Gives the
    /// one on record afterwards, plus one; or 0 for none.
    Register {
        path: Vec<u8>,
        was: Option<u32>,
        home: Option<u32>,
    },
    /// Gives the size.
    Open(u64, Vec<u8>, Opening),
    Close(u64),
    On(u64, Task),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Task {
    /// These give the bytes moved.
    Read {
        runs: Runs,
        len: usize,
        atomic: bool,
    },
    Write {
        runs: Runs,
        atomic: bool,
    },
    Size,
    Resize(u64),
    Reserve(u64),
    Sync,
    /// These give the shared pointer as it was before.
    Advance(i64),
    Seek(i64),
}

#[derive(Default)]
pub(crate) struct Files {
    /// With the time at which the step began.
    system: OnceLock<(Arc<dyn FileSystem>, i128)>,
    /// A write through a sieve shuts out all others, since one file may be open many times.
    writing: RwLock<()>,
    open: Mutex<HashMap<u64, Arc<Open>>>,
    /// Kept by the registrar alone.
    homes: Mutex<HashMap<Vec<u8>, u32>>,
}

struct Open {
    file: Box<dyn Storage>,
    is_readable: bool,
    shared_pointer: AtomicI64,
    atomic: Mutex<()>,
}

impl Files {
    pub fn mount(&self, system: Arc<dyn FileSystem>) {
        // Files are stamped by this clock, which lags the precise one.
        let now = clock_gettime(ClockId::RealtimeCoarse);
        let now = i128::from(now.tv_sec) * 1_000_000_000 + i128::from(now.tv_nsec);
        self.system.get_or_init(|| (system, now));
    }

    /// A read is answered with its data first. Then comes the result, or minus the `errno`.
    pub fn serve(&self, client: &Client, order: &FileOrder, payload: Result<Buffer>) {
        let data = order
            .fetches()
            .map_or(payload, |len| client.port.scratch(len));
        let result = (data.as_ref()).map_or(-i64::from(Errno::NOMEM.raw_os_error()), |data| {
            self.carry_out(order, data)
        });
        if order.fetches().is_some() {
            let read = data.map(|data| data.slice(0..result.max(0) as usize));
            client.answer(&read.unwrap_or(Buffer::EMPTY));
        }
        client.answer_with(result);
    }

    /// Gives the result, or minus the `errno`.
    pub fn carry_out(&self, order: &FileOrder, data: &Buffer) -> i64 {
        self.attempt(order, data).unwrap_or_else(|error| {
            -i64::from(
                Errno::from_io_error(&error)
                    .unwrap_or(Errno::IO)
                    .raw_os_error(),
            )
        })
    }

    fn attempt(&self, order: &FileOrder, data: &Buffer) -> io::Result<i64> {
        let (system, began) = self.system.get().ok_or(Errno::NOSYS)?;
        match order {
            FileOrder::Find(path) => {
                let has = |path| system.changed_at(path);
                Ok(match has(as_path(path)) {
                    Some(changed) if changed >= *began => Presence::Changed,
                    Some(_) => Presence::Untouched,
                    None if as_path(path).parent().and_then(has).is_some() => Presence::Room,
                    None => Presence::Nothing,
                } as i64)
            }
            FileOrder::Remove(path) => system.remove(as_path(path)).map(|()| 0),
            FileOrder::Register { path, was, home } => {
                let mut homes = self.homes.lock();
                if homes.get(path) == was.as_ref() {
                    match home {
                        Some(home) => homes.insert(path.clone(), *home),
                        None => homes.remove(path),
                    };
                }
                Ok(homes.get(path).map_or(0, |&home| i64::from(home) + 1))
            }
            FileOrder::Open(id, path, how) => self.open(&**system, *id, as_path(path), *how),
            FileOrder::Close(id) => Ok(self.open.lock().remove(id).map_or(0, |_| 0)),
            FileOrder::On(id, task) => {
                let open = self.open.lock().get(id).cloned();
                open.ok_or(Errno::BADF)?.attempt(task, data, &self.writing)
            }
        }
    }

    fn open(&self, system: &dyn FileSystem, id: u64, path: &Path, how: Opening) -> io::Result<i64> {
        // A sieve must read what it writes back.
        let readable = system.open(path, Opening { read: true, ..how });
        let is_readable = readable.is_ok();
        let file = readable.or_else(|_| system.open(path, how))?;
        let metadata = file.for_reading().metadata()?;
        if metadata.is_dir() {
            return Err(Errno::ISDIR.into());
        }
        let size = metadata.len() as i64;
        let open = Open {
            file,
            is_readable,
            shared_pointer: AtomicI64::new(if how.at_end { size } else { 0 }),
            atomic: Mutex::default(),
        };
        self.open.lock().insert(id, Arc::new(open));
        Ok(size)
    }
}

impl FileOrder {
    /// How much it reads, if it is a read.
    pub fn fetches(&self) -> Option<usize> {
        match self {
            Self::On(_, Task::Read { len, .. }) => Some(*len),
            _ => None,
        }
    }
}

impl Open {
    fn attempt(&self, task: &Task, data: &Buffer, writing: &RwLock<()>) -> io::Result<i64> {
        let (file, readable) = (&*self.file, self.file.for_reading());
        match *task {
            Task::Read {
                ref runs, atomic, ..
            } => {
                let _alone = atomic.then(|| self.atomic.lock());
                let mut sieve = Sieve::for_runs(file, runs);
                in_pieces(runs, data, |offset, at, bounce| {
                    let read = match &mut sieve {
                        Some(sieve) => sieve.read_at(bounce, offset)?,
                        None => readable.read_at(bounce, offset)?,
                    };
                    data.write(at, &bounce[..read]);
                    Ok(read)
                })
            }
            Task::Write { ref runs, atomic } => {
                let _alone = atomic.then(|| self.atomic.lock());
                let mut sieve = Sieve::for_runs(file, runs).filter(|_| self.is_readable);
                let _sieving = sieve.is_some().then(|| writing.write());
                let _writing = sieve.is_none().then(|| writing.read());
                let written = in_pieces(runs, data, |offset, at, bounce| {
                    data.read(at, bounce);
                    match &mut sieve {
                        Some(sieve) => sieve.write_at(bounce, offset),
                        None => file.write_all_at(bounce, offset).map(|()| bounce.len()),
                    }
                })?;
                sieve
                    .as_mut()
                    .map_or(Ok(()), Sieve::flush)
                    .map(|()| written)
            }
            Task::Size => Ok(readable.metadata()?.len() as i64),
            Task::Resize(size) => file.set_len(size).map(|()| 0),
            Task::Reserve(0) => Ok(0),
            Task::Reserve(size) => match file.allocate(0, size) {
                // The file system sets no room aside, but the file must still grow.
                Err(error) if Errno::from_io_error(&error) == Some(Errno::OPNOTSUPP) => {
                    let size = size.max(readable.metadata()?.len());
                    file.set_len(size).map(|()| 0)
                }
                result => result.map(|()| 0),
            },
            Task::Sync => readable.sync_all().map(|()| 0),
            Task::Advance(by) => (self.shared_pointer)
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |at| at.checked_add(by))
                .map_err(|_| Errno::OVERFLOW.into()),
            Task::Seek(to) => Ok(self.shared_pointer.swap(to, Ordering::SeqCst)),
        }
    }
}

/// Calls `transfer(offset in the file, offset in the data, bounce)` until the runs or the data are
/// used up, or it moves nothing. Gives the bytes moved.
fn in_pieces(
    runs: &Runs,
    data: &Buffer,
    mut transfer: impl FnMut(u64, usize, &mut [u8]) -> io::Result<usize>,
) -> io::Result<i64> {
    let (mut bounce, mut at) = (vec![0; data.len().min(BOUNCE)], 0);
    for (start, len) in runs.iter() {
        let mut offset = u64::try_from(start).map_err(|_| Errno::INVAL)?;
        let end = data.len().min(at + len.min(data.len()));
        while at < end {
            let moved = transfer(offset, at, &mut bounce[..BOUNCE.min(end - at)])?;
            if moved == 0 {
                return Ok(at as i64);
            }
            (offset, at) = (offset + moved as u64, at + moved);
        }
    }
    Ok(at as i64)
}
