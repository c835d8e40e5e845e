//! Answers users, and keeps each to their own jobs.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::job::{Ending, JobId, JobInfo};
use gangway_wire::member::{Member, Role};
use gangway_wire::protocol::{ClientRequest, Reply};
use gangway_wire::units::Time;
use gangway_wire::{blob, frame};
use quinn::{RecvStream, SendStream};

use super::allowance::{Allowance, Visit};
use super::quota::Claim;
use super::refusal::{Refusal, Result};
use super::{Core, following, submission};
use crate::store::{Filter, JobRecord, Pages, redact};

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
        ClientRequest::Queue | ClientRequest::History { .. } | ClientRequest::Tasks { .. } => {
            Some(allowance.listings.take().await)
        }
        ClientRequest::Locate { .. } | ClientRequest::Test(_) => Some(allowance.work.take().await),
        _ => None,
    };
    Ok(Some(match request {
        ClientRequest::WhoAmI => Reply::Member(user.clone()),
        ClientRequest::PutBlob { hash, size } => {
            core.blobs.check_room(size)?;
            let charge = (core.quotas).reserve(&user.name, blob::on_disk(size), Claim::NewWork)?;
            visit.widen();
            core.blobs.receive(charge, hash, size, recv).await?;
            Reply::Done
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
        ClientRequest::Steps(_) => Reply::Done,
        ClientRequest::Nodes => Reply::Nodes(core.queue.lock().nodes()),
    }))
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
