//! Keeps the profiles and timelines of steps that are over, and asks the nodes about those that run.

use std::time::Duration;

use gangway_wire::job::{JobId, StepId};
use gangway_wire::profile::{NodeProfile, Profile};
use gangway_wire::protocol::{Order, Reply, StepKey};
use gangway_wire::timeline::Timeline;
use gangway_wire::{frame, link};
use quinn::SendStream;
use tokio::task::JoinSet;

use super::Core;
use super::quota::Claim;
use super::refusal::Result;
use super::roster::Line;
use crate::store::{JobRecord, ProfileRows};

/// A node that takes longer is left out.
const NODE_PATIENCE: Duration = Duration::from_secs(2);

/// What the nodes saw of a step.
#[derive(Default)]
pub(super) struct Observations {
    pub nodes: Vec<NodeProfile>,
    pub timelines: Vec<Timeline>,
}

/// A step that runs.
pub(super) struct Live {
    pub key: StepKey,
    pub size: u32,
    pub lines: Vec<Line>,
}

impl Core {
    /// They are only a view of the job, so it neither waits nor fails for them.
    pub(super) async fn keep_observations(
        &self,
        owner: &str,
        key: StepKey,
        size: u32,
        Observations { nodes, timelines }: Observations,
    ) {
        let profile = Profile {
            step: key.step,
            size,
            is_live: false,
            nodes,
        };
        let Some(rows) = ProfileRows::new(key.job, &profile, &timelines) else {
            return;
        };
        let keep = async {
            self.blobs.check_room(if timelines.is_empty() {
                0
            } else {
                rows.bytes()
            })?;
            let charge = self.quotas.reserve(owner, rows.bytes(), Claim::Outcome)?;
            (self.quotas).release(owner, self.store.save_profile(rows).await?);
            charge.keep();
            Result::<()>::Ok(())
        };
        if let Err(error) = keep.await {
            tracing::warn!("cannot keep the profile of job {}: {error}", key.job);
        }
    }

    /// For a job that will run again from the start.
    pub(super) async fn forget_observations(&self, record: &JobRecord) {
        if let Ok(bytes) = self.store.delete_profiles(record.id).await {
            self.quotas.release(&record.owner, bytes);
        }
    }

    pub(super) async fn send_profile(
        &self,
        record: &JobRecord,
        step: Option<StepId>,
        send: &mut SendStream,
    ) -> Result<Reply> {
        let is_wanted = |live: &Live| step.is_none_or(|step| step == live.key.step);
        let profile = match self.live_step(record).filter(is_wanted) {
            Some(live) => Some(ask_nodes(live).await),
            None => self.store.profile(record.id, step).await?,
        };
        let Some(mut profile) = profile else {
            return Ok(Reply::Done);
        };
        for node in std::mem::take(&mut profile.nodes) {
            let nodes = vec![node];
            frame::write(
                send,
                &Reply::Profile(Box::new(Profile { nodes, ..profile })),
            )
            .await?;
        }
        Ok(Reply::Done)
    }

    fn live_step(&self, record: &JobRecord) -> Option<Live> {
        let key = record.key()?;
        if record.spec.step.program.has_steps() {
            return self.allocations.lock().get(&record.id)?.live_step();
        }
        let (queue, names) = (self.queue.lock(), &record.state.progress.run()?.nodes);
        Some(Live {
            key,
            size: record.spec.resources.ranks,
            lines: names.iter().map(|it| queue.roster.line(it)).collect(),
        })
    }

    pub(super) async fn send_timelines(&self, job: JobId, send: &mut SendStream) -> Result<Reply> {
        let mut cursor = Default::default();
        while let Some((next, timeline)) = self.store.timeline(job, cursor).await? {
            cursor = next;
            frame::write(send, &Reply::Timeline(StepId(next.0), Box::new(timeline))).await?;
        }
        Ok(Reply::Done)
    }
}

async fn ask_nodes(Live { key, size, lines }: Live) -> Profile {
    let ask = |line: Line| async move {
        let (_, mut answer) = link::open(&line.now()?, &Order::Profile(key)).await.ok()?;
        frame::read::<Option<NodeProfile>>(&mut answer).await.ok()?
    };
    let patiently = |line| tokio::time::timeout(NODE_PATIENCE, ask(line));
    let answers = lines.into_iter().map(patiently).collect::<JoinSet<_>>();
    Profile {
        step: key.step,
        size,
        is_live: true,
        nodes: (answers.join_all().await.into_iter().flatten().flatten()).collect(),
    }
}
