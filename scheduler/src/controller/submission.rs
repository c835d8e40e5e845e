//! Takes in a job, once it is sure that the job could run and that all it needs is here.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gangway_abi::{MAX_MODULE_BYTES, ModuleError};
use gangway_wire::blob::BlobHash;
use gangway_wire::job::{JobId, JobInfo, JobState};
use gangway_wire::manifest::{self, MAX_PATH_BYTES};
use gangway_wire::member::{Member, Role};
use gangway_wire::protocol::{Order, Reply, Terms};
use gangway_wire::spec::{JobSpec, Memory, Place, SpecError};
use gangway_wire::units::{Size, Time};
use gangway_wire::{frame, link};
use tokio::task::JoinSet;

use super::Core;
use super::allowance::Allowance;
use super::queue::{Queue, footprint};
use super::quota::Claim;
use super::refusal::{Refusal, Result, check_length};
use crate::policy::Request;
use crate::store::{Added, JobRecord, RECORD_BYTES, stored_size};

/// Keeps a reply well inside a frame.
const MAX_MISSING: usize = 32_768;
/// NFS may take this long to show a node a file that the client has just made.
const LOCATE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn submit(
    core: &Arc<Core>,
    allowance: &Allowance,
    user: &Member,
    nonce: u128,
    mut spec: JobSpec,
) -> Result<Reply> {
    let is_limited = core
        .queue
        .lock()
        .policy()
        .settings()
        .user_limits
        .max_queued_jobs
        .is_some();
    let _turn = if is_limited {
        Some(allowance.counting.lock().await)
    } else {
        None
    };
    let checked = async {
        let _turn = allowance.work.take().await;
        check(core, user, &mut spec).await?;
        examine_blobs(core, &user.name, &spec).await
    };
    match checked.await {
        Ok(Ok(_)) => {}
        Ok(Err(missing)) => return Ok(Reply::Missing(missing)),
        // What was accepted once stays accepted, whatever has changed since.
        Err(refusal) => {
            let earlier = core.store.job_by_nonce(user.name.clone(), nonce).await?;
            return earlier.map(Reply::Accepted).ok_or(refusal);
        }
    }
    let charge = core.quotas.impose(&user.name, stored_size(&spec));
    Ok(Reply::Accepted(
        match core.store.add_job(user.name.clone(), nonce, spec).await? {
            Added::Before(id) => id,
            Added::New(record) => {
                let id = record.id;
                charge.keep();
                core.take_in(*record)?;
                id
            }
        },
    ))
}

impl Core {
    pub(super) fn terms(&self, user: &str, account: Option<&str>) -> Reply {
        Reply::Terms(Terms {
            takes_account: self.queue.lock().policy().may_charge(user, account),
            sends_mail: self.settings.sendmail.is_some(),
        })
    }
}

/// What would become of the job, if it were submitted.
pub(super) async fn test(core: &Core, user: &Member, mut spec: JobSpec) -> Result<JobInfo> {
    check(core, user, &mut spec).await?;
    for &dependency in &spec.wishes.dependencies {
        let progress = core.record(dependency.job).await?.state.progress;
        if progress.end().is_some() && !dependency.is_met(progress.state() == JobState::Completed) {
            return Err(Refusal::NeverMet(dependency));
        }
    }
    core.try_out(&user.name, spec)
        .await
        .ok_or(Refusal::NoSuchJob(JobId(0)))
}

