//! A connection to a controller, with a method for each request.

use std::io;

use gangway_wire::cluster::Credentials;
use gangway_wire::job::{JobId, JobInfo};
use gangway_wire::link::Patience;
use gangway_wire::protocol::{ClientRequest, NodeInfo, Output, Reply, Request};
use gangway_wire::spec::JobSpec;
use gangway_wire::{frame, link};
use quinn::{Connection, RecvStream, SendStream};

use crate::{Attached, ClientError, Input, Module};

type Result<T> = std::result::Result<T, ClientError>;

/// Clones share the connection, and their requests do not wait for each other.
#[derive(Clone)]
pub struct Client {
    connection: Connection,
}

impl Client {
    pub async fn connect(credentials: &Credentials, patience: Patience) -> Result<Self> {
        let address = credentials.address;
        let connection = link::dial(credentials, patience).await;
        Ok(Self {
            connection: connection.map_err(|cause| ClientError::Unreachable { address, cause })?,
        })
    }

    /// Queues a job, which runs `module` or else a kernel. It is on the controller's disk when this returns.
    pub async fn submit(&self, spec: &JobSpec, module: Option<&Module>) -> Result<JobId> {
        Ok(self.enqueue(ClientRequest::Submit, spec, module).await?.0)
    }

    /// Queues a job that is cancelled if the [`Attached`] is dropped, or this process dies.
    pub async fn run(&self, spec: &JobSpec, module: Option<&Module>) -> Result<(Attached, Input)> {
        let (id, send, replies) = self.enqueue(ClientRequest::Run, spec, module).await?;
        Ok((Attached { id, replies }, Input(send)))
    }

    /// The jobs that wait or run, oldest first.
    pub async fn queue(&self) -> Result<Vec<JobInfo>> {
        let (_, mut replies) = self.ask(ClientRequest::Queue).await?;
        let mut jobs = Vec::new();
        loop {
            match replies.next().await? {
                Reply::Job(job) => jobs.push(*job),
                Reply::Done => return Ok(jobs),
                _ => return Err(ClientError::out_of_turn()),
            }
        }
    }

    pub async fn status(&self, job: JobId) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Status(job)).await
    }

    /// Returns once the job has ended.
    pub async fn wait(&self, job: JobId) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Wait(job)).await
    }

    /// Returns once the job is gone from its nodes, and its end is on disk.
    pub async fn cancel(&self, job: JobId) -> Result<JobInfo> {
        self.ask_about_job(ClientRequest::Cancel(job)).await
    }

    /// What the job has written so far.
    pub async fn logs(&self, job: JobId) -> Result<Logs> {
        Ok(Logs(self.ask(ClientRequest::Logs(job)).await?.1))
    }

    pub async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        match self.ask(ClientRequest::Nodes).await?.1.next().await? {
            Reply::Nodes(nodes) => Ok(nodes),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    /// Sends the module only if the controller wants the job and lacks it.
    async fn enqueue(
        &self,
        request: fn(JobSpec) -> ClientRequest,
        spec: &JobSpec,
        mut module: Option<&Module>,
    ) -> Result<(JobId, SendStream, Replies)> {
        loop {
            let (send, mut replies) = self.ask(request(spec.clone())).await?;
            match (replies.next().await?, module.take()) {
                (Reply::Accepted(id), _) => return Ok((id, send, replies)),
                (Reply::NeedModule, Some(module)) => self.upload(module).await?,
                _ => return Err(ClientError::out_of_turn()),
            }
        }
    }

    async fn upload(&self, module: &Module) -> Result<()> {
        let (hash, size) = (module.hash(), module.bytes.len() as u64);
        let (mut send, mut replies) = self.ask(ClientRequest::PutModule { hash, size }).await?;
        // If the controller stops listening, its reply says why.
        let _ = send.write_all(&module.bytes).await;
        match replies.next().await? {
            Reply::Done => Ok(()),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    async fn ask_about_job(&self, request: ClientRequest) -> Result<JobInfo> {
        match self.ask(request).await?.1.next().await? {
            Reply::Job(job) => Ok(*job),
            _ => Err(ClientError::out_of_turn()),
        }
    }

    async fn ask(&self, request: ClientRequest) -> Result<(SendStream, Replies)> {
        let opened = link::open(&self.connection, &Request::Client(request)).await;
        let (send, recv) = opened.map_err(|error| lost(&self.connection, error))?;
        Ok((
            send,
            Replies {
                recv,
                connection: self.connection.clone(),
            },
        ))
    }
}

/// The controller's side of one conversation.
pub(crate) struct Replies {
    recv: RecvStream,
    connection: Connection,
}

impl Replies {
    pub async fn next(&mut self) -> Result<Reply> {
        match frame::read(&mut self.recv).await {
            Ok(Reply::Refused(reason)) => Err(ClientError::Refused(reason)),
            Ok(reply) => Ok(reply),
            Err(error) => Err(lost(&self.connection, error)),
        }
    }
}

/// A stream only says that its connection was lost. The connection knows why.
fn lost(connection: &Connection, error: io::Error) -> ClientError {
    ClientError::Lost(connection.close_reason().map_or(error, io::Error::from))
}

/// A job's log, on its way from the controller.
pub struct Logs(Replies);

impl Logs {
    pub async fn next(&mut self) -> Result<Option<Output>> {
        match self.0.next().await? {
            Reply::Output(output) => Ok(Some(output)),
            Reply::Done => Ok(None),
            _ => Err(ClientError::out_of_turn()),
        }
    }
}
