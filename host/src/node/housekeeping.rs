//! The node's own directory: what goes where, and what is deleted when.

use std::convert::Infallible;
use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gangway_wire::blob::{self, BlobStore};
use gangway_wire::protocol::StepKey;
use gangway_wire::units::Size;

use super::{Site, off_thread, scratch};

const SCRATCH: &str = "scratch";
const SPOOL: &str = "spool";
const BLOBS: &str = "blobs";
const DRIVERS: &str = "drivers";
/// How a download that was never finished is named.
const UNFINISHED: &str = ".tmp";

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// After a download, so that a stream of them does not keep the caches locked.
const PAUSE_AFTER_GROWTH: Duration = Duration::from_secs(5);
/// A cache keeps to this fraction of the room that it and the free space have together.
const CACHE_SHARE: u64 = 4;
const PAUSE_WHEN_BUSY: Duration = Duration::from_secs(60);
/// A share that prepares has touched what it needs within this time.
const LONGEST_PREPARATION: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub(super) struct Premises {
    pub dir: PathBuf,
    pub blobs: BlobStore,
    /// A key can come again while the last share's files are still being deleted.
    names_given: AtomicU64,
    _lock: File,
}

impl Premises {
    /// Fails if even a small job's files could not be written. Blocks.
    pub fn probe(&self) -> io::Result<()> {
        [SCRATCH, BLOBS].into_iter().try_for_each(|part| {
            let path = self.dir.join(part).join(format!("{UNFINISHED}probe"));
            let written = std::fs::write(&path, vec![0; 1 << 20]);
            let _ = std::fs::remove_file(path);
            written
        })
    }

    /// Clears what an earlier process left, apart from its cache. Blocks.
    pub fn take_over(dir: &Path) -> io::Result<Self> {
        for part in [SCRATCH, SPOOL, BLOBS, DRIVERS] {
            (DirBuilder::new().recursive(true).mode(0o700)).create(dir.join(part))?;
        }
        let lock = File::create(dir.join("scratch.lock"))?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other(
                "another node is using it; give each its own",
            ));
        }
        scratch::empty(&dir.join(SCRATCH))?;
        scratch::empty(&dir.join(SPOOL))?;
        let is_unfinished = |name: &str| name.starts_with(UNFINISHED);
        delete_unused(
            &dir.join(BLOBS),
            Duration::ZERO..Duration::ZERO,
            0,
            is_unfinished,
        )?;
        Ok(Self {
            dir: dir.into(),
            blobs: BlobStore::open(&dir.join(BLOBS))?,
            names_given: AtomicU64::new(0),
            _lock: lock,
        })
    }

    /// For the caches and temporary files of GPU drivers.
    pub fn driver_dir(&self) -> PathBuf {
        self.dir.join(DRIVERS)
    }

    pub fn new_scratch(&self, key: StepKey) -> PathBuf {
        self.dir.join(SCRATCH).join(self.new_name(key))
    }

    pub fn new_spool(&self, key: StepKey) -> PathBuf {
        spool_dir(&self.dir).join(self.new_name(key))
    }

    fn new_name(&self, StepKey { job, attempt, step }: StepKey) -> String {
        let serial = self.names_given.fetch_add(1, Ordering::Relaxed);
        format!("{job}.{attempt}.{step}-{serial}")
    }
}

/// A file system that does not say is taken to have no end.
pub(super) fn free_space(dir: &Path) -> io::Result<Size> {
    let disk = rustix::fs::statvfs(dir)?;
    Ok(Size(match disk.f_blocks {
        0 => u64::MAX,
        _ => disk.f_bavail.saturating_mul(disk.f_frsize),
    }))
}

pub(super) fn spool_dir(node_dir: &Path) -> PathBuf {
    node_dir.join(SPOOL)
}

pub(super) async fn expire_regularly(site: &Site) -> Infallible {
    let Some(premises) = &site.premises else {
        return std::future::pending().await;
    };
    loop {
        // Waiting for the lock would hold every launch up behind the slowest download.
        let alone = site.caches.try_write();
        let (spare, longest) = match alone {
            Ok(_) => (Duration::ZERO, LONGEST_PAUSE),
            Err(_) => (LONGEST_PREPARATION, PAUSE_WHEN_BUSY),
        };
        expire(site, &premises.dir.join(BLOBS), spare, |_| true).await;
        expire_code(site, spare).await;
        drop(alone);
        let pause = site.config.keep_for.clamp(SHORTEST_PAUSE, longest);
        let grown = async {
            site.downloaded.notified().await;
            tokio::time::sleep(PAUSE_AFTER_GROWTH).await;
        };
        let _ = tokio::time::timeout(pause, grown).await;
    }
}

