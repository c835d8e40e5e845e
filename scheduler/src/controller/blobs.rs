//! Modules and files. Each user has their own, so that knowing a hash gives nobody another's file.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use gangway_wire::blob::{self, BlobHash, BlobStore, CHUNK_BYTES};
use gangway_wire::frame;
use gangway_wire::manifest::{self, Manifest, ManifestError};
use gangway_wire::protocol::Reply;
use gangway_wire::units::Size;
use quinn::SendStream;
use tokio::io::{AsyncRead, BufReader, ReadBuf};

use super::quota::{Charge, Quotas};
use super::refusal::Result;

/// How much of a blob is written between looks at the disk.
const UNCHECKED_BYTES: usize = 1 << 20;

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

    /// Gives what each owner's blobs take, and deletes those that a crash left unfinished.
    pub fn take_stock(&self) -> io::Result<Vec<(String, u64)>> {
        let mut stock = Vec::new();
        for folder in std::fs::read_dir(&self.root)? {
            let (folder, mut bytes) = (folder?, 0);
            if !folder.path().is_dir() {
                continue;
            }
            for file in std::fs::read_dir(folder.path())? {
                let file = file?;
                match is_unfinished(&file.file_name()) {
                    true => std::fs::remove_file(file.path())?,
                    false => bytes += blob::on_disk(file.metadata()?.len()),
                }
            }
            stock.push((folder.file_name().to_string_lossy().into_owned(), bytes));
        }
        Ok(stock)
    }

    /// Returns once the blob is on disk. Others write too, so it fails if the room goes meanwhile.
    pub async fn receive(
        &self,
        charge: Charge,
        hash: BlobHash,
        size: u64,
        from: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        let from = WhileRoom {
            blobs: self,
            from,
            unchecked: 0,
        };
        self.store(charge, hash, size, from).await
    }

    async fn store(
        &self,
        charge: Charge,
        hash: BlobHash,
        size: u64,
        from: impl AsyncRead + Unpin,
    ) -> io::Result<()> {
        let store = self.of(&charge.owner)?;
        let blob = store.receive(from, hash, size).await?;
        let keep = move || {
            if store.keep(blob)? {
                charge.keep();
            }
            Ok(())
        };
        tokio::task::spawn_blocking(keep).await?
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
        let read = move || Ok(Manifest::decode(&std::fs::read(path)?)?);
        (tokio::task::spawn_blocking(read).await).map_err(io::Error::from)?
    }

    /// It is part of the record, so it may use the room that is kept for that.
    pub async fn put_manifest(
        &self,
        quotas: &Arc<Quotas>,
        owner: &str,
        manifest: &Manifest,
    ) -> Result<BlobHash> {
        let bytes = manifest.encode()?;
        let hash = BlobHash::of(&bytes);
        if !self.of(owner)?.renew(hash) {
            let size = bytes.len() as u64;
            let charge = quotas.impose(owner, blob::on_disk(size));
            self.store(charge, hash, size, &bytes[..]).await?;
        }
        Ok(hash)
    }
}

/// A blob that is still arriving has a hidden name.
pub(super) fn is_unfinished(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

struct WhileRoom<'a, R> {
    blobs: &'a Blobs,
    from: R,
    unchecked: usize,
}

impl<R: AsyncRead + Unpin> AsyncRead for WhileRoom<'_, R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unchecked >= UNCHECKED_BYTES {
            self.blobs.check_room(0)?;
            self.unchecked = 0;
        }
        let before = buffer.filled().len();
        let polled = Pin::new(&mut self.from).poll_read(context, buffer);
        self.unchecked += buffer.filled().len() - before;
        polled
    }
}
