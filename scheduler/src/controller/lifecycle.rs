//! Takes a job from submit to end. Each move reaches the disk before anyone hears of it.

use std::sync::Arc;
use std::time::Duration;

use gangway_wire::job::{End, Ending, JobId};
use gangway_wire::spec::Mode;
use gangway_wire::units::Time;
use tokio::time::{Instant, timeout};

use super::Core;
use super::queue::Queue;
use super::refusal::Result;
use crate::store::{Filter, JobRecord};

/// How long a restarted controller waits for its nodes, so that small jobs do not overtake one that
/// needs them all.
pub(super) const MUSTER: Duration = Duration::from_secs(3);
/// How often a write that failed, as on a full disk, is tried again.
pub(super) const RETRY: Duration = Duration::from_secs(1);
/// How many past jobs the policy learns from at a start.
const RECALLED: u32 = 50_000;

impl Core {
    /// Changes the queue, and launches whatever the policy then decides.
    pub(super) fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        while let Some(launch) = queue.poll_launch() {
            tokio::spawn(Arc::clone(self).attempt(launch));
        }
        result
    }

    pub(super) async fn recover(self: &Arc<Self>) -> Result {
        if !self.is_embedded {
            self.count_stored().await?;
        }
        // A node may need all of its own time-out to notice that the last controller is gone.
        let lost_at = Instant::now() + self.settings.node_timeout + MUSTER;
        for (offer, drained) in self.store.nodes().await? {
            let (mut queue, name) = (self.queue.lock(), offer.name.clone());
            queue.roster.note(offer, lost_at);
            queue.change_node(&name, |node| node.drained = drained);
        }
        self.load_bookings().await?;
        let ended = Filter {
            ended_since: Some(Time(i64::MIN)),
            ..Filter::default()
        };
        let mut past = self.store.pages(ended).last(RECALLED).await?;
        while let Some(page) = past.next().await? {
            page.iter()
                .for_each(|record| self.queue.lock().recall(record));
        }
        // The youngest first, so that an array finds all its tasks in the queue.
        for record in self.store.unfinished_jobs().await?.into_iter().rev() {
            self.take_in(record)?;
        }
        let (core, mut roll_call) = (Arc::clone(self), self.roll_call.subscribe());
        let all_here = move |core: &Core| {
            core.queue
                .lock()
                .roster
                .iter()
                .all(|(_, node)| node.is_up())
        };
        if all_here(&core) {
            core.update(Queue::open);
            return Ok(());
        }
        tokio::spawn(async move {
            let _ = timeout(MUSTER, roll_call.wait_for(|()| all_here(&core)))
                .await
                .map(drop);
            core.update(Queue::open);
        });
        Ok(())
    }

    /// Puts a job that is on disk into the queue.
    pub(super) fn take_in(self: &Arc<Self>, record: JobRecord) -> Result {
        let (id, mode) = (record.id, record.spec.mode);
        self.logs.open(id)?;
        let resumed = self.update(|queue| {
            queue.add(record.clone());
            queue.resume(id)
        });
        match resumed {
            Some(launch) => _ = tokio::spawn(Arc::clone(self).attempt(launch)),
            None => self.pass_gates(record),
        }
        if mode == Mode::Foreground && !self.is_embedded {
            tokio::spawn(Arc::clone(self).cancel_when_abandoned(id));
        }
        Ok(())
    }

    /// Begins to end a job, whether it waits or runs.
    pub(super) fn stop(self: &Arc<Self>, job: JobId, ending: Ending) {
        if let Some(record) = self.update(|queue| queue.on_stop(job, &ending)) {
            let core = Arc::clone(self);
            tokio::spawn(async move {
                core.finish(
                    record,
                    End {
                        at: Time::now(),
                        ending,
                    },
                )
                .await
            });
        }
    }

    pub(super) async fn finish(self: &Arc<Self>, mut record: JobRecord, end: End) {
        tracing::info!("job {} ended as {}", record.id, end.ending.state());
        record.end(end);
        // The next job prepares meanwhile, and its start is queued behind this end. If only the end
        // fails to be written, a crash finds two jobs on the CPUs, of which this one has no runner.
        let vacate = async { self.update(|queue| queue.on_vacated(record.id)) };
        tokio::join!(biased; self.save(&record), vacate);
        self.mailer.tell(&record);
        self.logs.close(record.id);
        self.update(|queue| queue.on_ended(record));
    }

    /// What has happened cannot be refused, so this waits for as long as the disk is full.
    pub(super) async fn save(&self, record: &JobRecord) {
        while let Err(error) = self.store.save_job(record.clone()).await {
            tracing::error!("cannot record job {}: {error}", record.id);
            tokio::time::sleep(RETRY).await;
        }
    }
}
