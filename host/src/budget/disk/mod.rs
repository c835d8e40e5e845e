//! Charges a job for the room that its files take, and for their number.
//!
//! What counts is how far a file has grown, so a checkpoint that is written over, or replaced, is
//! paid for once. Holes count as data, since results are copied whole. A removed file counts until
//! it is closed.

mod totals;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cap_std::fs::{Dir, Metadata, MetadataExt as _};
use gangway_mpi::Storage;
use gangway_wire::limits::Limits;
use parking_lot::{Mutex, RwLock};
use rustix::fs::{FallocateFlags, fallocate};

use self::totals::Totals;
use super::OnSpent;

type Inode = (u64, u64);

/// The accounts of one runner's ranks.
pub(crate) struct Disk {
    totals: Arc<Totals>,
    /// Of the files that still have a name.
    accounts: Mutex<HashMap<Inode, Arc<Account>>>,
    /// Held from looking at what a name means to taking it away.
    unnaming: Mutex<()>,
    open: OpenFiles,
}

type OpenFiles = Arc<Mutex<HashMap<Inode, Openings>>>;

#[derive(Default)]
struct Openings {
    count: usize,
    /// Paid for until the last of them is closed.
    unnamed: Vec<Arc<Account>>,
}

/// One of a file's openings, to read or to write.
struct Opening(OpenFiles, Inode);

struct Account {
    totals: Arc<Totals>,
    /// Writes share the lock. Whatever must know the file's true size holds it alone.
    extent: RwLock<Extent>,
}

/// The job has paid for the bytes between the two.
struct Extent {
    found: u64,
    reached: AtomicU64,
}

/// An open file, whose growth is charged for. It must be changed only through these methods.
pub(crate) struct MeteredFile {
    file: File,
    /// Absent unless it is a regular file that was opened to be changed.
    account: Option<Arc<Account>>,
    _opening: Opening,
}

impl Disk {
    pub(crate) fn new(limits: &Limits, leaves_room: bool, on_spent: OnSpent) -> Self {
        Self {
            totals: Arc::new(Totals::new(limits, leaves_room, on_spent)),
            open: OpenFiles::default(),
            accounts: Mutex::default(),
            unnaming: Mutex::default(),
        }
    }

    /// Adds the bytes and the files that the job has already written.
    pub(crate) fn count(&self, spent: [u64; 2]) {
        self.totals.count(spent);
    }

    /// Takes charge of a file that has just been opened, and perhaps made or truncated.
    pub(crate) fn meter(&self, file: File, writes: bool) -> io::Result<MeteredFile> {
        let found = file.metadata()?;
        let inode = (found.dev(), found.ino());
        self.open.lock().entry(inode).or_default().count += 1;
        let opening = Opening(Arc::clone(&self.open), inode);
        // From here on, a rank that removes the file sees that it is open.
        let found = file.metadata()?;
        let account = if !found.is_file() {
            None
        } else if found.nlink() == 0 {
            let account = self.new_account(&file, 0)?;
            account.reach(&account.extent.read(), found.len())?;
            Some(account)
        } else {
            let account = writes.then(|| self.account(&file, inode, found.len()));
            account.transpose()?
        };
        let file = MeteredFile {
            file,
            account,
            _opening: opening,
        };
        file.resize(0, || Ok(()))?;
        Ok(file)
    }

    pub(crate) fn create_dir(&self, parent: &Dir, path: &Path) -> io::Result<()> {
        let _names_stay = self.unnaming.lock();
        parent.create_dir(path)?;
        self.account(parent, inode(&parent.symlink_metadata(path)?), 0)?;
        Ok(())
    }

    /// Runs `unname`, which removes `path` or puts another file there.
    pub(crate) fn unname(
        &self,
        parent: &Dir,
        path: &Path,
        unname: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let _names_stay = self.unnaming.lock();
        let look = || parent.symlink_metadata(path).ok();
        let doomed = look().filter(|found| found.is_dir() || found.nlink() == 1);
        // Taken out first, since its number may go to a new file as soon as it is gone.
        let account =
            (doomed.as_ref()).and_then(|it| self.accounts.lock().remove_entry(&inode(it)));
        let result = unname();
        if let Some((doomed, account)) = account {
            if result.is_err() || look().is_some_and(|found| inode(&found) == doomed) {
                self.accounts.lock().insert(doomed, account);
            } else if let Some(openings) = self.open.lock().get_mut(&doomed) {
                openings.unnamed.push(account);
            }
        }
        result
    }

