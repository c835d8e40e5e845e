//! Modules and files. Each user has their own, so that knowing a hash gives nobody another's file.

use std::io;
use std::path::{Path, PathBuf};

use gangway_wire::blob::{BlobHash, BlobStore, CHUNK_BYTES};
use gangway_wire::frame;
use gangway_wire::manifest::{self, Manifest, ManifestError};
use gangway_wire::protocol::Reply;
use gangway_wire::units::Size;
use quinn::SendStream;
use tokio::io::{AsyncRead, BufReader};

use super::refusal::Result;

pub(super) struct Blobs {
    root: PathBuf,
    /// The disk that must stay free. With none, there is one user and no folder for them.
    min_free: Option<Size>,
}

impl Blobs {
    pub fn unshared(root: PathBuf) -> Self {
        Self {
            root,
            min_free: None,
        }
    }

    pub fn by_owner(root: PathBuf, min_free: Size) -> io::Result<Self> {
        std::fs::create_dir_all(&root)?;
        let min_free = Some(min_free);
        Ok(Self { root, min_free })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn of(&self, owner: &str) -> io::Result<BlobStore> {
        BlobStore::open(&match self.min_free {
            Some(_) => self.root.join(owner),
            None => self.root.clone(),
        })
    }

    /// Fails with `StorageFull` if writing `bytes` would eat into the room that the record needs.
    pub fn check_room(&self, bytes: u64) -> io::Result<()> {
        let Some(min_free) = self.min_free else {
            return Ok(());
        };
        let disk = rustix::fs::statvfs(&self.root)?;
        let free = Size(disk.f_bavail.saturating_mul(disk.f_frsize));
        if free.0 >= min_free.0.saturating_add(bytes) {
            return Ok(());
        }
        let wanted = if bytes > 0 {
            format!(", too little for {} more", Size(bytes))
        } else {
            String::new()
        };
        let cause = format!("its disk is full: it keeps {min_free} free and has {free}{wanted}");
        Err(io::Error::new(io::ErrorKind::StorageFull, cause))
    }

    /// Returns once the blob is on disk.
    pub async fn receive(
        &self,
        owner: &str,
        hash: BlobHash,
        size: u64,
        from: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        self.check_room(size)?;
        self.store(owner, hash, size, from).await
    }

    async fn store(
        &self,
        owner: &str,
        hash: BlobHash,
        size: u64,
        from: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        let store = self.of(owner)?;
        let blob = store.receive(from, hash, size).await?;
        tokio::task::spawn_blocking(move || store.keep(blob)).await?
    }

    pub async fn send(&self, owner: &str, hash: BlobHash, to: &mut SendStream) -> io::Result<()> {
        let file = tokio::fs::File::open(self.of(owner)?.path(hash)).await?;
        let size = file.metadata().await?.len();
        frame::write(to, &Reply::Blob { size }).await?;
        let copied =
            tokio::io::copy_buf(&mut BufReader::with_capacity(CHUNK_BYTES, file), to).await;
        if copied.is_err() {
            // Or a refusal would be read as the rest of the blob.
            let _ = to.reset(0u32.into());
        }
        copied.map(drop)
    }

    pub async fn manifest(&self, owner: &str, hash: BlobHash) -> Result<Manifest> {
        let path = self.of(owner)?.path(hash);
        if tokio::fs::metadata(&path).await?.len() > manifest::MAX_BYTES {
            return Err(ManifestError::TooLarge.into());
        }
        Ok(Manifest::decode(&tokio::fs::read(path).await?)?)
    }

    /// It is part of the record, so it may use the room that is kept for that.
    pub async fn put_manifest(&self, owner: &str, manifest: &Manifest) -> Result<BlobHash> {
        let bytes = manifest.encode()?;
        let hash = BlobHash::of(&bytes);
        if !self.of(owner)?.renew(hash) {
            self.store(owner, hash, bytes.len() as u64, &bytes[..])
                .await?;
        }
        Ok(hash)
    }
}
