//! Answers users, and keeps each to their own jobs.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::blob::BlobHash;
use gangway_wire::job::{Ending, JobId, JobInfo, StepId};
use gangway_wire::member::{Member, Role};
use gangway_wire::protocol::{ClientRequest, Reply, StepKey, StepRequest};
use gangway_wire::spec::Program;
use gangway_wire::units::Time;
use gangway_wire::{blob, frame};
use quinn::{RecvStream, SendStream};

use super::allocation::Allocation;
use super::allowance::{Allowance, Visit};
use super::quota::Claim;
use super::refusal::{Refusal, Result};
use super::{Core, following, submission};
use crate::store::{Filter, JobRecord, Pages, redact, redact_ending};

/// Gives the last reply, unless there is none left to send.
pub(super) async fn answer(
    core: &Arc<Core>,
    visit: &Visit,
    user: &Member,
    request: ClientRequest,
    send: &mut SendStream,
    recv: RecvStream,
) -> Result<Option<Reply>> {
    let show = |job| shown_to(user, job);
    let allowance = &*visit.allowance;
    let _turn = match request {
        ClientRequest::Queue
        | ClientRequest::Steps(_)
        | ClientRequest::Profile { .. }
        | ClientRequest::Timelines(_)
        | ClientRequest::History { .. }
        | ClientRequest::Tasks { .. } => Some(allowance.listings.take().await),
        ClientRequest::Locate { .. } | ClientRequest::Test(_) => Some(allowance.work.take().await),
        _ => None,
    };
    Ok(Some(match request {
        ClientRequest::WhoAmI => Reply::Member(user.clone()),
        ClientRequest::PutBlob { hash, size } => {
            receive_blob(core, visit, &user.name, hash, size, recv).await?
        }
        ClientRequest::GetBlob { job, hash } => {
            visit.widen();
            let owner = core.own(allowance, user, job).await?.owner;
            core.blobs.send(&owner, hash, send).await?;
            return Ok(None);
        }
        ClientRequest::Locate { dir, marker } => {
            submission::locate(core, user, &dir, &marker).await?
        }
        ClientRequest::Submit { nonce, spec } => {
            submission::submit(core, allowance, user, nonce, *spec).await?
        }
        ClientRequest::Logs { job, from, until } => {
            let is_owner = core.own(allowance, user, job).await?.owner == user.name;
            return following::send_log(core, allowance, job, is_owner, from, until, send).await;
        }
        ClientRequest::Input { job, chunk } => {
            let record = core.own(allowance, user, job).await?;
            tokio::select! {
                reply = following::pass_input(core, &record, chunk) => reply?,
                _ = send.stopped() => return Ok(None),
            }
        }
        ClientRequest::Queue => {
            for (record, outline) in core.outlook(None).await {
                let details = may_reach(user, &record.owner).then(|| record.details());
                frame::write(send, &show(JobInfo { details, ..outline })).await?;
            }
            Reply::Done
        }
        ClientRequest::History {
            owner,
            since,
            limit,
        } => {
            let ended_since = Some(since.unwrap_or(Time(i64::MIN)));
            let filter = Filter {
                owner,
                ended_since,
                ..Filter::default()
            };
            send_all(
                core,
                user,
                core.store.pages(filter).last(limit).await?,
                send,
            )
            .await?
        }
        ClientRequest::Tasks { array, index } => {
            let record = core.record(array).await?;
            record.array().ok_or(Refusal::NotAnArray(array))?;
            let Some(index) = index else {
                let tasks = core.store.pages(Filter {
                    array: Some(array),
                    ..Filter::default()
                });
                return send_all(core, user, tasks, send).await.map(Some);
            };
            if let Some(task) = core.store.task(&record, index).await? {
                frame::write(send, &show(core.info(&task))).await?;
            }
            Reply::Done
        }
        ClientRequest::Terms { account } => core.terms(&user.name, account.as_deref()),
        ClientRequest::Test(spec) => show(submission::test(core, user, *spec).await?),
        ClientRequest::Hold { job, held } => {
            core.own(allowance, user, job).await?;
            let _turn = allowance.work.take().await;
            core.hold(user, job, held).await?;
            Reply::Done
        }
        ClientRequest::Bookings => Reply::Bookings(core.store.bookings(Time::now()).await?),
        ClientRequest::Partitions => Reply::Partitions(core.queue.lock().partitions()),
        ClientRequest::Expiring => {
            // Every submit asks, and most find none, so that takes no turn.
            if !core.store.has_expiring_jobs(user.name.clone()).await? {
                return Ok(Some(Reply::Done));
            }
            let _turn = allowance.listings.take().await;
            for record in core.store.expiring_jobs(user.name.clone()).await? {
                frame::write(send, &show(core.info(&record))).await?;
            }
            Reply::Done
        }
        ClientRequest::Status(id) => show(match core.live_job(allowance, id).await {
            Some(job) => job,
            None => core.info(&core.look_up(allowance, id).await?),
        }),
        ClientRequest::Wait(id) => match core.look_up(allowance, id).await? {
            record if record.state.progress.end().is_some() => show(core.info(&record)),
            _ => tokio::select! {
                job = core.end_of(id) => show(job?),
                _ = send.stopped() => return Ok(None),
            },
        },
        ClientRequest::Cancel(id) => {
            core.own(allowance, user, id).await?;
            core.stop(
                id,
                Ending::Cancelled {
                    by: user.name.clone(),
                },
            );
            show(core.end_of(id).await?)
        }
        ClientRequest::Fetched(id) => {
            // An admin's copy is not the owner's.
            if core.own(allowance, user, id).await?.owner == user.name {
                core.store
                    .amend_job(id, |state| {
                        state.results.iter_mut().for_each(|it| it.fetched = true)
                    })
                    .await?;
            }
            Reply::Done
        }
        ClientRequest::Steps(job) => {
            send_steps(core, user, &core.look_up(allowance, job).await?, send).await?
        }
        ClientRequest::Step {
            job,
            nonce,
            request,
        } => match core.allocation(allowance, user, job).await {
            Ok(Some(allocation)) => {
                return allocation.answer(allowance, nonce, request, send).await;
            }
            Ok(None) => Reply::Again,
            // The job's end has released its steps.
            Err(Refusal::HasEnded(_)) if matches!(request, StepRequest::Release) => Reply::Done,
            Err(refusal) => return Err(refusal),
        },
        ClientRequest::Variables(job) => match core.allocation(allowance, user, job).await? {
            Some(allocation) => {
                let mut variables = Vec::new();
                allocation.variables.clone().add_to(&mut variables);
                Reply::Variables(variables)
            }
            None => Reply::Again,
        },
        ClientRequest::Relinquish { job, exit_code } => {
            let by = user.name.clone();
            let ending = match (core.allocation(allowance, user, job).await, exit_code) {
                (Ok(Some(_)), 0) => Ending::Completed,
                (Ok(Some(_)), _) => Ending::ScriptFailed { exit_code },
                (Ok(None) | Err(Refusal::HasEnded(_)), _) => Ending::Cancelled { by },
                (Err(refusal), _) => return Err(refusal),
            };
            core.stop(job, ending);
            show(core.end_of(job).await?)
        }
        ClientRequest::Profile { job, step } => {
            let record = core.own(allowance, user, job).await?;
            core.send_profile(&record, step, send).await?
        }
        ClientRequest::Timelines(job) => {
            core.own(allowance, user, job).await?;
            core.send_timelines(job, send).await?
        }
        ClientRequest::Nodes => Reply::Nodes(core.queue.lock().nodes()),
    }))
}

