//! Modules and files, named by their BLAKE3 hash.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

/// How much of a blob is in memory at a time.
pub const CHUNK_BYTES: usize = 256 << 10;

/// About what a file of `size` bytes takes from a disk. A directory counts as an empty file.
pub fn on_disk(size: u64) -> u64 {
    const BLOCK_BYTES: u64 = 4096;
    size.div_ceil(BLOCK_BYTES)
        .max(1)
        .saturating_mul(BLOCK_BYTES)
}

/// The name of a blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlobHash([u8; blake3::OUT_LEN]);

impl BlobHash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Hashes all that `reader` gives, and counts it.
    pub fn of_reader(reader: impl io::Read) -> io::Result<(Self, u64)> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(reader)?;
        Ok((Self(hasher.finalize().into()), hasher.count()))
    }
}

impl fmt::Display for BlobHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// A blob that arrived whole, in a temporary file that goes when this does.
#[derive(Debug)]
pub struct Received {
    hash: BlobHash,
    path: TempPath,
}

impl Received {
    /// Streams `size` bytes into a file in `dir`, and checks that they are the blob `hash`.
    pub async fn from_stream(
        stream: impl AsyncRead + Unpin,
        hash: BlobHash,
        size: u64,
        dir: &Path,
    ) -> io::Result<Self> {
        let (file, path) = tempfile::NamedTempFile::new_in(dir)?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        let mut stream = stream.take(size);
        let mut hasher = blake3::Hasher::new();
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        while stream.read_buf(&mut chunk).await? > 0 {
            hasher.update(&chunk);
            file.write_all(&chunk).await?;
            chunk.clear();
        }
        file.flush().await?;
        if hasher.count() < size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if BlobHash(hasher.finalize().into()) != hash {
            let cause = format!("the bytes received are not blob {hash}");
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        Ok(Self { hash, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// A directory of blobs. One that is there at all is whole.
#[derive(Clone, Debug)]
pub struct BlobStore {
    dir: PathBuf,
}

impl BlobStore {
    pub fn open(dir: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(dir)?;
        Ok(Self { dir: dir.into() })
    }

    pub fn path(&self, hash: BlobHash) -> PathBuf {
        self.dir.join(hash.to_string())
    }

    pub fn contains(&self, hash: BlobHash) -> bool {
        self.path(hash).is_file()
    }

    /// Says whether the blob is here, and marks it as just used.
    pub fn renew(&self, hash: BlobHash) -> bool {
        let blob = std::fs::File::open(self.path(hash));
        blob.and_then(|blob| blob.set_modified(std::time::SystemTime::now()))
            .is_ok()
    }

    /// Takes in a blob without adding it yet, so that the caller can look at it first.
    pub async fn receive(
        &self,
        stream: impl AsyncRead + Unpin,
        hash: BlobHash,
        size: u64,
    ) -> io::Result<Received> {
        Received::from_stream(stream, hash, size, &self.dir).await
    }

    /// Adds a blob from [`BlobStore::receive`]. Blocks until it is on disk, and says whether it is new.
    pub fn keep(&self, blob: Received) -> io::Result<bool> {
        std::fs::File::open(&blob.path)?.sync_all()?;
        let (place, mut is_new) = (self.path(blob.hash), true);
        // Of two that bring one blob at once, only one finds it new. Not every file system can tell.
        if let Err(failed) = blob.path.persist_noclobber(&place) {
            is_new = failed.error.kind() != io::ErrorKind::AlreadyExists;
            failed.path.persist(place)?;
        }
        std::fs::File::open(&self.dir)?.sync_all()?;
        Ok(is_new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_the_bytes_that_match_the_hash_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        let store = BlobStore::open(dir.path()).unwrap();
        let bytes = vec![7; 3 * CHUNK_BYTES + 1];
        let (hash, size) = (BlobHash::of(&bytes), bytes.len() as u64);

        assert!(store.receive(&bytes[1..], hash, size).await.is_err());
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);

        let received = store.receive(&bytes[..], hash, size).await.unwrap();
        assert!(!store.contains(hash));
        assert!(store.keep(received).unwrap());
        let again = store.receive(&bytes[..], hash, size).await.unwrap();
        assert!(!store.keep(again).unwrap());
        assert_eq!(std::fs::read(store.path(hash)).unwrap(), bytes);
    }
}