/// Refuses a job that could never run, and gives one with no time limit its partition's.
async fn check(core: &Core, user: &Member, spec: &mut JobSpec) -> Result {
    spec.validate()?;
    let files = &spec.files;
    check_length(
        "the submit directory's path",
        files.submit_dir.len(),
        MAX_PATH_BYTES,
    )?;
    for pattern in files.stdout.iter().chain(&files.stderr) {
        check_length("the name of an output file", pattern.len(), MAX_PATH_BYTES)?;
    }
    if let (Memory::Unreserved, Some(size)) =
        (spec.resources.memory, core.settings.default_mem_per_cpu)
    {
        spec.resources.memory = Memory::PerCpu(size);
    }
    if matches!(&spec.files.place, Place::Granted(grants) if !grants.is_empty())
        && !core.is_embedded
    {
        return Err(Refusal::HostDirectories);
    }
    if spec.wishes.priority > 0 && user.role != Role::Admin {
        return Err(Refusal::Priority);
    }
    admit(&core.queue.lock(), &user.name, spec)?;
    if !core.is_embedded {
        let (ceilings, walltime) = (&core.settings.ceilings, spec.resources.walltime);
        (spec.step.limits.keep_under(ceilings, walltime)).map_err(SpecError::from)?;
    }
    for &dependency in &spec.wishes.dependencies {
        match core.record(dependency.job).await {
            Err(Refusal::NoSuchJob(_)) => return Err(Refusal::Dependency(dependency)),
            found => _ = found?,
        }
    }
    core.blobs.check_room(0)?;
    check_share(core, &user.name, spec)?;
    for &id in &spec.files.input_from {
        let source = core.record(id).await?;
        let cause = match (&source.spec.files.place, &spec.files.place) {
            _ if source.owner != user.name => "that job is someone else's",
            _ if source.array().is_some() => "that job is an array; name its tasks, as ARRAY_INDEX",
            (Place::Staged { .. }, Place::Staged { .. }) | (Place::Shared, Place::Shared) => {
                continue;
            }
            (Place::Shared, _) => "its results are in the shared directory; name them with --input",
            (Place::Staged { .. }, _) => {
                "its results can be passed only to a job whose files are staged"
            }
            (Place::Granted(_), _) => "that job has no working directory",
        };
        return Err(Refusal::InputFrom(id, cause));
    }
    Ok(())
}

/// Refuses a job that would take its owner past their share of the controller's memory or disk.
fn check_share(core: &Core, owner: &str, spec: &JobSpec) -> Result {
    let have = Size(core.queue.lock().footprint_of(owner));
    let (more, limit) = (
        Size(footprint(spec)),
        core.settings.max_queue_memory_per_user,
    );
    if have.0 + more.0 > limit.0 {
        return Err(Refusal::QueueMemory { limit, have, more });
    }
    let tasks = spec.wishes.array.as_ref().map_or(0, |array| array.count());
    let bytes = stored_size(spec) + u64::from(tasks) * RECORD_BYTES;
    Ok(core.quotas.check(owner, bytes, Claim::NewWork)?)
}

fn admit(queue: &Queue, owner: &str, spec: &mut JobSpec) -> Result {
    let policy = queue.policy();
    if spec.wishes.default_time {
        spec.resources.walltime = policy.default_time(&spec.wishes);
    }
    policy.admit(&Request {
        owner,
        resources: spec.resources,
        wishes: &spec.wishes,
        submitted_at: Time::now(),
        requeueable: false,
        was_preempted: false,
    })?;
    let Some(limit) = policy.settings().user_limits.max_queued_jobs else {
        return Ok(());
    };
    let jobs = |record: &JobRecord| {
        record
            .array()
            .map_or(1, |array| array.count() - record.state.tasks_issued)
    };
    let have = queue
        .records()
        .filter(|record| record.owner == owner)
        .map(|record| u64::from(jobs(record)))
        .sum();
    let more = spec
        .wishes
        .array
        .as_ref()
        .map_or(1, |array| array.count().into());
    if have + more > limit {
        return Err(Refusal::TooManyJobs { limit, have, more });
    }
    Ok(())
}