pub(super) async fn receive_blob(
    core: &Core,
    visit: &Visit,
    owner: &str,
    hash: BlobHash,
    size: u64,
    from: RecvStream,
) -> Result<Reply> {
    core.blobs.check_room(size)?;
    let charge = (core.quotas).reserve(owner, blob::on_disk(size), Claim::NewWork)?;
    visit.widen();
    core.blobs.receive(charge, hash, size, from).await?;
    Ok(Reply::Done)
}

async fn send_steps(
    core: &Core,
    user: &Member,
    record: &JobRecord,
    send: &mut SendStream,
) -> Result<Reply> {
    let Some(run) = record.state.progress.run() else {
        return Ok(Reply::Done);
    };
    let (job, attempt, mut step) = (record.id, run.attempt, StepId(0));
    let key = StepKey { job, attempt, step };
    loop {
        let page = core.store.steps(key, step).await?;
        let Some(last) = page.last() else {
            return Ok(Reply::Done);
        };
        step = last.info.id;
        for mut info in page.into_iter().map(|step| step.info) {
            if let Some(end) = info
                .end
                .as_mut()
                .filter(|_| !may_reach(user, &record.owner))
            {
                redact_ending(&mut end.ending);
            }
            frame::write(send, &Reply::Step(Box::new(info))).await?;
        }
    }
}

