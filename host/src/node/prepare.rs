//! The first phase of a launch: gather the module and the directory, and then start a runner.

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::limits::Limit;
use gangway_wire::native::Gpus;
use gangway_wire::protocol::Share;
use gangway_wire::spec::{Place, Program};
use tokio::time::timeout;

use super::housekeeping::Premises;
use super::kept::{Kinship, Series};
use super::leases::{Lease, LeaseError};
use super::native::{self, Forbidden};
use super::ports::BindError;
use super::shared_root::SharedDir;
use super::staging::{self, Staged};
use super::steps::Home;
use super::steps::mirror::{self, Lent};
use super::{NodeDir, Site, fetch, housekeeping, off_thread};
use crate::compiler::{CompileError, CompiledModule};
use crate::runner::{
    Grant, GuestPlan, Handover, HplPlan, Plan, PrepareError, Runner, ScriptPlan, Work,
};

/// For a script's variables and pipes. Its steps have the job's own memory.
const SCRIPT_MEMORY: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum NotReady {
    #[error("cannot fetch the module: {0}")]
    Fetch(io::Error),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error("cannot stage the job's files: {0}")]
    Staging(io::Error),
    #[error("cannot work in {dir}: {cause}")]
    Shared { dir: String, cause: io::Error },
    #[error("this node does not give jobs the kind of directory that this one asks for")]
    Files,
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error(transparent)]
    Lease(#[from] LeaseError),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    Runner(#[from] PrepareError),
}

/// What lies behind a share's [`Place`].
pub(super) enum Workplace {
    Granted,
    Staged(Staged),
    Lent(Lent),
    Shared(SharedDir),
}

impl Workplace {
    pub fn dir(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Granted => None,
            Self::Staged(staged) => Some(staged.scratch.dir().as_fd()),
            Self::Lent(lent) => Some(lent.scratch.dir.as_fd()),
            Self::Shared(dir) => Some(dir.as_fd()),
        }
    }
}

pub(super) struct Launched {
    pub runner: Runner,
    pub lease: Lease,
    /// If the runner may be kept for another task.
    pub kinship: Option<Kinship>,
    /// On which a script asks for steps.
    pub link: Option<tokio::net::UnixStream>,
}

/// The slow part, which may be dropped at any point. Only an inner step has a `home`.
pub(super) async fn gather(
    site: &Arc<Site>,
    share: &Share,
    home: Option<&Home>,
) -> Result<(Option<CompiledModule>, Workplace), NotReady> {
    let module = async {
        match share.step.program {
            Program::Module(hash) => {
                // Waiting for another job's compile of the same module counts too.
                let bound = share.step.limits.bound(Limit::CompileTime);
                let compiled = timeout(
                    Duration::from_secs(bound.value),
                    compiled(site, share, hash),
                );
                (compiled.await.map_err(|_| CompileError::OverLimit(bound))?).map(Some)
            }
            _ => Ok(None),
        }
    };
    tokio::try_join!(module, workplace(site, share, home))
}

async fn compiled(site: &Site, share: &Share, hash: BlobHash) -> Result<CompiledModule, NotReady> {
    let cache = &site.config.cache;
    let _turn = site.fetching.take(hash).await;
    if let Some(module) = cache.get(hash) {
        return Ok(module);
    }
    let downloads = match &site.config.dir {
        NodeDir::Cluster(dir) => &housekeeping::spool_dir(dir),
        NodeDir::Embedded { downloads } => {
            // Such a node lives too briefly for a timer, and a compile is slow anyway.
            housekeeping::expire_code(site, Duration::from_secs(60)).await;
            downloads
        }
    };
    let wasm = fetch::module(site, share.key, hash, downloads).await;
    let wasm = wasm.map_err(NotReady::Fetch)?;
    // On a shared node, compiling takes no more cores than the job has.
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = match site.config.dir {
        NodeDir::Cluster(_) => cores.min(share.ranks() * share.cpus_per_rank as usize),
        NodeDir::Embedded { .. } => cores,
    };
    let limits = &share.step.limits;
    Ok(cache
        .compile(hash, wasm.path(), limits, threads.max(1))
        .await?)
}

async fn workplace(
    site: &Arc<Site>,
    share: &Share,
    home: Option<&Home>,
) -> Result<Workplace, NotReady> {
    match (&share.files.place, &site.premises) {
        (Place::Granted(_), None) => Ok(Workplace::Granted),
        (Place::Granted(grants), Some(_)) if grants.is_empty() => Ok(Workplace::Granted),
        (Place::Staged { .. }, Some(premises)) => {
            let staged = match home {
                Some(home) => {
                    (mirror::lend(site, premises, share, home).await).map(Workplace::Lent)
                }
                None => (staging::stage(site, premises, share).await).map(Workplace::Staged),
            };
            staged.map_err(NotReady::Staging)
        }
        (Place::Shared, Some(_)) => {
            let (site, owner) = (Arc::clone(site), share.owner.clone());
            let (path, dir) = (
                share.files.submit_dir.clone(),
                share.files.submit_dir.clone(),
            );
            let opened = off_thread(move || SharedDir::on(&site, &owner, &path)).await;
            (opened.map(Workplace::Shared)).map_err(|cause| NotReady::Shared { dir, cause })
        }
        _ => Err(NotReady::Files),
    }
}