/// Says whether the job's modules call the BLAS, or else which blobs the controller lacks.
pub(super) async fn examine_blobs(
    core: &Core,
    owner: &str,
    spec: &JobSpec,
) -> Result<Result<bool, Vec<BlobHash>>> {
    let store = core.blobs.of(owner)?;
    let mut modules = spec.step.program.modules();
    modules.sort_unstable();
    modules.dedup();
    let mut named = modules.clone();
    if let Some(inputs) = spec.files.inputs() {
        if !store.renew(inputs) {
            return Ok(Err(vec![inputs]));
        }
        let manifest = core.blobs.manifest(owner, inputs).await?;
        // One blob may be named many times, so this can be far more than what is stored.
        let (size, limit) = (
            manifest::on_disk(manifest.iter()),
            core.settings.max_stored_per_user,
        );
        if size > limit {
            return Err(Refusal::LargeInputs { size, limit });
        }
        named.extend(manifest.files().map(|(_, hash, _)| hash));
    }
    // An embedded controller's one client has checked the module itself.
    modules.retain(|_| !core.is_embedded);
    let look = move || {
        let mut missing: Vec<_> = named
            .into_iter()
            .filter(|&hash| !store.renew(hash))
            .take(MAX_MISSING)
            .collect();
        missing.sort_unstable();
        missing.dedup();
        if !missing.is_empty() {
            return Ok(Err(missing));
        }
        let check = |any: bool, &hash| Ok(any | check_module(&store.path(hash))?);
        modules.iter().try_fold(false, check).map(Ok)
    };
    tokio::task::spawn_blocking(look)
        .await
        .map_err(std::io::Error::from)?
}

/// Says whether it calls the BLAS.
fn check_module(path: &Path) -> Result<bool> {
    let bytes = path.metadata()?.len();
    if bytes > MAX_MODULE_BYTES {
        return Err(ModuleError::TooLarge { bytes }.into());
    }
    Ok(gangway_abi::check_module(&std::fs::read(path)?)?.blas)
}

/// A job works in its submit directory only if every node that it might get can.
pub(super) async fn locate(core: &Core, user: &Member, dir: &str, marker: &str) -> Result<Reply> {
    // Every node is sent a copy.
    check_length(
        "the submit directory's path",
        dir.len() + marker.len(),
        MAX_PATH_BYTES,
    )?;
    Ok(ask_nodes(core, user, dir, marker).await)
}

async fn ask_nodes(core: &Core, user: &Member, dir: &str, marker: &str) -> Reply {
    let nodes: Vec<_> = (core.queue.lock().roster.iter())
        .map(|(_, node)| (node.line(), node.offer.shared_root_of(&user.name)))
        .collect();
    let covers = |root: &Option<String>| {
        root.as_ref()
            .is_some_and(|root| Path::new(dir).starts_with(root))
    };
    if let Some((line, _)) = nodes.iter().find(|(_, root)| !covers(root)) {
        let roots = nodes.iter().any(|(_, root)| root.is_some());
        return Reply::NotShared(
            roots.then(|| format!("it is not under a shared_root of {}", line.name)),
        );
    }
    let mut answers = JoinSet::new();
    for (line, _) in nodes {
        let Some(connection) = line.now() else {
            continue;
        };
        let (user, dir, marker) = (user.name.clone(), dir.into(), marker.into());
        let ask = async move {
            let order = Order::Locate { user, dir, marker };
            frame::read(&mut link::open(&connection, &order).await?.1).await
        };
        answers.spawn(async move {
            let answer = tokio::time::timeout(LOCATE_TIMEOUT, ask)
                .await
                .ok()
                .and_then(|it| it.ok());
            let answer: std::result::Result<(), String> =
                answer.unwrap_or(Err("it did not answer".into()));
            answer.map_err(|cause| format!("{} cannot use it: {cause}", line.name))
        });
    }
    if answers.is_empty() {
        return Reply::NotShared(Some("no node is up to confirm that it is shared".into()));
    }
    match answers
        .join_all()
        .await
        .into_iter()
        .find_map(|answer| answer.err())
    {
        Some(cause) => Reply::NotShared(Some(cause)),
        None => Reply::Done,
    }
}
