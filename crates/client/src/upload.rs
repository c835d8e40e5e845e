//! Submits a job, and sends whichever of its blobs the controller lacks.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use gangway_wire::blob::{BlobHash, CHUNK_BYTES};
use gangway_wire::job::JobId;
use gangway_wire::protocol::{ClientRequest, Reply, Request};
use gangway_wire::spec::JobSpec;
use quinn::SendStream;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinSet;

use crate::{BLOBS_IN_FLIGHT, Client, ClientError, Meter, Module, Result};

/// Where to find each blob that a job names.
#[derive(Clone, Default)]
pub struct Blobs(HashMap<BlobHash, Source>);

#[derive(Clone)]
enum Source {
    Memory(Bytes),
    File { path: PathBuf, size: u64 },
}

impl Blobs {
    pub fn add_module(&mut self, module: Module) {
        self.0
            .insert(module.hash(), Source::Memory(module.bytes.into()));
    }

    pub fn add_bytes(&mut self, bytes: Vec<u8>) -> BlobHash {
        let hash = BlobHash::of(&bytes);
        self.0.insert(hash, Source::Memory(bytes.into()));
        hash
    }

    /// Reads the file for its hash and size. It is read again if it has to be sent.
    pub fn add_file(&mut self, path: &Path) -> Result<(BlobHash, u64)> {
        let (hash, size) = hash_file(path)?;
        let path = path.to_owned();
        self.0.entry(hash).or_insert(Source::File { path, size });
        Ok((hash, size))
    }
}

/// Makes a request known when it comes again.
pub(crate) fn nonce() -> Result<u128> {
    let mut nonce = [0; 16];
    getrandom::fill(&mut nonce)
        .map_err(|error| ClientError::Local(io::Error::other(error.to_string())))?;
    Ok(u128::from_le_bytes(nonce))
}

fn hash_file(path: &Path) -> Result<(BlobHash, u64)> {
    let hashed = std::fs::File::open(path).and_then(BlobHash::of_reader);
    hashed.map_err(|cause| unreadable(path, cause))
}

fn unreadable(path: &Path, cause: io::Error) -> ClientError {
    let path = path.into();
    ClientError::UnreadableInput { path, cause }
}

impl Client {
    /// Queues a job, once however often the connection is lost. It is on disk when this returns.
    pub async fn submit(
        &self,
        spec: &JobSpec,
        mut blobs: Blobs,
        meter: &impl Meter,
    ) -> Result<JobId> {
        let request = ClientRequest::Submit {
            nonce: nonce()?,
            spec: Box::new(spec.clone()),
        };
        let in_doubt = "the job may have been queued, so look at `gangway queue` and \
                        `gangway history` before submitting it again";
        loop {
            let reply = self.ask(request.clone()).await;
            let missing = match reply.map_err(|error| error.meaning(in_doubt))? {
                Reply::Accepted(id) => return Ok(id),
                Reply::Missing(missing) if !missing.is_empty() => missing,
                _ => return Err(ClientError::out_of_turn()),
            };
            if let Err(error) = self.send_all(&missing, &mut blobs, meter).await {
                let recovered = self.recover(error).await;
                recovered.map_err(|error| error.meaning("the job was not queued"))?;
            }
        }
    }

    /// Takes each blob out of `blobs` once it has arrived, so that no controller can ask for ever.
    pub(crate) async fn send_all(
        &self,
        missing: &[BlobHash],
        blobs: &mut Blobs,
        meter: &impl Meter,
    ) -> Result<()> {
        let source = |hash: &BlobHash| Some((*hash, blobs.0.get(hash)?.clone()));
        let sources: Option<Vec<_>> = missing.iter().map(source).collect();
        let sources = sources.ok_or_else(ClientError::out_of_turn)?;
        meter.begin(sources.iter().map(|(_, source)| source.size()).sum());
        let (mut sources, mut sending) = (sources.into_iter(), JoinSet::new());
        loop {
            for (hash, source) in sources.by_ref().take(BLOBS_IN_FLIGHT - sending.len()) {
                let (client, meter) = (self.clone(), meter.clone());
                sending
                    .spawn(async move { client.send(hash, source, &meter).await.map(|()| hash) });
            }
            let Some(sent) = sending.join_next().await else {
                return Ok(());
            };
            blobs
                .0
                .remove(&sent.map_err(|error| ClientError::Local(error.into()))??);
        }
    }

    async fn send(&self, hash: BlobHash, source: Source, meter: &impl Meter) -> Result<()> {
        let size = source.size();
        let request = Request::Client(ClientRequest::PutBlob { hash, size });
        let (send, mut replies) = self.converse(request).await?;
        match &source {
            Source::Memory(bytes) => pour(&bytes[..], send, meter)
                .await
                .map_err(ClientError::Local)?,
            Source::File { path, .. } => {
                let poured = async {
                    pour(tokio::fs::File::open(path).await?.take(size), send, meter).await
                };
                poured.await.map_err(|cause| unreadable(path, cause))?;
            }
        }
        match (replies.next().await, source) {
            (Ok(Reply::Done), Source::File { path, .. })
                if path.metadata().is_ok_and(|now| now.len() != size) =>
            {
                Err(ClientError::Changed(path))
            }
            (Ok(Reply::Done), _) => Ok(()),
            (Ok(_), _) => Err(ClientError::out_of_turn()),
            // All that the controller can tell is that the bytes were not the blob.
            (Err(refusal @ ClientError::Refused(_)), Source::File { path, .. }) => {
                let blame = move || match hash_file(&path) {
                    Ok((now, _)) if now == hash => refusal,
                    _ => ClientError::Changed(path),
                };
                let blamed = tokio::task::spawn_blocking(blame).await;
                Err(blamed.unwrap_or_else(|error| ClientError::Local(error.into())))
            }
            (Err(error), _) => Err(error),
        }
    }
}

impl Source {
    fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }
}

/// Fails only to read. If the controller stops listening, its reply says why.
async fn pour(
    mut from: impl AsyncRead + Unpin,
    mut to: SendStream,
    meter: &impl Meter,
) -> io::Result<()> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while from.read_buf(&mut chunk).await? > 0 && to.write_all(&chunk).await.is_ok() {
        meter.advance(chunk.len() as u64);
        chunk.clear();
    }
    Ok(())
}
