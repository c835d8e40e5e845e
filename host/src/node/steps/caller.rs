//! Runs the steps that a script's evaluator asks for, over as many connections as it takes.
//!
//! The evaluator holds a user's text, so nothing that it says is trusted: the controller checks each call.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cap_std::fs::Dir;
use gangway_wire::blob::{BlobHash, CHUNK_BYTES};
use gangway_wire::job::Ending;
use gangway_wire::protocol::{
    InputChunk, NodeRequest, Reply, Request, Share, StepCall, StepKey, StepOver, StepRequest,
};
use gangway_wire::spec::Program;
use gangway_wire::text::escape;
use gangway_wire::{frame, link};
use quinn::Connection;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

use super::mirror::{self, Snapshot};
use crate::node::collect::Results;
use crate::node::prepare::Workplace;
use crate::node::scratch::Scratch;
use crate::node::{Site, off_thread};
use crate::runner::script::link::{Answer, Ask};

const PAUSE: Duration = Duration::from_millis(100);
const UPLOADS_AT_ONCE: usize = 16;

pub(in crate::node) struct Caller {
    site: Arc<Site>,
    key: StepKey,
    dir: Option<Arc<Dir>>,
    /// If the directory is staged, and the job has other nodes.
    mirrored: Option<Arc<Scratch>>,
}

/// Where the blobs of a step are.
struct Sources {
    module: Option<(BlobHash, Arc<Dir>, String)>,
    files: Option<Results>,
}

type Answers = Mutex<tokio::net::unix::OwnedWriteHalf>;

impl Caller {
    pub fn new(site: &Arc<Site>, share: &Share, workplace: &Workplace) -> io::Result<Self> {
        let dir = workplace.dir().map(|dir| dir.as_fd().try_clone_to_owned());
        Ok(Self {
            site: Arc::clone(site),
            key: share.key,
            dir: (dir.transpose()?).map(|dir| Arc::new(Dir::from_std_file(dir.into()))),
            mirrored: match workplace {
                Workplace::Staged(staged) if share.hosts.len() > 1 => Some(staged.scratch.share()),
                _ => None,
            },
        })
    }

    /// Returns once the evaluator has gone, or has sent nonsense.
    pub async fn serve(self, link: UnixStream) {
        let (mut reader, writer) = link.into_split();
        let (answers, (tell, mut asks)) = (Mutex::new(writer), mpsc::channel(1));
        let listen = async {
            while let Ok(ask) = frame::read(&mut reader).await
                && tell.send(ask).await.is_ok()
            {}
        };
        let obey = async {
            while let Some(ask) = asks.recv().await {
                let Ask::Run { call, module_file } = ask else {
                    continue;
                };
                let over = self.step(*call, module_file, &mut asks, &answers).await;
                let over = Answer::Over(over.map_err(|error| escape(&error.to_string())));
                if frame::write(&mut *answers.lock().await, &over)
                    .await
                    .is_err()
                {
                    return;
                }
            }
        };
        tokio::select! {
            () = listen => {}
            () = obey => {}
        }
    }

    async fn step(
        &self,
        mut call: StepCall,
        module_file: Option<String>,
        asks: &mut mpsc::Receiver<Ask>,
        answers: &Answers,
    ) -> io::Result<(u8, Vec<String>)> {
        let mut nonce = [0; 16];
        rustix::rand::getrandom(&mut nonce, rustix::rand::GetRandomFlags::empty())?;
        let nonce = u128::from_le_bytes(nonce);
        let (before, files) = match &self.mirrored {
            Some(scratch) => {
                let Snapshot { manifest, blobs } = mirror::snapshot(scratch).await?;
                (manifest, blobs)
            }
            None => Default::default(),
        };
        call.inputs = files.as_ref().map(|files| files.hash);
        let module = match (&call.spec.program, &self.dir, module_file) {
            (Program::Module(hash), Some(dir), Some(path)) => Some((*hash, Arc::clone(dir), path)),
            _ => None,
        };
        let sources = Arc::new(Sources { module, files });
        // `attend` writes single short frames, so dropping it cuts none in half.
        let over = tokio::select! {
            over = self.follow(nonce, &call, &sources, answers) => over,
            error = self.attend(nonce, call.has_input, asks, answers) => Err(error),
        };
        let over = async {
            let mut over = over?;
            if let Some(scratch) = self.mirrored.as_ref().filter(|_| !over.changes.is_empty()) {
                let taken =
                    mirror::take_changes(&self.site, self.key, scratch, &before, &over.changes);
                // Unreleased, the step's files go to the job's results all the same.
                over.notes.extend(taken.await.map_err(|error| {
                    io::Error::other(format!(
                        "cannot take in the files from other nodes: {error}"
                    ))
                })?);
            }
            self.ask(nonce, StepRequest::Release).await?;
            Ok::<_, io::Error>(over)
        };
        match over.await {
            Ok(StepOver {
                ending: ending @ Ending::NotStarted { .. },
                ..
            }) => Err(io::Error::other(format!("the step {ending}"))),
            Ok(over) => Ok((over.ending.exit_code(), over.remarks())),
            Err(error) => {
                let _ = self.ask(nonce, StepRequest::Stop).await;
                Err(error)
            }
        }
    }