    fn account(&self, place: impl AsFd, inode: Inode, size: u64) -> io::Result<Arc<Account>> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.get(&inode) {
            return Ok(Arc::clone(account));
        }
        let account = self.new_account(place, size)?;
        accounts.insert(inode, Arc::clone(&account));
        Ok(account)
    }

    fn new_account(&self, place: impl AsFd, size: u64) -> io::Result<Arc<Account>> {
        self.totals.charge_file(place)?;
        Ok(Arc::new(Account {
            totals: Arc::clone(&self.totals),
            extent: RwLock::new(Extent {
                found: size,
                reached: AtomicU64::new(size),
            }),
        }))
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        let mut open = self.0.lock();
        if let Some(openings) = open.get_mut(&self.1) {
            openings.count -= 1;
            if openings.count == 0 {
                open.remove(&self.1);
            }
        }
    }
}

fn inode(found: &Metadata) -> Inode {
    (found.dev(), found.ino())
}

impl Account {
    /// Pays for the file to have `end` bytes, unless that was done.
    fn reach(&self, extent: &Extent, end: u64) -> io::Result<()> {
        let mut reached = extent.reached.load(Relaxed);
        while reached < end {
            self.totals.charge_bytes(end - reached)?;
            let swapped = (extent.reached).compare_exchange(reached, end, Relaxed, Relaxed);
            let Err(moved_to) = swapped else { break };
            self.totals.refund_bytes(end - reached);
            reached = moved_to;
        }
        Ok(())
    }

    /// Gives back what was paid for beyond `size`.
    fn shrink(&self, extent: &mut Extent, size: u64) {
        let reached = extent.reached.get_mut();
        let paid = *reached - extent.found;
        (*reached, extent.found) = (size.min(*reached), size.min(extent.found));
        let refund = paid - (*reached - extent.found);
        self.totals.refund_bytes(refund);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.shrink(&mut self.extent.write(), 0);
        self.totals.refund_file();
    }
}

impl MeteredFile {
    /// Runs `write`, which writes at most `len` bytes from `offset`.
    pub(crate) fn write<T>(
        &self,
        offset: impl FnOnce() -> io::Result<u64>,
        len: u64,
        write: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(account) = self.account.as_ref().filter(|_| len > 0) else {
            return write();
        };
        let extent = account.extent.read();
        account.reach(&extent, offset()?.saturating_add(len))?;
        account.totals.check_room(&self.file, len)?;
        write()
    }

    /// Runs `write`, which adds at most `len` bytes to the end.
    pub(crate) fn append<T>(
        &self,
        len: u64,
        write: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(account) = &self.account else {
            return write();
        };
        let extent = account.extent.write();
        let end = extent.reached.load(Relaxed).saturating_add(len);
        account.reach(&extent, end)?;
        account.totals.check_room(&self.file, len)?;
        write()
    }

    /// Runs `change`, which may shrink the file, or make it as long as `most`.
    fn resize(&self, most: u64, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let Some(account) = &self.account else {
            return change();
        };
        let mut extent = account.extent.write();
        account.reach(&extent, most)?;
        change()?;
        account.shrink(&mut extent, self.file.metadata()?.len());
        Ok(())
    }
}

impl Deref for MeteredFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl AsFd for MeteredFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Storage for MeteredFile {
    fn for_reading(&self) -> &File {
        &self.file
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let write = || self.file.write_all_at(bytes, offset);
        self.write(|| Ok(offset), bytes.len() as u64, write)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.resize(len, || self.file.set_len(len))
    }

    fn allocate(&self, offset: u64, len: u64) -> io::Result<()> {
        self.resize(offset.saturating_add(len), || {
            if let Some(account) = &self.account {
                account.totals.check_room(&self.file, len)?;
            }
            Ok(fallocate(&self.file, FallocateFlags::empty(), offset, len)?)
        })
    }
}

#[cfg(test)]
mod tests;
