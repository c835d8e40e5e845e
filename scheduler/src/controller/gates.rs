//! What a job waits for before the policy may start it, and the client that a foreground job needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use gangway_wire::job::{End, Ending, JobId};
use gangway_wire::units::Time;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::lifecycle::RETRY;
use super::{Core, share};
use crate::store::{Fence, JobRecord};

impl Core {
    /// Gives a gated job to the policy, as soon as nothing else stands in its way.
    pub(super) fn pass_gates(self: &Arc<Self>, record: JobRecord) {
        let id = record.id;
        // A task's array has waited for the others on its behalf.
        if (record.task.is_some() || record.prerequisites().next().is_none())
            && record.state.fence.is_none()
        {
            return self.let_through(record);
        }
        let core = Arc::clone(self);
        tokio::spawn(async move {
            tokio::select! {
                _ = core.end_of(id) => {}
                passed = core.gates(&record) => match passed {
                    Ok(()) => core.let_through(record.clone()),
                    Err(ending) => core.stop(id, ending),
                },
            }
        });
    }

    fn let_through(self: &Arc<Self>, record: JobRecord) {
        match record.array().cloned() {
            Some(array) => _ = tokio::spawn(Arc::clone(self).run_array(record, array)),
            None => self.update(|queue| queue.on_gate(record.id, None)),
        }
    }

    async fn gates(self: &Arc<Self>, record: &JobRecord) -> Result<(), Ending> {
        let wait_for = |reason| self.update(|queue| queue.on_gate(record.id, Some(reason)));
        // All at once, so that one which can never be met is noticed while others still run.
        let mut awaited: BTreeSet<_> = record
            .prerequisites()
            .filter(|_| record.task.is_none())
            .collect();
        let mut ends = JoinSet::new();
        for &job in &awaited {
            let core = Arc::clone(self);
            ends.spawn(async move {
                (
                    job,
                    core.end_of(job)
                        .await
                        .ok()
                        .and_then(|it| it.progress.end().cloned()),
                )
            });
        }
        while let Some(first) = awaited.first() {
            wait_for(format!("Dependency: waits for job {first} to end"));
            let Some(Ok((job, end))) = ends.join_next().await else {
                return std::future::pending().await;
            };
            self.queue
                .lock()
                .on_freed(record.id, end.as_ref().map(|end| end.at));
            judge(record, job, end)?;
            awaited.remove(&job);
        }
        if let Some(Fence { key, nodes, until }) = &record.state.fence {
            for node in nodes {
                wait_for(format!(
                    "NodeUnconfirmed: {node} may still be running it in the shared directory; \
                     waits for that node, or for the time limit to pass"
                ));
                while until.is_none_or(|until| Time::now() < until) {
                    let line = self.queue.lock().roster.line(node);
                    if timeout(RETRY, share::is_gone(&line, *key)).await == Ok(true) {
                        break;
                    }
                    sleep(RETRY).await;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn cancel_when_abandoned(self: Arc<Self>, job: JobId) {
        let Some(followers) = self.queue.lock().followers(job) else {
            return;
        };
        let abandoned = super::following::unattended(&followers, self.settings.run_timeout);
        tokio::select! {
            _ = self.end_of(job) => {}
            () = abandoned => self.stop(job, Ending::Abandoned),
        }
    }
}

/// Whether the `end` of `job` lets `record` run.
fn judge(record: &JobRecord, job: JobId, end: Option<End>) -> Result<(), Ending> {
    let completed = end
        .as_ref()
        .is_some_and(|end| end.ending == Ending::Completed);
    let mut dependencies = record
        .spec
        .wishes
        .dependencies
        .iter()
        .filter(|it| it.job == job)
        .peekable();
    // Who names a job that has already failed, or says how it may end, wants what it left.
    let takes_any =
        dependencies.peek().is_some() || end.is_some_and(|end| end.at <= record.submitted_at);
    match dependencies.find(|dependency| !dependency.is_met(completed)) {
        Some(&dependency) => Err(Ending::DependencyFailed(dependency)),
        None if completed || takes_any => Ok(()),
        None => Err(Ending::InputFailed { job }),
    }
}
