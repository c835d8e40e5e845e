//! Charges a job for the room that its files take, and for their number.
//!
//! What counts is how far a file has grown, so a checkpoint that is written over, or replaced, is
//! paid for once. Holes count as data, since results are copied whole. A removed file counts until
//! it is closed.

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
use gangway_wire::limits::{Limit, Limits};
use parking_lot::{Mutex, RwLock};
use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::io::Errno;

use super::{OnSpent, Spent};

/// The free space is looked at whenever the job's files have grown by this much.
const LOOK_EVERY: u64 = 4 << 20;
/// A job leaves a twentieth of the node's disk free, or this much if that is less.
const MOST_KEPT_FREE: u64 = 1 << 30;

type Inode = (u64, u64);

/// The accounts of one runner's ranks.
pub(crate) struct Disk {
    totals: Arc<Totals>,
    /// Of the files that still have a name.
    accounts: Mutex<HashMap<Inode, Arc<Account>>>,
    /// Held from looking at what a name means to taking it away.
    unnaming: Mutex<()>,
}

struct Totals {
    bytes: Total,
    files: Total,
    /// Whether the files lie on the node's own disk, which other jobs need too.
    leaves_room: bool,
    on_spent: OnSpent,
}

struct Total {
    used: AtomicU64,
    limit: u64,
    spent: Spent,
}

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
}

impl Disk {
    pub(crate) fn new(limits: &Limits, leaves_room: bool, on_spent: OnSpent) -> Self {
        let total = |limit, spent| Total {
            used: AtomicU64::new(0),
            limit: limits.get(limit),
            spent,
        };
        Self {
            totals: Arc::new(Totals {
                bytes: total(Limit::Disk, Spent::Disk),
                files: total(Limit::Files, Spent::Files),
                leaves_room,
                on_spent,
            }),
            accounts: Mutex::default(),
            unnaming: Mutex::default(),
        }
    }

    /// Takes charge of a file that has just been opened, and perhaps made or truncated.
    pub(crate) fn meter(&self, file: File, writes: bool) -> io::Result<MeteredFile> {
        let found = writes.then(|| file.metadata()).transpose()?;
        let account = found.filter(|found| found.is_file());
        let account = account.map(|found| self.account((found.dev(), found.ino()), found.len()));
        let file = MeteredFile {
            file,
            account: account.transpose()?,
        };
        file.resize(0, || Ok(()))?;
        Ok(file)
    }

    pub(crate) fn create_dir(&self, parent: &Dir, path: &Path) -> io::Result<()> {
        let _names_stay = self.unnaming.lock();
        parent.create_dir(path)?;
        self.account(inode(&parent.symlink_metadata(path)?), 0)?;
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
        if let Some((doomed, account)) = account
            && (result.is_err() || look().is_some_and(|found| inode(&found) == doomed))
        {
            self.accounts.lock().insert(doomed, account);
        }
        result
    }

    fn account(&self, inode: Inode, size: u64) -> io::Result<Arc<Account>> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.get(&inode) {
            return Ok(Arc::clone(account));
        }
        self.totals.charge(&self.totals.files, 1)?;
        let account = Arc::new(Account {
            totals: Arc::clone(&self.totals),
            extent: RwLock::new(Extent {
                found: size,
                reached: AtomicU64::new(size),
            }),
        });
        accounts.insert(inode, Arc::clone(&account));
        Ok(account)
    }
}

fn inode(found: &Metadata) -> Inode {
    (found.dev(), found.ino())
}

impl Totals {
    /// Gives what was used before.
    fn charge(&self, total: &Total, amount: u64) -> io::Result<u64> {
        let more = |used: u64| used.checked_add(amount).filter(|&it| it <= total.limit);
        let before = total.used.fetch_update(Relaxed, Relaxed, more);
        before.map_err(|_| self.refuse(total.spent))
    }

    fn charge_growth(&self, file: &File, bytes: u64) -> io::Result<()> {
        let before = self.charge(&self.bytes, bytes)?;
        if self.leaves_room
            && before / LOOK_EVERY != (before + bytes) / LOOK_EVERY
            && let Ok(disk) = fstatvfs(file)
        {
            let [size, free] = [disk.f_blocks, disk.f_bavail].map(|it| it * disk.f_frsize);
            // A file system that has no size reports none.
            if size > 0 && free < bytes + LOOK_EVERY + (size / 20).min(MOST_KEPT_FREE) {
                self.bytes.used.fetch_sub(bytes, Relaxed);
                return Err(self.refuse(Spent::RoomOnDisk));
            }
        }
        Ok(())
    }

    fn refuse(&self, spent: Spent) -> io::Error {
        (self.on_spent)(spent);
        Errno::DQUOT.into()
    }
}

