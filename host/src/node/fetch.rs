//! Gets blobs from the controller, over as many connections as it takes.

use std::io;
use std::path::Path;

use gangway_wire::blob::{BlobHash, BlobStore, Received};
use gangway_wire::protocol::{NodeRequest, Reply, Request, StepKey};
use gangway_wire::units::Size;
use gangway_wire::{frame, link};
use quinn::Connection;

use super::{Site, off_thread};

pub(super) async fn module(
    site: &Site,
    key: StepKey,
    hash: BlobHash,
    dir: &Path,
) -> io::Result<Received> {
    download(site, key, hash, gangway_abi::MAX_MODULE_BYTES, dir).await
}

/// Sees to it that `store` has the blob, which may have up to `limit` bytes.
pub(super) async fn into_cache(
    site: &Site,
    store: &BlobStore,
    key: StepKey,
    hash: BlobHash,
    limit: u64,
) -> io::Result<()> {
    let _turn = site.fetching.take(hash).await;
    if store.renew(hash) {
        return Ok(());
    }
    let path = store.path(hash);
    let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let (blob, store) = (download(site, key, hash, limit, dir).await?, store.clone());
    off_thread(move || store.keep(blob).map(drop)).await
}

async fn download(
    site: &Site,
    key: StepKey,
    hash: BlobHash,
    limit: u64,
    dir: &Path,
) -> io::Result<Received> {
    site.downloaded.notify_one();
    loop {
        let connection = site.connected().await?;
        match ask(&connection, key, hash, limit, dir).await {
            Err(_) if connection.close_reason().is_some() => {}
            settled => return settled,
        }
    }
}

async fn ask(
    connection: &Connection,
    key: StepKey,
    hash: BlobHash,
    limit: u64,
    dir: &Path,
) -> io::Result<Received> {
    let request = Request::Node(NodeRequest::GetBlob { key, hash });
    let (_, mut recv) = link::open(connection, &request).await?;
    Err(io::Error::other(match frame::read(&mut recv).await? {
        Reply::Blob { size } if size <= limit => {
            return Received::from_stream(recv, hash, size, dir).await;
        }
        Reply::Blob { size } => format!("it has {}, and may have {}", Size(size), Size(limit)),
        Reply::Refused(reason) | Reply::Busy(reason) => reason,
        _ => "the controller's answer made no sense".into(),
    }))
}