async fn send_all(
    core: &Core,
    user: &Member,
    mut jobs: Pages<'_>,
    send: &mut SendStream,
) -> Result<Reply> {
    while let Some(page) = jobs.next().await? {
        for record in page {
            frame::write(send, &shown_to(user, core.info(&record))).await?;
        }
    }
    Ok(Reply::Done)
}

fn may_reach(user: &Member, owner: &str) -> bool {
    user.role == Role::Admin || user.name == owner
}

fn shown_to(user: &Member, mut job: JobInfo) -> Reply {
    if !may_reach(user, &job.owner) {
        redact(&mut job);
    }
    Reply::Job(Box::new(job))
}

impl Core {
    fn info(&self, record: &JobRecord) -> JobInfo {
        record.info(self.queue.lock().policy())
    }

    pub(super) async fn record(&self, id: JobId) -> Result<JobRecord> {
        let live = self.queue.lock().record(id).cloned();
        match live {
            Some(record) => Ok(record),
            None => self.store.job(id).await?.ok_or(Refusal::NoSuchJob(id)),
        }
    }

    /// Everyone shares the store, so reading from it takes one of the asker's turns.
    async fn look_up(&self, asker: &Allowance, id: JobId) -> Result<JobRecord> {
        if let Some(record) = self.queue.lock().record(id) {
            return Ok(record.clone());
        }
        let _turn = asker.work.take().await;
        self.record(id).await
    }

    /// The record of a job whose arguments, output and files `user` may reach.
    async fn own(&self, asker: &Allowance, user: &Member, id: JobId) -> Result<JobRecord> {
        let record = self.look_up(asker, id).await?;
        match may_reach(user, &record.owner) {
            true => Ok(record),
            false => Err(Refusal::NotYours(id, record.owner)),
        }
    }

    /// One that `user` holds, if it is open for steps yet.
    async fn allocation(
        &self,
        asker: &Allowance,
        user: &Member,
        id: JobId,
    ) -> Result<Option<Arc<Allocation>>> {
        let record = self.look_up(asker, id).await?;
        if record.owner != user.name || record.spec.step.program != Program::Allocation {
            return Err(Refusal::NoAllocation(id));
        }
        match record.state.progress.end() {
            Some(_) => Err(Refusal::HasEnded(id)),
            None => Ok(self.allocations.lock().get(&id).cloned()),
        }
    }

    /// Waits until the job's end is on disk.
    pub(super) async fn end_of(&self, id: JobId) -> Result<JobInfo> {
        loop {
            let news = self.queue.lock().news(id);
            if let Some(mut news) = news
                && let Some(job) = news
                    .wait_for(Option::is_some)
                    .await
                    .ok()
                    .and_then(|job| job.clone())
            {
                return Ok(job);
            }
            let record = self.record(id).await?;
            if record.state.progress.end().is_some() {
                return Ok(self.info(&record));
            }
            // It is on disk, and on its way into the queue.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}