impl Account {
    /// Pays for `file` to have `end` bytes, unless that was done.
    fn reach(&self, extent: &Extent, file: &File, end: u64) -> io::Result<()> {
        let mut reached = extent.reached.load(Relaxed);
        while reached < end {
            self.totals.charge_growth(file, end - reached)?;
            let swapped = (extent.reached).compare_exchange(reached, end, Relaxed, Relaxed);
            let Err(moved_to) = swapped else { break };
            self.totals.bytes.used.fetch_sub(end - reached, Relaxed);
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
        self.totals.bytes.used.fetch_sub(refund, Relaxed);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.shrink(&mut self.extent.write(), 0);
        self.totals.files.used.fetch_sub(1, Relaxed);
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
        account.reach(&extent, &self.file, offset()?.saturating_add(len))?;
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
        account.reach(&extent, &self.file, end)?;
        write()
    }

    /// Runs `change`, which may shrink the file, or make it as long as `most`.
    fn resize(&self, most: u64, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let Some(account) = &self.account else {
            return change();
        };
        let mut extent = account.extent.write();
        account.reach(&extent, &self.file, most)?;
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
        let allocate = || Ok(fallocate(&self.file, FallocateFlags::empty(), offset, len)?);
        self.resize(offset.saturating_add(len), allocate)
    }
}

#[cfg(test)]
mod tests {
    use cap_std::fs::OpenOptions;

    use super::*;

    struct Job(
        Disk,
        Dir,
        #[expect(dead_code, reason = "keeps it")] tempfile::TempDir,
    );

    impl Job {
        fn new() -> Self {
            let temporary = tempfile::tempdir().unwrap();
            std::fs::write(temporary.path().join("input"), [0; 5000]).unwrap();
            let limits = Limits::from_iter([Limit::Disk.at(100), Limit::Files.at(3)]);
            let dir = Dir::from_std_file(File::open(&temporary).unwrap());
            Self(Disk::new(&limits, false, drop), dir, temporary)
        }

        fn open(&self, name: &str, truncate: bool) -> io::Result<MeteredFile> {
            let mut options = OpenOptions::new();
            options.write(true).create(true).truncate(truncate);
            self.0
                .meter(self.1.open_with(name, &options)?.into_std(), true)
        }

        fn remove(&self, name: &str) {
            let remove = || self.1.remove_file(name);
            self.0.unname(&self.1, name.as_ref(), remove).unwrap();
        }

        fn rename(&self, from: &str, to: &str) {
            let rename = || self.1.rename(from, &self.1, to);
            self.0.unname(&self.1, to.as_ref(), rename).unwrap();
        }

        fn used(&self) -> [u64; 2] {
            [&self.0.totals.bytes, &self.0.totals.files].map(|it| it.used.load(Relaxed))
        }
    }

    #[test]
    fn a_checkpoint_that_is_rewritten_or_replaced_is_paid_for_once() {
        let job = Job::new();
        for _ in 0..10 {
            for name in ["same", "new"] {
                let file = job.open(name, true).unwrap();
                file.write_all_at(&[1; 30], 0).unwrap();
                file.write_all_at(&[2; 20], 5).unwrap();
            }
            job.rename("new", "last");
            assert_eq!(job.used(), [60, 2]);
        }
    }

    #[test]
    fn holes_reservations_and_removed_files_that_are_open_all_count() {
        let job = Job::new();
        let file = job.open("a", false).unwrap();
        assert!(file.write_all_at(&[1], 100).is_err());
        assert!(file.set_len(101).is_err() && file.allocate(u64::MAX, 2).is_err());
        assert_eq!(file.metadata().unwrap().len(), 0);
        file.set_len(100).unwrap();
        job.rename("a", "a");
        assert_eq!(job.used(), [100, 1]);
        job.remove("a");
        assert_eq!(job.used(), [100, 1]);
        drop(file);
        assert_eq!(job.used(), [0, 0]);
    }

    #[test]
    fn a_file_that_was_there_costs_only_its_growth_and_earns_nothing() {
        let job = Job::new();
        let file = job.open("input", false).unwrap();
        file.write_all_at(&[1; 1000], 4010).unwrap();
        assert_eq!(job.used(), [10, 1]);
        file.set_len(4000).unwrap();
        assert_eq!(job.used(), [0, 1]);
        assert!(file.append(101, || Ok(())).is_err());
    }

    #[test]
    fn directories_count_as_files() {
        let job = Job::new();
        let made = ["a", "b", "c", "d"].map(|name| job.0.create_dir(&job.1, name.as_ref()).is_ok());
        assert_eq!(made, [true, true, true, false]);
    }
}
