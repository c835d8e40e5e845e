//! Fetches a job's blobs, and checks each against its hash.

use std::io::Cursor;

use gangway_wire::blob::{BlobHash, CHUNK_BYTES};
use gangway_wire::job::JobId;
use gangway_wire::manifest::{self, Manifest};
use gangway_wire::protocol::{ClientRequest, Reply, Request};
use tokio::io::{AsyncSeek, AsyncSeekExt, AsyncWrite, AsyncWriteExt};

use crate::{Client, ClientError, Meter, Result};

impl Client {
    pub async fn manifest(&self, job: JobId, hash: BlobHash) -> Result<Manifest> {
        let mut bytes = Cursor::new(Vec::new());
        self.download(job, hash, manifest::MAX_BYTES, &mut bytes, &())
            .await?;
        Manifest::decode(bytes.get_ref()).map_err(|error| ClientError::Garbled(error.to_string()))
    }

    /// Writes a blob of at most `limit` bytes to the start of `to`. On failure, `to` holds rubbish.
    pub async fn download(
        &self,
        job: JobId,
        hash: BlobHash,
        limit: u64,
        to: &mut (impl AsyncWrite + AsyncSeek + Unpin),
        meter: &impl Meter,
    ) -> Result<()> {
        while let Err(error) = self.download_once(job, hash, limit, to, meter).await {
            self.recover(error).await?;
            to.flush().await.map_err(ClientError::Local)?;
            to.rewind().await.map_err(ClientError::Local)?;
        }
        to.flush().await.map_err(ClientError::Local)
    }

    async fn download_once(
        &self,
        job: JobId,
        hash: BlobHash,
        limit: u64,
        to: &mut (impl AsyncWrite + Unpin),
        meter: &impl Meter,
    ) -> Result<()> {
        let request = Request::Client(ClientRequest::GetBlob { job, hash });
        let mut replies = self.requests(request).await?;
        let size = match replies.next().await? {
            Reply::Blob { size } if size <= limit => size,
            _ => return Err(ClientError::out_of_turn()),
        };
        let (mut hasher, mut chunk) = (blake3::Hasher::new(), Vec::new());
        while hasher.count() < size {
            chunk.resize((size - hasher.count()).min(CHUNK_BYTES as u64) as usize, 0);
            replies.read(&mut chunk).await?;
            hasher.update(&chunk);
            to.write_all(&chunk).await.map_err(ClientError::Local)?;
            meter.advance(chunk.len() as u64);
        }
        if hasher.finalize().to_string() != hash.to_string() {
            return Err(ClientError::Garbled(format!(
                "its copy of blob {hash} is damaged"
            )));
        }
        Ok(())
    }
}
