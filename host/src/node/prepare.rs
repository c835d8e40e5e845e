//! The first phase of a launch: get the module and its directory, or the kernel's devices.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use gangway_wire::blob::{BlobHash, Received};
use gangway_wire::gang::PeerCard;
use gangway_wire::protocol::{NodeRequest, Reply, Request, Share};
use gangway_wire::spec::Program;
use gangway_wire::{frame, link};

use super::leases::{Lease, LeaseError};
use super::native::{self, Forbidden};
use super::{FileAccess, Session};
use crate::compiler::{CompileError, CompiledModule};
use crate::runner::{Grant, GuestPlan, HplPlan, Plan, PrepareError, Runner, Work};

#[derive(Debug, thiserror::Error)]
pub(super) enum NotReady {
    #[error("cannot fetch the module: {0}")]
    Fetch(io::Error),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("cannot make the job's scratch directory {dir}: {cause}")]
    Scratch { dir: PathBuf, cause: io::Error },
    #[error("this node does not give jobs the kind of directory that this one asks for")]
    Files,
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error(transparent)]
    Lease(#[from] LeaseError),
    #[error(transparent)]
    Runner(#[from] PrepareError),
}

/// A runner that waits only for the word to start.
pub(super) struct Prepared {
    pub runner: Runner,
    pub card: Option<PeerCard>,
    _scratch: Option<Scratch>,
    _lease: Option<Lease>,
}

pub(super) async fn prepare(session: &Session, share: &Share) -> Result<Prepared, NotReady> {
    let config = &session.config;
    let (work, scratch, lease) = match &share.step.program {
        Program::Module(hash) => {
            let module = compiled(session, *hash).await?;
            let (dirs, scratch) = directories(&config.files, share)?;
            let guest = GuestPlan {
                module,
                args: share.step.args.clone(),
                env: share.step.env.clone(),
                dirs,
                working_dir: share.files.submit_dir.clone(),
            };
            (Work::Guest(guest), scratch, None)
        }
        Program::Hpl(spec) => {
            let ranks = native::admit(&config.offer, share, spec)?;
            let (devices, lease) = session.leases.take(&config.offer, share.gpus, ranks)?;
            let hpl = HplPlan {
                spec: spec.clone(),
                threads: share.cpus_per_rank,
                devices,
            };
            (Work::Hpl(hpl), None, Some(lease))
        }
    };
    let (runner, card) = Runner::prepare(Plan {
        work,
        node_name: config.offer.name.clone(),
        node: share.node,
        placement: share.placement.clone(),
        memory_per_rank: share.memory_per_rank.0,
        bind: config.bind,
        crowded: config.crowded,
    })
    .await?;
    Ok(Prepared {
        runner,
        card,
        _scratch: scratch,
        _lease: lease,
    })
}

async fn compiled(session: &Session, hash: BlobHash) -> Result<CompiledModule, NotReady> {
    let cache = &session.config.cache;
    if let Some(module) = cache.get(hash) {
        return Ok(module);
    }
    let wasm = fetch(session, hash).await.map_err(NotReady::Fetch)?;
    Ok(cache.compile(hash, wasm.path()).await?)
}

async fn fetch(session: &Session, hash: BlobHash) -> io::Result<Received> {
    let request = Request::Node(NodeRequest::GetModule(hash));
    let (_, mut recv) = link::open(&session.connection, &request).await?;
    match frame::read(&mut recv).await? {
        Reply::Blob { size } if size <= gangway_abi::MAX_MODULE_BYTES => {
            Received::from_stream(recv, hash, size, &session.config.downloads).await
        }
        Reply::Refused(reason) => Err(io::Error::other(reason)),
        _ => Err(io::Error::other("the controller's answer made no sense")),
    }
}

fn directories(
    access: &FileAccess,
    share: &Share,
) -> Result<(Vec<Grant>, Option<Scratch>), NotReady> {
    let files = &share.files;
    match (access, files.scratch, files.grants.as_slice()) {
        (FileAccess::Scratch(root), true, []) => {
            let host = root.join(format!("{}.{}", share.key.job, share.key.attempt));
            let scratch = Scratch::create(&host).map_err(|cause| NotReady::Scratch {
                dir: host.clone(),
                cause,
            })?;
            let guest = files.submit_dir.clone();
            Ok((
                vec![Grant {
                    host,
                    guest,
                    writable: true,
                }],
                Some(scratch),
            ))
        }
        (FileAccess::Scratch(_), false, grants @ []) | (FileAccess::Submitter, false, grants) => {
            let grants = grants.iter().cloned().map(|dir| Grant {
                host: dir.host,
                guest: dir.guest,
                writable: dir.writable,
            });
            Ok((grants.collect(), None))
        }
        _ => Err(NotReady::Files),
    }
}

/// A job's working directory on this node. It stays if the job left results in it.
struct Scratch(PathBuf);

impl Scratch {
    fn create(dir: &Path) -> io::Result<Self> {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(dir)?;
        Ok(Self(dir.into()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}
