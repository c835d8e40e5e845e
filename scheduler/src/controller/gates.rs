//! What a job waits for before the policy may start it, and the client that a foreground job needs.

use std::sync::Arc;

use gangway_wire::job::{End, Ending, JobId};
use gangway_wire::units::Time;
use tokio::time::{sleep, timeout};

use super::lifecycle::RETRY;
use super::{Core, share};
use crate::store::{Fence, JobRecord};

impl Core {
    /// Gives a gated job to the policy, as soon as nothing else stands in its way.
    pub(super) fn pass_gates(self: &Arc<Self>, record: JobRecord) {
        let id = record.id;
        if record.spec.files.input_from.is_empty() && record.state.fence.is_none() {
            return self.update(|queue| queue.on_gate(id, None));
        }
        let core = Arc::clone(self);
        tokio::spawn(async move {
            tokio::select! {
                _ = core.end_of(id) => {}
                passed = core.gates(&record) => match passed {
                    Ok(()) => core.update(|queue| queue.on_gate(id, None)),
                    Err(ending) => core.stop(id, ending),
                },
            }
        });
    }

    async fn gates(self: &Arc<Self>, record: &JobRecord) -> Result<(), Ending> {
        let wait_for = |reason| self.update(|queue| queue.on_gate(record.id, Some(reason)));
        for &job in &record.spec.files.input_from {
            wait_for(format!("Dependency: needs the results of job {job}"));
            // Who names a job that has already failed wants what it left, such as a checkpoint.
            let is_usable =
                |end: &End| end.ending == Ending::Completed || end.at <= record.submitted_at;
            let source = self.end_of(job).await.ok();
            if !source.is_some_and(|source| source.progress.end().is_some_and(is_usable)) {
                return Err(Ending::InputFailed { job });
            }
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
        let mut followers = followers.subscribe();
        let abandoned = async {
            while let Ok(Ok(())) = timeout(
                self.settings.run_timeout,
                followers.wait_for(|&count| count > 0),
            )
            .await
            .map(|back| back.map(drop))
            {
                let _ = followers.wait_for(|&count| count == 0).await.map(drop);
            }
        };
        tokio::select! {
            _ = self.end_of(job) => {}
            () = abandoned => self.stop(job, Ending::Abandoned),
        }
    }
}
