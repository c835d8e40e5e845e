//! The node's own directory: what goes where, and what is deleted when.

use std::convert::Infallible;
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gangway_wire::blob::BlobStore;
use gangway_wire::protocol::StepKey;

use super::{Site, off_thread, scratch};

const SCRATCH: &str = "scratch";
const SPOOL: &str = "spool";
const BLOBS: &str = "blobs";
const DRIVERS: &str = "drivers";
/// How a download that was never finished is named.
const UNFINISHED: &str = ".tmp";

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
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
        delete_unused(&dir.join(BLOBS), Duration::ZERO, is_unfinished)?;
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

pub(super) fn spool_dir(node_dir: &Path) -> PathBuf {
    node_dir.join(SPOOL)
}

pub(super) async fn expire_regularly(site: &Site) -> Infallible {
    let Some(premises) = &site.premises else {
        return std::future::pending().await;
    };
    loop {
        let mut pause = SHORTEST_PAUSE;
        // Waiting for the lock would hold every launch up behind the slowest download.
        if let Ok(_alone) = site.caches.try_write() {
            expire(site, &premises.dir.join(BLOBS), |_| true).await;
            expire_code(site).await;
            pause = site.config.keep_for.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
        tokio::time::sleep(pause).await;
    }
}

pub(super) async fn expire_code(site: &Site) {
    let is_code = |name: &str| name.ends_with(".cwasm") || name.starts_with(UNFINISHED);
    expire(site, site.config.cache.dir(), is_code).await;
}

async fn expire(site: &Site, dir: &Path, is_ours: fn(&str) -> bool) {
    let (path, keep_for) = (dir.to_owned(), site.config.keep_for);
    if let Err(error) = off_thread(move || delete_unused(&path, keep_for, is_ours)).await {
        tracing::warn!("cannot clear old files from {}: {error}", dir.display());
    }
}

/// A cached file's time of modification is that of its last use.
fn delete_unused(dir: &Path, keep_for: Duration, is_ours: fn(&str) -> bool) -> io::Result<()> {
    for entry in dir.read_dir()? {
        let entry = entry?;
        let used = entry.metadata().and_then(|metadata| metadata.modified());
        let is_old = used.is_ok_and(|used| used.elapsed().unwrap_or_default() >= keep_for);
        if is_old && entry.file_name().to_str().is_some_and(is_ours) {
            match std::fs::remove_file(entry.path()) {
                // Several nodes may share a cache of code.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed?,
            }
        }
    }
    Ok(())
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
        delete_unused(&dir.path().join(BLOBS), LONGEST_PAUSE, |_| true).unwrap();
        assert_eq!(left(), [false, true, false, true, false]);
    }
}