    async fn follow(
        &self,
        nonce: u128,
        call: &StepCall,
        sources: &Arc<Sources>,
        answers: &Answers,
    ) -> io::Result<StepOver> {
        let mut from = 0;
        loop {
            let connection = self.site.connected().await?;
            let converse = async {
                let call = Box::new(call.clone());
                let request = self.request(nonce, StepRequest::Run { call, from });
                let (_send, mut replies) = link::open(&connection, &request).await?;
                loop {
                    match frame::read(&mut replies).await? {
                        Reply::Output { output, next } => {
                            frame::write(&mut *answers.lock().await, &Answer::Output(output))
                                .await?;
                            from = next;
                        }
                        Reply::StepOver(over) => return Ok(Some(*over)),
                        Reply::Missing(missing) => {
                            return self
                                .upload(&connection, missing, sources)
                                .await
                                .map(|()| None);
                        }
                        other => return settle(other).await.map(|_| None),
                    }
                }
            };
            match converse.await {
                Ok(Some(over)) => return Ok(over),
                Err(error) if connection.close_reason().is_none() => return Err(error),
                _ => {}
            }
        }
    }

    /// Passes on the step's input, and the evaluator's wish to stop it. Returns only if it fails.
    async fn attend(
        &self,
        nonce: u128,
        has_input: bool,
        asks: &mut mpsc::Receiver<Ask>,
        answers: &Answers,
    ) -> io::Error {
        let (pass, mut chunks) = mpsc::channel::<Bytes>(1);
        let listen = async {
            loop {
                match asks.recv().await {
                    Some(Ask::Input(bytes)) => _ = pass.try_send(bytes),
                    Some(Ask::Stop) => _ = self.ask(nonce, StepRequest::Stop).await,
                    _ => return io::Error::other("a job runs one step at a time"),
                }
            }
        };
        let feed = async {
            let mut offset = 0;
            while has_input
                && (frame::write(&mut *answers.lock().await, &Answer::WantsInput).await).is_ok()
                && let Some(bytes) = chunks.recv().await
            {
                let length = bytes.len() as u64;
                let chunk = StepRequest::Input(InputChunk { offset, bytes });
                if self.ask(nonce, chunk).await.is_err() || length == 0 {
                    break;
                }
                offset += length;
            }
            std::future::pending().await
        };
        tokio::select! {
            error = listen => error,
            never = feed => never,
        }
    }

    fn request(&self, nonce: u128, request: StepRequest) -> Request {
        let key = self.key;
        Request::Node(NodeRequest::Step {
            key,
            nonce,
            request,
        })
    }

    /// Asks until the answer is `Done`, or a refusal.
    async fn ask(&self, nonce: u128, request: StepRequest) -> io::Result<()> {
        let request = self.request(nonce, request);
        loop {
            let connection = self.site.connected().await?;
            let ask = async {
                let (_send, mut reply) = link::open(&connection, &request).await?;
                settle(frame::read(&mut reply).await?).await
            };
            match ask.await {
                Ok(true) => return Ok(()),
                Err(error) if connection.close_reason().is_none() => return Err(error),
                _ => {}
            }
        }
    }

    async fn upload(
        &self,
        connection: &Connection,
        missing: Vec<BlobHash>,
        sources: &Arc<Sources>,
    ) -> io::Result<()> {
        let (mut missing, mut uploads) = (missing.into_iter(), JoinSet::new());
        loop {
            for hash in missing.by_ref().take(UPLOADS_AT_ONCE - uploads.len()) {
                uploads.spawn(Arc::clone(sources).send(connection.clone(), self.key, hash));
            }
            match uploads.join_next().await {
                Some(sent) => sent??,
                None => return Ok(()),
            }
        }
    }
}

/// Says whether a request was carried out. If not, it is time to make it again.
async fn settle(reply: Reply) -> io::Result<bool> {
    match reply {
        Reply::Done => return Ok(true),
        Reply::Again | Reply::Busy(_) => tokio::time::sleep(PAUSE).await,
        Reply::Refused(reason) => return Err(io::Error::other(reason)),
        _ => return Err(io::Error::other("the controller's answer made no sense")),
    }
    Ok(false)
}

impl Sources {
    async fn send(self: Arc<Self>, to: Connection, key: StepKey, hash: BlobHash) -> io::Result<()> {
        let open = async |size| {
            link::open(
                &to,
                &Request::Node(NodeRequest::PutBlob { key, hash, size }),
            )
            .await
        };
        // If the controller stops listening, its reply says why.
        let mut reply = match self.files.as_ref().filter(|files| files.hash == hash) {
            Some(files) => {
                let (mut send, reply) = open(files.manifest.len() as u64).await?;
                let _ = send.write_all(&files.manifest).await;
                reply
            }
            None => {
                let (file, size) = self.open(hash).await?;
                let (mut send, reply) = open(size).await?;
                let file = tokio::fs::File::from_std(file).take(size);
                let mut file = BufReader::with_capacity(CHUNK_BYTES, file);
                let _ = tokio::io::copy_buf(&mut file, &mut send).await;
                reply
            }
        };
        settle(frame::read(&mut reply).await?).await.map(drop)
    }

    async fn open(&self, hash: BlobHash) -> io::Result<(File, u64)> {
        match (self.module.clone(), &self.files) {
            (Some((module, dir, path)), _) if module == hash => {
                off_thread(move || {
                    let file = dir.open(path)?.into_std();
                    let size = file.metadata()?.len();
                    Ok((file, size))
                })
                .await
            }
            (_, Some(files)) => files.open(hash).await,
            _ => Err(io::Error::other(
                "the controller no longer has the step's program",
            )),
        }
    }
}