pub(super) fn launch(
    site: &Site,
    share: &Share,
    module: Option<CompiledModule>,
    workplace: &Workplace,
) -> Result<Launched, NotReady> {
    let config = &site.config;
    let ranks = share.ranks();
    let mut lease = site.leases.empty();
    let series = Series::of(share);
    let (parent, name) = match workplace {
        Workplace::Staged(staged) => staged.scratch.within().unzip(),
        _ => (None, None),
    };
    let is_script = matches!(share.step.program, Program::Script(_));
    // A module cannot use them, but keeps them from others all the same. A script leaves them to its steps.
    let gpus = if is_script { Gpus::None } else { share.gpus };
    let devices = lease.add_devices(&config.offer, gpus, ranks)?;
    let is_in_scratch = matches!(workplace, Workplace::Staged(_) | Workplace::Lent(_));
    let work = match (&share.step.program, module) {
        (Program::Hpl(spec), _) => {
            native::admit(&config.offer, share, spec)?;
            Work::Hpl(HplPlan {
                spec: spec.clone(),
                threads: share.cpus_per_rank,
                devices,
                driver_dir: (site.premises.as_ref())
                    .filter(|_| config.confines_drivers)
                    .map(Premises::driver_dir),
            })
        }
        (Program::Script(_) | Program::Builtin | Program::Allocation, _) => {
            Work::Script(script_plan(share, is_in_scratch))
        }
        (Program::Module(_), module) => Work::Guest(GuestPlan {
            module: module.ok_or(NotReady::Fetch(io::ErrorKind::NotFound.into()))?,
            args: share.step.args.clone(),
            env: share.step.env.clone(),
            dirs: grants(&share.files.place),
            working_dir: share.files.submit_dir.clone(),
            is_in_scratch,
            blas_threads: native::blas_threads(&config.offer, share)?,
            kept_in: (series.as_ref()).map(|_| name.unwrap_or(".".as_ref()).into()),
        }),
    };
    let (mut link, mut socket) = (None, None);
    if is_script {
        let ends = step_link().map_err(PrepareError::from)?;
        (link, socket) = (Some(ends.0), Some(ends.1));
    } else if ranks < share.placement.len() {
        socket = Some(site.bind_for_ranks()?.into());
    }
    let handover = Handover {
        socket,
        working_dir: match (&work, parent) {
            (Work::Hpl(_), _) => None,
            (_, Some(parent)) => Some(parent.dir.as_fd()),
            (_, None) => workplace.dir(),
        },
    };
    let mut plan = Plan {
        work,
        node_name: config.offer.name.clone(),
        node: share.node,
        placement: share.placement.clone(),
        memory_per_rank: share.memory_per_rank.0,
        memory_is_reserved: share.memory_is_reserved,
        limits: share.step.limits.clone(),
        spent: match workplace {
            Workplace::Lent(lent) => lent.spent,
            _ => [0, 0],
        },
        cores: Vec::new(),
        crowded: config.crowded,
        reproducible: share.step.reproducible,
        manner: share.step.manner.clone(),
    };
    match is_script {
        true => (plan.placement, plan.memory_per_rank) = (vec![share.node], SCRIPT_MEMORY),
        false => plan.cores = lease.add_cores(ranks, share.cpus_per_rank as usize),
    }
    let kinship = series.map(|it| Kinship::new(it, &plan, handover.working_dir, parent.cloned()));
    let kinship = kinship.transpose().map_err(PrepareError::from)?;
    let runner = match kinship.as_ref().and_then(|it| site.kept.take(it)) {
        Some(mut runner) => {
            runner.assign(plan);
            runner
        }
        None => Runner::spawn(plan, handover, site.spare.lock().take())?,
    };
    Ok(Launched {
        runner,
        lease,
        kinship,
        link,
    })
}

fn script_plan(share: &Share, is_in_scratch: bool) -> ScriptPlan {
    let homes = share.placement.iter();
    let hosts = homes.filter_map(|&node| share.hosts.get(node as usize));
    ScriptPlan {
        script: match &share.step.program {
            Program::Script(script) => Some(script.clone()),
            _ => None,
        },
        args: share.step.args.clone(),
        env: share.step.env.clone(),
        dirs: grants(&share.files.place),
        working_dir: share.files.submit_dir.clone(),
        is_in_scratch,
        node_file: hosts.map(|host| format!("{host}\n")).collect(),
    }
}

/// The node's end, and the evaluator's.
fn step_link() -> io::Result<(tokio::net::UnixStream, OwnedFd)> {
    let (near, far) = UnixStream::pair()?;
    near.set_nonblocking(true)?;
    Ok((tokio::net::UnixStream::from_std(near)?, far.into()))
}

fn grants(place: &Place) -> Vec<Grant> {
    let Place::Granted(grants) = place else {
        return Vec::new();
    };
    let grants = grants.iter().cloned().map(|dir| Grant {
        host: dir.host,
        guest: dir.guest,
        writable: dir.writable,
    });
    grants.collect()
}
