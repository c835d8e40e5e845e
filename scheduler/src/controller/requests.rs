//! Answers clients.

use std::io;
use std::sync::Arc;

use gangway_abi::{MAX_MODULE_BYTES, ModuleError};
use gangway_wire::blob::BlobHash;
use gangway_wire::frame;
use gangway_wire::job::{Ending, JobId, JobInfo};
use gangway_wire::protocol::{ClientRequest, Reply};
use gangway_wire::spec::{JobSpec, Program, SpecError};
use gangway_wire::units::Size;
use quinn::{RecvStream, SendStream};

use super::output::{self, Feed};
use super::queue::Foreground;
use super::{Core, Scope, StoreError};
use crate::policy::Misfit;

/// Why the controller did not do as asked. The client shows the text to its user.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("this key's role does not allow that request")]
    WrongRole,
    #[error("there is no job {0}; `gangway queue` lists those that have not ended")]
    NoSuchJob(JobId),
    #[error(
        "--dir and --dir-ro work only without a cluster, whose nodes do not share this machine's \
         directories; pass input on stdin, or use `gangway run --local`"
    )]
    HostDirectories,
    #[error("the module takes {0}, and the limit is {limit}", limit = Size(MAX_MODULE_BYTES))]
    ModuleTooLarge(Size),
    #[error(transparent)]
    Module(#[from] ModuleError),
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error(transparent)]
    Misfit(#[from] Misfit),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the controller failed: {0}")]
    Io(#[from] io::Error),
}

pub(super) async fn answer(
    core: &Arc<Core>,
    user: &str,
    request: ClientRequest,
    send: &mut SendStream,
    recv: RecvStream,
) -> Result<(), Refusal> {
    let last = match request {
        ClientRequest::PutModule { hash, size } => {
            put_module(core, hash, size, recv).await?;
            Reply::Done
        }
        ClientRequest::Submit(spec) | ClientRequest::Run(spec) if !is_ready(core, &spec)? => {
            Reply::NeedModule
        }
        ClientRequest::Submit(spec) => Reply::Accepted(core.submit(user, spec, None).await?),
        ClientRequest::Run(spec) => job(run(core, user, spec, send, recv).await?),
        ClientRequest::Queue => {
            let jobs = core.queue.lock().unfinished_jobs();
            for info in jobs {
                frame::write(send, &job(info)).await?;
            }
            Reply::Done
        }
        ClientRequest::Status(id) => job(status(core, id).await?),
        ClientRequest::Wait(id) => tokio::select! {
            info = wait(core, id) => job(info?),
            _ = send.stopped() => return Ok(()),
        },
        ClientRequest::Cancel(id) => {
            core.stop(id, Ending::Cancelled { by: user.into() });
            job(wait(core, id).await?)
        }
        ClientRequest::Logs(id) => {
            status(core, id).await?;
            if let Some(logs) = &core.logs {
                logs.send(id, send).await?;
            }
            Reply::Done
        }
        ClientRequest::Nodes => Reply::Nodes(core.queue.lock().nodes()),
    };
    Ok(frame::write(send, &last).await?)
}

fn job(info: JobInfo) -> Reply {
    Reply::Job(Box::new(info))
}

/// Refuses a job that could never run, and otherwise says whether its program is here.
fn is_ready(core: &Core, spec: &JobSpec) -> Result<bool, Refusal> {
    spec.validate()?;
    if !spec.files.grants.is_empty() && !matches!(core.scope, Scope::Embedded { .. }) {
        return Err(Refusal::HostDirectories);
    }
    core.queue.lock().admit(&spec.resources)?;
    Ok(match spec.step.program {
        Program::Module(hash) => core.modules.contains(hash),
        Program::Hpl(_) => true,
    })
}

async fn put_module(
    core: &Core,
    hash: BlobHash,
    size: u64,
    recv: RecvStream,
) -> Result<(), Refusal> {
    if size > MAX_MODULE_BYTES {
        return Err(Refusal::ModuleTooLarge(Size(size)));
    }
    let module = core.modules.receive(recv, hash, size).await?;
    let modules = core.modules.clone();
    let check_and_keep = move || {
        gangway_abi::check_module(&std::fs::read(module.path())?)?;
        Ok(modules.keep(module)?)
    };
    tokio::task::spawn_blocking(check_and_keep)
        .await
        .map_err(io::Error::from)?
}

async fn status(core: &Core, id: JobId) -> Result<JobInfo, Refusal> {
    let live = core.queue.lock().job(id);
    match live {
        Some(info) => Ok(info),
        None => Ok(core
            .store
            .job(id)
            .await?
            .ok_or(Refusal::NoSuchJob(id))?
            .info()),
    }
}

async fn wait(core: &Core, id: JobId) -> Result<JobInfo, Refusal> {
    let end = core.queue.lock().watch_end(id);
    match end {
        Some(end) => Ok(end.recorded().await?),
        // A job that is on disk but not in the queue either ended, or is not acknowledged yet.
        None => Some(status(core, id).await?)
            .filter(|info| info.progress.end().is_some())
            .ok_or(Refusal::NoSuchJob(id)),
    }
}

/// Runs a job for as long as its client listens.
async fn run(
    core: &Arc<Core>,
    user: &str,
    spec: JobSpec,
    send: &mut SendStream,
    input: RecvStream,
) -> Result<JobInfo, Refusal> {
    let (viewer, feed) = output::feed();
    let id = core
        .submit(user, spec, Some(Foreground { viewer, input }))
        .await?;
    let client_gone = send.stopped();
    let relayed = tokio::select! {
        relayed = relay(core, id, feed, send) => relayed.is_ok(),
        _ = client_gone => false,
    };
    if !relayed {
        core.stop(id, Ending::Abandoned);
    }
    wait(core, id).await
}

async fn relay(core: &Core, id: JobId, mut feed: Feed, send: &mut SendStream) -> io::Result<()> {
    let waiting = core.queue.lock().job_if_waiting(id);
    frame::write(send, &Reply::Accepted(id)).await?;
    if let Some(info) = waiting {
        frame::write(send, &job(info)).await?;
    }
    while let Some((reply, _credit)) = feed.next().await {
        frame::write(send, &reply).await?;
    }
    Ok(())
}