/// Files that were used within `spare` stay in any case.
pub(super) async fn expire_code(site: &Site, spare: Duration) {
    let is_code = |name: &str| name.ends_with(".cwasm") || name.starts_with(UNFINISHED);
    expire(site, site.config.cache.dir(), spare, is_code).await;
}

async fn expire(site: &Site, dir: &Path, spare: Duration, is_ours: fn(&str) -> bool) {
    let (path, keep_for) = (dir.to_owned(), site.config.keep_for);
    let clear = move || delete_unused(&path, spare..keep_for, free_space(&path)?.0, is_ours);
    if let Err(error) = off_thread(clear).await {
        tracing::warn!("cannot clear old files from {}: {error}", dir.display());
    }
}

/// Deletes what is old, and then the least lately used, until the rest keeps to its share of the disk.
///
/// A cached file's time of modification is that of its last use.
fn delete_unused(
    dir: &Path,
    kept_if_room: Range<Duration>,
    free: u64,
    is_ours: fn(&str) -> bool,
) -> io::Result<()> {
    let mut files = Vec::new();
    for entry in dir.read_dir()? {
        let entry = entry?;
        if let (true, Ok(found)) = (
            entry.file_name().to_str().is_some_and(is_ours),
            entry.metadata(),
        ) {
            files.push((
                unused_since(&found),
                blob::on_disk(found.len()),
                entry.path(),
            ));
        }
    }
    files.sort_unstable();
    let room = files
        .iter()
        .map(|file| file.1)
        .fold(free, u64::saturating_add);
    let mut kept = 0;
    for (unused_for, size, path) in files {
        kept += size;
        let is_wanted = unused_for < kept_if_room.end && kept <= room / CACHE_SHARE;
        // A share may have taken it up since it was listed.
        let is_spared = || {
            path.metadata()
                .is_ok_and(|found| unused_since(&found) < kept_if_room.start)
        };
        if !is_wanted && !is_spared() {
            match std::fs::remove_file(path) {
                // Several nodes may share a cache of code.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed?,
            }
        }
    }
    Ok(())
}

fn unused_since(found: &Metadata) -> Duration {
    let elapsed = found.modified().ok().and_then(|used| used.elapsed().ok());
    elapsed.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_new_process_keeps_only_the_cache_and_never_clears_a_live_nodes_files() {
        let dir = tempfile::tempdir().unwrap();
        let files = [
            "scratch/1/out",
            "spool/1",
            "blobs/.tmpAB",
            "blobs/ab",
            "blobs/old",
        ];
        let files = files.map(|file| dir.path().join(file));
        for file in &files {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let left = || files.each_ref().map(|file| file.exists());
        let _live = Premises::take_over(dir.path()).unwrap();
        assert_eq!(left(), [false, false, false, true, true]);

        std::fs::write(&files[1], "").unwrap();
        assert!(Premises::take_over(dir.path()).is_err());
        (File::open(&files[4])
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH))
        .unwrap();
        delete_unused(
            &dir.path().join(BLOBS),
            Duration::ZERO..LONGEST_PAUSE,
            u64::MAX,
            |_| true,
        )
        .unwrap();
        assert_eq!(left(), [false, true, false, true, false]);
    }

    #[test]
    fn a_cache_that_outgrows_its_share_loses_what_was_used_longest_ago() {
        let dir = tempfile::tempdir().unwrap();
        let files = [1, 3, 2, 4].map(|age| {
            let path = dir.path().join(age.to_string());
            let file = File::create(&path).unwrap();
            file.set_len(1 << 20).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
            path
        });
        delete_unused(dir.path(), Duration::ZERO..LONGEST_PAUSE, 6 << 20, |_| true).unwrap();
        assert_eq!(files.map(|file| file.exists()), [true, false, true, false]);
    }
}
